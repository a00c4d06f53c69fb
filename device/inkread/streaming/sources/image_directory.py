"""Image files as frames. Each page of a TIFF or PDF is one frame."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inkread.array_types import ImageArray
from inkread.errors import InkreadError
from inkread.imaging.discovery import IMAGE_SUFFIXES, scan_directory
from inkread.imaging.pages import iterate_pages
from inkread.streaming.sources.base import FrameSource
from inkread.utils.console import log_message

PAGE_SUFFIXES = IMAGE_SUFFIXES | {".pdf"}


class ImageDirectorySource(FrameSource):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._paths, skipped = (
            scan_directory(path, PAGE_SUFFIXES) if path.is_dir() else ([path], [])
        )
        self.is_single_file = len(self._paths) == 1
        if not self._paths:
            raise InkreadError(f"there are no images in {path}. Check --source")
        if skipped:
            log_message(f"Skipped {len(skipped)} hidden or non-image entries in {path}")

    def read_frames(self) -> Iterator[ImageArray]:
        for path in self._paths:
            with self._count_failure():
                for page in iterate_pages(path):
                    with self._count_failure():
                        yield page.decode_gray().gray_image

    @contextmanager
    def _count_failure(self) -> Iterator[None]:
        try:
            yield
        except InkreadError as error:
            log_message(f"inkread: {error}")
            self.failure_count += 1
