"""The file in a request's body, and the limits on it."""

from collections.abc import Generator
from typing import NamedTuple

from flask import abort, request

from inkread.imaging.pages import Page, iterate_pages

MAX_FILE_SIZE = 50 * 10**6
MAX_PAGE_COUNT = 200
MAX_NAME_LENGTH = 255


class Upload(NamedTuple):
    name: str
    content: bytes

    @classmethod
    def from_request(cls) -> "Upload":
        """Take the body itself, or the one file of a multipart form."""
        if request.mimetype != "multipart/form-data":
            name, content = "-", request.get_data(cache=False)
        elif len(files := [file for _, file in request.files.items(multi=True)]) == 1:
            name, content = files[0].filename or "-", files[0].read()
        else:
            abort(400, f"expected one file in the form, got {len(files)}")
        if not content:
            abort(400, "the file is empty. Send an image or a PDF as the request's body")
        return cls(request.args.get("name", name)[:MAX_NAME_LENGTH], content)

    def iterate_pages(self) -> Generator[Page, None, None]:
        for page in iterate_pages(self.content, self.name):
            if page.count > MAX_PAGE_COUNT:
                abort(
                    413,
                    f"{self.name} has {page.count} pages, over the limit of {MAX_PAGE_COUNT}. "
                    "Split it, or use the command line",
                )
            yield page
