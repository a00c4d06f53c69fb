"""The Flask application that `watch --view` and `serve` share: page, static files and errors."""

from pathlib import Path
from typing import Any, TypeVar

from flask import Flask, Response, abort, jsonify, render_template, request, send_from_directory
from werkzeug.exceptions import HTTPException

from inkread.errors import InkreadError
from inkread.streaming.preview.access import add_security_headers

STATIC_DIRECTORY = Path(__file__).with_name("static")
# The mimetypes module would consult the Windows registry, which may map .js to text/plain.
CONTENT_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

FieldType = TypeVar("FieldType")


def create_app(template_name: str, **template_variables: Any) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.after_request(add_security_headers)
    app.add_url_rule("/", "page", lambda: render_template(template_name, **template_variables))
    app.add_url_rule("/static/<name>", "static", _send_static_file)
    app.register_error_handler(InkreadError, lambda error: _make_error_response(str(error), 400))
    app.register_error_handler(
        HTTPException, lambda error: _make_error_response(error.description, error.code)
    )
    return app


def get_json_field(name: str, expected_type: type[FieldType]) -> FieldType:
    """Return one field of the request's JSON object, or abort with 400."""
    body = request.get_json()
    value = body.get(name) if isinstance(body, dict) else None
    if not isinstance(value, expected_type):
        abort(400, f'the JSON field "{name}" must be of type {expected_type.__name__}')
    return value


def make_download_response(content: str | bytes, file_name: str, content_type: str) -> Response:
    response = Response(content, mimetype=content_type)
    response.headers.set("Content-Disposition", "attachment", filename=file_name)
    return response


def _send_static_file(name: str) -> Response:
    content_type = CONTENT_TYPES.get(Path(name).suffix) or abort(404)
    return send_from_directory(STATIC_DIRECTORY, name, mimetype=content_type)


def _make_error_response(message: str, status: int) -> Response:
    is_navigation = request.endpoint == "page"
    response = (
        Response(render_template("error.html", message=message))
        if is_navigation
        else jsonify(error=message)
    )
    response.status_code = status
    return response
