"""Any input as a sequence of pages: files, bytes, file objects, arrays and PIL images."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias

import cv2
import numpy as np
from PIL import Image

from inkread.array_types import ImageArray
from inkread.errors import InkreadError, UsageError
from inkread.imaging.codec import (
    DecodedImage,
    check_pixel_count,
    convert_pil_to_bgr,
    convert_pil_to_gray,
    convert_to_gray,
    decode_color_image,
    decode_image,
    open_image,
    read_header,
    translate_decoder_errors,
)

MAX_PAGE_COUNT = 2000
MAX_STREAM_BYTES = 2**30
PDF_HEADER_BYTE_COUNT = 1024  # viewers accept a "%PDF-" marker anywhere in this many bytes
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
TIFF_SUBFILE_TYPE_TAG = 254  # bit 0 marks a thumbnail, and bit 2 a transparency mask
UNNAMED_INPUT = "the image"


@dataclass(frozen=True)
class Page:
    """One page of an input. It can be decoded until the iterator that yielded it advances."""

    source: Path | bytes | None  # None for an array or a PIL image
    name: str  # of the input, for messages
    number: int  # from 1
    count: int  # pages in the input
    decode_gray: Callable[..., DecodedImage]  # takes decode_image's optional min_pixel_count
    decode_color: Callable[[], ImageArray]


ImageSource: TypeAlias = (
    str | os.PathLike[str] | bytes | IO[bytes] | ImageArray | Image.Image | Page
)


def iterate_pages(image: ImageSource, name: str | None = None) -> Generator[Page, None, None]:
    """Yield every page of a TIFF or PDF, or the single page of any other `image`.

    `name` is used in error messages; the default is the path.
    """
    if isinstance(image, Page):
        yield image
    elif isinstance(image, np.ndarray):
        yield _make_array_page(image, name or UNNAMED_INPUT)
    elif isinstance(image, Image.Image):
        yield _make_pil_page(None, name or UNNAMED_INPUT, 1, 1, lambda: image)
    else:
        name = name or (os.fspath(image) if isinstance(image, str | os.PathLike) else UNNAMED_INPUT)
        with translate_decoder_errors(name):
            source = _resolve_source(image, name)
            header = read_header(source, PDF_HEADER_BYTE_COUNT)
        if header.startswith(TIFF_SIGNATURES):
            yield from _iterate_tiff_pages(source, name)
        elif _is_pdf_header(header):
            yield from _iterate_pdf_pages(source, name)
        else:
            decode_color = partial(decode_color_image, source, name)
            yield Page(source, name, 1, 1, partial(decode_image, source, name), decode_color)


@contextmanager
def open_page(image: ImageSource, number: int = 1) -> Iterator[Page]:
    """Yield page `number` of `image`, counted from 1. A Page is yielded as it is."""
    with closing(iterate_pages(image)) as pages:
        for index, page in enumerate(pages, 1):
            if index == number:
                yield page
                return
    raise UsageError(f"page must be from 1 to {index} for {page.name}, got {number!r}")


def read_stream(stream: IO[bytes], name: str) -> bytes:
    """Return the remaining bytes of `stream`, up to MAX_STREAM_BYTES."""
    chunks, byte_count = [], 0
    while chunk := stream.read(2**20):
        chunks.append(chunk)
        if (byte_count := byte_count + len(chunk)) > MAX_STREAM_BYTES:
            raise InkreadError(f"{name} is over the limit of 1 GB for a stream. Give a file path")
    return b"".join(chunks)


def _resolve_source(image: object, name: str) -> Path | bytes:
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if isinstance(image, str | os.PathLike):
        if (path := Path(image)).is_file():
            return path
        with path.open("rb") as pipe:  # a pipe can be read only once; a missing file raises
            return read_stream(pipe, name)
    if hasattr(image, "read") and not hasattr(image, "encoding"):
        stream: IO[bytes] = image  # type: ignore[assignment]
        return read_stream(stream, name)
    raise UsageError(
        "expected a path, bytes, a binary file object, a uint8 array or a PIL image, "
        f"got {type(image).__name__}"
    )


def _is_pdf_header(header: bytes) -> bool:
    prefix, marker, _ = header.partition(b"%PDF-")
    return bool(marker) and b"\0" not in prefix  # an image's metadata may also contain the marker


def _make_array_page(array: ImageArray, name: str) -> Page:
    def decode_gray(min_pixel_count: int | None = None) -> DecodedImage:
        return DecodedImage(convert_to_gray(array), (array.shape[1], array.shape[0]))

    def decode_color() -> ImageArray:
        is_bgr = array.shape[2:] == (3,)
        return array if is_bgr else cv2.cvtColor(convert_to_gray(array), cv2.COLOR_GRAY2BGR)

    return Page(None, name, 1, 1, decode_gray, decode_color)


def _make_pil_page(
    source: Path | bytes | None,
    name: str,
    number: int,
    page_count: int,
    load_image: Callable[[], Image.Image],
) -> Page:
    label = f"page {number} of {name}" if page_count > 1 else name

    def decode_pixels(convert: Callable[[Image.Image], ImageArray]) -> ImageArray:
        with translate_decoder_errors(label):
            image = load_image()
            check_pixel_count(image.size, label)
            return convert(image)

    def decode_gray(min_pixel_count: int | None = None) -> DecodedImage:
        gray_image = decode_pixels(convert_pil_to_gray)
        return DecodedImage(gray_image, (gray_image.shape[1], gray_image.shape[0]))

    decode_color = partial(decode_pixels, convert_pil_to_bgr)
    return Page(source, name, number, page_count, decode_gray, decode_color)


def _check_page_count(page_count: int, name: str) -> None:
    if page_count > MAX_PAGE_COUNT:
        raise InkreadError(f"{name} is over the limit of {MAX_PAGE_COUNT:,} pages. Split it")


def _iterate_tiff_pages(source: Path | bytes, name: str) -> Iterator[Page]:
    def seek_frame(frame_index: int) -> Image.Image:
        image.seek(frame_index)
        return image

    def raise_error(error: Exception) -> Image.Image:
        raise error

    with translate_decoder_errors(name):
        image = open_image(source, name)
    with image:
        loaders = [partial(seek_frame, 0)]
        with translate_decoder_errors(name):
            for frame_index in range(1, 4 * MAX_PAGE_COUNT):
                try:
                    subfile_type = seek_frame(frame_index).getexif().get(TIFF_SUBFILE_TYPE_TAG, 0)
                except EOFError:
                    break
                except Exception as error:  # the pages before the damage are still readable
                    loaders.append(partial(raise_error, error))
                    break
                if not subfile_type & 0b101:
                    loaders.append(partial(seek_frame, frame_index))
                _check_page_count(len(loaders), name)
        for number, load_image in enumerate(loaders, 1):
            yield _make_pil_page(source, name, number, len(loaders), load_image)


def _iterate_pdf_pages(source: Path | bytes, name: str) -> Iterator[Page]:
    from inkread.imaging.pdf import PdfRenderer

    with translate_decoder_errors(name):
        renderer = PdfRenderer(source, name)
    with closing(renderer):
        _check_page_count(renderer.page_count, name)
        for index in range(renderer.page_count):
            load_image = partial(renderer.render_page, index)
            yield _make_pil_page(source, name, index + 1, renderer.page_count, load_image)
