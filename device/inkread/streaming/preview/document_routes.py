"""HTTP routes of the upload page: a file is uploaded once, and then read page by page."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

from flask import Blueprint, Response, abort

from inkread.array_types import ImageArray
from inkread.geometry import Box
from inkread.imaging.codec import encode_image
from inkread.imaging.pages import Page, open_page
from inkread.output.formatters import format_page_record
from inkread.reader import Reader
from inkread.regions import RegionResult
from inkread.streaming.preview.api_routes import read_table_record
from inkread.streaming.preview.collection import Collection
from inkread.streaming.preview.correction_routes import create_correction_routes
from inkread.streaming.preview.crops import crop_image, list_correctables
from inkread.streaming.preview.memory_cache import MemoryCache
from inkread.streaming.preview.reader_pool import ReaderPool
from inkread.streaming.preview.rendering import limit_image_size
from inkread.streaming.preview.uploads import Upload

MAX_CACHED_BYTES = 64 * 10**6
DISPLAYED_PAGE_SIDE = 1600  # pixels
MAX_REVIEW_COUNT_PER_PAGE = 20


def create_document_routes(readers: ReaderPool, collection: Collection | None) -> Blueprint:
    """An image id is the id of an upload, a hyphen, and a page number."""
    routes = Blueprint("documents", __name__)
    uploads = MemoryCache[Upload](MAX_CACHED_BYTES)

    @contextmanager
    def open_image(image_id: str) -> Iterator[tuple[Reader, Page]]:
        upload_id, _, number = image_id.partition("-")
        upload = uploads.get(upload_id)
        if not (number.isdecimal() and len(number) < 5):
            abort(404, "the page number is not valid")
        with readers.acquire_reader() as reader, open_page(upload.content, int(number)) as page:
            yield reader, replace(page, name=upload.name)

    def load_gray_image(image_id: str) -> ImageArray:
        with open_image(image_id) as (_, page):
            return page.decode_gray().gray_image

    def queue_for_review(page: Page, items: list[tuple[Box, str]]) -> None:
        if collection and items:
            gray_image = page.decode_gray().gray_image
            for box, text in items[:MAX_REVIEW_COUNT_PER_PAGE]:
                collection.queue_for_review(crop_image(gray_image, box), text)

    @routes.post("/documents")
    def add_document() -> dict[str, Any]:
        with readers.acquire_reader():
            upload = Upload.from_request()
            with closing(upload.iterate_pages()) as pages:
                page = next(pages)
                if page.count == 1:
                    page.decode_gray(1)  # refuses a file that is not an image
        return {"id": uploads.add(upload, len(upload.content)), "page_count": page.count}

    @routes.get("/pages/<image_id>/image.jpg")
    def get_page_image(image_id: str) -> Response:
        with open_image(image_id) as (_, page):
            image = limit_image_size(page.decode_color(), DISPLAYED_PAGE_SIDE)
        return Response(encode_image(image, ".jpg", quality=80), mimetype="image/jpeg")

    @routes.post("/pages/<image_id>/numbers")
    def read_numbers(image_id: str) -> dict[str, Any]:
        with open_image(image_id) as (reader, page):
            result, size = RegionResult(None, reader.read(page)), page.decode_gray(1).size
            items = list_correctables(result, size)
            queue_for_review(
                page, [(item.crop_box, item.text) for item in items if item.needs_review]
            )
        record = format_page_record(page.name, page.number, [result])
        return {"size": size, "record": record, "items": [item.to_dict() for item in items]}

    @routes.post("/pages/<image_id>/tables")
    def read_tables(image_id: str) -> dict[str, Any]:
        with open_image(image_id) as (reader, page):
            record, size = read_table_record(reader, page), page.decode_gray(1).size
            cells = [cell for table in record["tables"] for row in table["rows"] for cell in row]
            uncertain_cells = [cell for cell in cells if cell["uncertain"] and cell["text"]]
            queue_for_review(page, [(Box(*cell["box"]), cell["text"]) for cell in uncertain_cells])
        return {"size": size, "record": record}

    routes.register_blueprint(create_correction_routes(collection, load_gray_image))
    return routes
