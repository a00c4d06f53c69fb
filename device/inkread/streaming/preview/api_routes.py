"""POST /read and POST /table: the JSON of `read --json` and `table --json`, over HTTP."""

import json
from collections.abc import Callable
from contextlib import closing
from typing import Any

from flask import Blueprint, Response, request

from inkread.imaging.pages import Page
from inkread.output.formatters import format_page_record
from inkread.page_reader import PageReader
from inkread.reader import Reader
from inkread.regions import parse_regions
from inkread.streaming.preview.reader_pool import ReaderPool
from inkread.streaming.preview.uploads import Upload
from inkread.tables.formatters import PageTables, format_table_record

Record = dict[str, Any]


def format_json_lines(records: list[Record]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def read_table_record(reader: Reader, page: Page) -> Record:
    return format_table_record(PageTables(page.name, page.number, reader.read_tables(page)))


def create_api_routes(readers: ReaderPool) -> Blueprint:
    routes = Blueprint("api", __name__)

    def read_upload(read_page: Callable[[Reader, Page], Record]) -> Response:
        # The body stays in the server's buffer until a Reader is free.
        with (
            readers.acquire_reader() as reader,
            closing(Upload.from_request().iterate_pages()) as pages,
        ):
            records = [read_page(reader, page) for page in pages]
        content_type = "application/json" if len(records) == 1 else "application/x-ndjson"
        return Response(format_json_lines(records), content_type=content_type)

    @routes.post("/read")
    def read_numbers() -> Response:
        task = PageReader(parse_regions(request.args.getlist("roi")))
        return read_upload(
            lambda reader, page: format_page_record(page.name, page.number, task(reader, page))
        )

    @routes.post("/table")
    def read_tables() -> Response:
        return read_upload(read_table_record)

    return routes
