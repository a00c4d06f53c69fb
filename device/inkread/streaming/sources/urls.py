"""Camera URLs: hiding their secrets, and explaining why one does not open."""

import os
import re
import socket
import ssl
from urllib.parse import urlsplit

from inkread.errors import summarize_error

DEFAULT_PORTS = {"http": 80, "https": 443, "rtsp": 554, "rtsps": 322}
TLS_SCHEMES = ("https", "rtsps")
PROBE_TIMEOUT_SECONDS = 3.0
HIDDEN = "..."
NUMERIC_HOST = r"\d+\.\d+\.\d+\.\d+|\[[0-9a-fA-F:.]+\]|localhost"


def is_stream_url(source: str) -> bool:
    return source.lower().startswith(tuple(f"{scheme}://" for scheme in DEFAULT_PORTS))


def redact_url(url: str) -> str:
    """Return only the scheme, host and port: cameras take passwords in every other part."""
    match = re.fullmatch(r"([a-zA-Z][a-zA-Z0-9+.-]*://)([^/?#]*)(.*)", url, re.DOTALL)
    if not match:
        return HIDDEN
    scheme, authority, remainder = match.groups()
    # An "@" after the authority may end a password that has an unescaped "/", "?" or "#".
    # What looks like the host is then part of the credentials.
    host_pattern = NUMERIC_HOST if "@" in remainder else rf"{NUMERIC_HOST}|[\w.-]+"
    address = authority.rpartition("@")[2]
    return scheme + (
        address if re.fullmatch(rf"({host_pattern})(:\d{{1,5}})?", address) else HIDDEN
    )


def redact_source(source: str) -> str:
    """Return a file name unchanged, but redact anything that may be a mistyped URL."""
    return redact_url(source) if re.search(r"[@=?]|\w\w:|\.\d+\.\d+/", source) else source


def configure_ca_bundle() -> None:
    """The FFmpeg in OpenCV's wheels looks for CA certificates in its build directory."""
    if ca_file := ssl.get_default_verify_paths().cafile:
        os.environ.setdefault("SSL_CERT_FILE", ca_file)


def diagnose_stream_failure(url: str) -> str:
    """Return the cause and its remedy. OpenCV reports neither, so this connects once more."""
    address = redact_url(url)
    if address.endswith(HIDDEN):
        return "the URL is malformed. Percent-encode / ? # and @ in its password"
    try:
        parts = urlsplit(address)
        endpoint = (parts.hostname, parts.port or DEFAULT_PORTS[parts.scheme])
        with socket.create_connection(endpoint, PROBE_TIMEOUT_SECONDS) as connection:
            if parts.scheme in TLS_SCHEMES:
                context = ssl.create_default_context()
                context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # as FFmpeg verifies
                context.wrap_socket(connection, server_hostname=parts.hostname).close()
    except ssl.SSLCertVerificationError as error:
        return (
            f"its certificate is not valid: {error.verify_message.rstrip('.')}. Use the host name "
            "in the certificate, and set SSL_CERT_FILE to its authority's certificate"
        )
    except (OSError, ValueError) as error:
        return f"{summarize_error(error)}. Check its scheme, host and port"
    return "the server sends no video. Check the URL's path, user name and password"
