"""Access control: the stored token, the same-origin checks and the security headers."""

import ipaddress
import re
import secrets
from urllib.parse import urlsplit

from flask import Response, abort, request

from inkread.errors import InkreadError
from inkread.streaming.state_directory import get_state_directory
from inkread.utils.atomic_write import write_atomically
from inkread.utils.console import log_message

TOKEN_PATTERN = re.compile(rb"[\w-]{22,}")
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def load_token(renew: bool = False) -> str:
    """Return the stored token. Create it if it is missing or invalid, or if `renew` is True."""
    token = secrets.token_urlsafe(16)
    try:
        path = get_state_directory() / "token"
        stored = path.read_bytes().strip() if path.exists() and not renew else b""
        if TOKEN_PATTERN.fullmatch(stored):
            return stored.decode()
        with write_atomically(path) as temporary_path:
            temporary_path.touch()
            temporary_path.chmod(0o600)
            temporary_path.write_text(token + "\n")
    except (OSError, InkreadError) as error:
        log_message(f"The token cannot be stored, so the link changes at each start: {error}")
    return token


def check_access(token: str | None) -> None:
    """Abort with 403 unless the request is authorized and does not come from another site.

    `token` is None on a loopback address, where the Host header must be a loopback name instead.
    """
    if token is None:
        if not is_loopback(urlsplit(f"//{request.host}").hostname or ""):  # DNS rebinding
            abort(403, "the Host header is not a loopback name. Use localhost, or pass --host")
    elif request.endpoint != "static":  # scripts and styles hold no user data
        bearer_token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        actual_token = request.args.get("token", bearer_token)
        if not secrets.compare_digest(actual_token.encode(), token.encode()):
            abort(403, "the token is missing or out of date. Open the link that inkread printed")
    # The scheme is not compared, so that a reverse proxy can add TLS.
    origin_host = request.headers.get("Origin", request.host_url).partition("://")[2].rstrip("/")
    is_cross_site = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if origin_host != request.host or (is_cross_site and request.endpoint != "page"):
        abort(403, "requests from other sites are refused")


def add_security_headers(response: Response) -> Response:
    response.headers.update(SECURITY_HEADERS)
    return response
