"""The server of `inkread serve`: the upload page and the HTTP API."""

from collections.abc import Sequence
from pathlib import Path

from inkread.reader import Reader
from inkread.streaming.preview.api_routes import create_api_routes
from inkread.streaming.preview.application import create_app
from inkread.streaming.preview.collection import Collection
from inkread.streaming.preview.document_routes import create_document_routes
from inkread.streaming.preview.export_routes import create_export_routes
from inkread.streaming.preview.reader_pool import ReaderPool
from inkread.streaming.preview.server import WebServer
from inkread.streaming.preview.uploads import MAX_FILE_SIZE


def start_upload_server(
    readers: Sequence[Reader],
    host: str,
    port: int,
    *,
    collect_directory: Path | None = None,
    renew_token: bool = False,
) -> WebServer:
    """Start serving in background threads. Each of `readers` reads one file at a time."""
    pool = ReaderPool(readers)
    collection = Collection(collect_directory) if collect_directory else None
    app = create_app("upload.html", max_file_size=MAX_FILE_SIZE)
    app.register_blueprint(create_api_routes(pool))
    app.register_blueprint(create_document_routes(pool, collection))
    app.register_blueprint(create_export_routes())
    return WebServer(app, host, port, max_body_size=MAX_FILE_SIZE, renew_token=renew_token)
