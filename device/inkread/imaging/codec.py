"""Decoding image files to upright pixel arrays, and encoding arrays to files."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from inkread.array_types import ImageArray
from inkread.errors import InkreadError, summarize_error
from inkread.imaging.color import SAMPLE_SIZE, darken_hue_strokes, find_hue_axis

MAX_PIXEL_COUNT = 120_000_000
# An explicit list, because Pillow would also pass PostScript to Ghostscript, which executes it.
PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF")
ORIENTATION_TAG = 0x0112
_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PILLOW_WARNING_FILTER = ("ignore", None, Warning, re.compile(r"PIL\."), 0)


class DecodedImage(NamedTuple):
    """An upright grayscale image."""

    gray_image: ImageArray
    size: tuple[int, int]  # width and height at full size


class DraftImage(DecodedImage):
    """A fast decode of a JPEG: its luminance alone, possibly at a reduced size."""


def decode_image(
    source: Path | bytes, name: str, min_pixel_count: int | None = None
) -> DecodedImage:
    """Decode the first frame of a file or its bytes. `name` is used in error messages.

    With `min_pixel_count`, a JPEG may be decoded to a DraftImage of at least that many pixels.
    """
    with translate_decoder_errors(name), open_image(source, name) as image:
        width, height = image.size
        is_jpeg = image.format in ("JPEG", "MPO")  # for HEIC, draft() would select the thumbnail
        if is_jpeg and min_pixel_count:
            scale = min(1.0, (min_pixel_count / (width * height)) ** 0.5)
            image.draft("L", (max(1, int(width * scale)), max(1, int(height * scale))))
            size = (height, width) if _get_orientation(image) >= 5 else (width, height)
            return DraftImage(convert_pil_to_gray(image), size)
        if is_jpeg:
            image.draft("YCbCr", image.size)
        gray_image = convert_pil_to_gray(image)
        return DecodedImage(gray_image, (gray_image.shape[1], gray_image.shape[0]))


def decode_color_image(source: Path | bytes, name: str) -> ImageArray:
    """Decode the first frame of a file or its bytes to an upright BGR array."""
    with translate_decoder_errors(name), open_image(source, name) as image:
        return convert_pil_to_bgr(image)


def encode_image(
    image: ImageArray, suffix: str = ".png", quality: int = 92, tag: str = ""
) -> bytes:
    """Encode a gray or BGR `image` in the format of `suffix`. `quality` applies to JPEG.

    A non-empty ASCII `tag` is stored near the start of a JPEG or PNG file, as a comment.
    """
    is_jpeg = suffix.lower() in (".jpg", ".jpeg")
    if not (tag and (is_jpeg or suffix.lower() == ".png")):
        parameters = [cv2.IMWRITE_JPEG_QUALITY, quality] if is_jpeg else []
        return bytes(cv2.imencode(suffix, image, parameters)[1])
    from PIL.PngImagePlugin import PngInfo

    pil_image = Image.fromarray(image[..., ::-1] if image.ndim == 3 else image)
    buffer = io.BytesIO()
    if is_jpeg:
        pil_image.save(buffer, "JPEG", quality=quality, comment=tag)
    else:
        text_chunks = PngInfo()
        text_chunks.add_text("Comment", tag)
        pil_image.save(buffer, "PNG", pnginfo=text_chunks, compress_level=1)
    return buffer.getvalue()


def convert_to_gray(image: ImageArray) -> ImageArray:
    """Validate a gray, BGR or BGRA array and return it as 2-D grayscale."""
    channel_count = image.shape[2] if image.ndim == 3 else 1
    if image.dtype != np.uint8 or image.ndim not in (2, 3) or channel_count not in (1, 3, 4):
        raise InkreadError(
            f"expected a uint8 gray or BGR array, got {image.dtype} with shape {image.shape}"
        )
    if not 0 < image.size // channel_count <= MAX_PIXEL_COUNT:
        raise InkreadError(f"expected 1 to {MAX_PIXEL_COUNT:,} pixels, got shape {image.shape}")
    if channel_count == 4:
        return convert_pil_to_gray(Image.fromarray(cv2.cvtColor(image, cv2.COLOR_BGRA2RGBA)))
    if channel_count == 1:
        return image.reshape(image.shape[:2])
    hue_axis = find_hue_axis(cv2.resize(image, SAMPLE_SIZE, interpolation=cv2.INTER_NEAREST))
    if hue_axis is not None:
        return darken_hue_strokes(image, hue_axis)
    gray_image: ImageArray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return gray_image


def convert_pil_to_gray(image: Image.Image) -> ImageArray:
    """Return the current frame of `image`, in any mode, as an upright 8-bit grayscale array."""
    image = _apply_orientation(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255 instead of scaling
        values = np.asarray(image, dtype=np.float32)
        # Cameras store 10, 12 or 14 bits in 16, and the file does not record which.
        white_level = 2 ** np.ceil(np.log2(max(float(values.max()), 1e-6)))
        scaled: ImageArray = cv2.convertScaleAbs(values, alpha=256 / white_level)
        return scaled
    if not _has_transparency(image):
        return np.asarray(_remove_color(image))
    image = image.convert("RGBA")
    gray, alpha = _remove_color(image), image.getchannel("A")
    opacity = np.asarray(alpha)
    opaque_mask = cv2.compare(opacity, opacity.max() / 2, cv2.CMP_GT)
    opaque_level = cv2.mean(np.asarray(gray), mask=opaque_mask)[0]
    # The opaque pixels are either a cut-out sheet, or ink that needs a contrasting background.
    is_sheet = opacity.mean() > 127
    background = round(opaque_level) if is_sheet else 0 if opaque_level > 127 else 255
    return np.asarray(Image.composite(gray, Image.new("L", gray.size, background), alpha))


def convert_pil_to_bgr(image: Image.Image) -> ImageArray:
    """Return the current frame of `image` as an upright BGR array."""
    if image.mode in ("RGB", "CMYK", "P") and not _has_transparency(image):
        pixels, code = np.asarray(_apply_orientation(image).convert("RGB")), cv2.COLOR_RGB2BGR
    else:
        pixels, code = convert_pil_to_gray(image), cv2.COLOR_GRAY2BGR
    bgr_image: ImageArray = cv2.cvtColor(pixels, code)
    return bgr_image


def open_image(source: Path | bytes, name: str) -> Image.Image:
    """Parse the header of `source` and check its size. Call within translate_decoder_errors."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    try:
        image: Image.Image = Image.open(file, formats=PILLOW_FORMATS)
    except UnidentifiedImageError:
        image = _open_heif_or_avif(file, name)
    try:
        check_pixel_count(image.size, name)
    except InkreadError:
        image.close()
        raise
    return image


def check_pixel_count(size: tuple[int, int], name: str) -> None:
    """Raise InkreadError unless an image of `size` has 1 to MAX_PIXEL_COUNT pixels."""
    if min(size) < 1:
        raise InkreadError(f"{name} has no pixels. Save it again")
    if size[0] * size[1] > MAX_PIXEL_COUNT:
        raise _make_size_error(name)


def read_header(source: Path | bytes, byte_count: int) -> bytes:
    """Return the first `byte_count` bytes of `source`."""
    if isinstance(source, bytes):
        return source[:byte_count]
    with source.open("rb") as file:
        return file.read(byte_count)


@contextmanager
def translate_decoder_errors(name: str) -> Iterator[None]:
    """Turn any decoder failure into an InkreadError, and ignore Pillow's warnings meanwhile."""
    # warnings.catch_warnings() is not thread-safe: overlapping blocks leave their filter installed.
    filters: Any = warnings.filters
    filters.insert(0, _PILLOW_WARNING_FILTER)
    try:
        yield
    except InkreadError:
        raise
    except Image.DecompressionBombError as error:
        raise _make_size_error(name) from error
    except UnidentifiedImageError as error:
        raise InkreadError(f"{name} is empty or not an image. Save it as JPEG or PNG") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InkreadError(
            f"cannot open {name}: {summarize_error(error)}. Check the path"
        ) from error
    except MemoryError as error:
        raise InkreadError(f"not enough memory to decode {name}. Scale it down") from error
    except Exception as error:  # on corrupt input, decoders raise nearly every built-in exception
        raise InkreadError(f"{name} is damaged: {summarize_error(error)}. Save it again") from error
    finally:
        with suppress(ValueError):  # the application reset its filters
            filters.remove(_PILLOW_WARNING_FILTER)


def _make_size_error(name: str) -> InkreadError:
    return InkreadError(
        f"{name} is over the limit of {MAX_PIXEL_COUNT // 10**6} megapixels. Scale it down"
    )


def _open_heif_or_avif(file: Path | io.BytesIO, name: str) -> Image.Image:
    if read_header(file if isinstance(file, Path) else file.getvalue(), 8)[4:] != b"ftyp":
        raise UnidentifiedImageError
    Image.init()
    if "AVIF" in Image.OPEN:
        with suppress(UnidentifiedImageError):
            return Image.open(file, formats=["AVIF"])
    try:
        from pillow_heif import register_heif_opener
    except ImportError as error:
        raise InkreadError(
            f"{name} is not JPEG or PNG, and HEIC needs pillow-heif. Install it, or save as JPEG"
        ) from error
    register_heif_opener()
    return Image.open(file, formats=["HEIF"])


def _remove_color(image: Image.Image) -> Image.Image:
    if image.mode in ("L", "1"):
        return image if image.mode == "L" else image.convert("L")
    sample = np.asarray(image.resize(SAMPLE_SIZE, Image.Resampling.NEAREST).convert("RGB"))
    hue_axis = find_hue_axis(cv2.cvtColor(sample, cv2.COLOR_RGB2BGR))
    if hue_axis is None:
        return image.convert("L")
    bgr_image = cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
    return Image.fromarray(darken_hue_strokes(bgr_image, hue_axis))


def _has_transparency(image: Image.Image) -> bool:
    return image.mode in ("RGBA", "LA", "PA") or "transparency" in image.info


def _get_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation, 1 to 8. Like a viewer, treat invalid EXIF data as 1."""
    try:
        orientation = image.getexif().get(ORIENTATION_TAG)
    except Exception:
        return 1
    return int(orientation) if orientation in _TRANSPOSITIONS else 1


def _apply_orientation(image: Image.Image) -> Image.Image:
    # ImageOps.exif_transpose also serializes the EXIF data again, which fails on mistyped tags.
    image.load()
    orientation = 1 if image.format == "TIFF" else _get_orientation(image)  # load() rotates a TIFF
    return image if orientation == 1 else image.transpose(_TRANSPOSITIONS[orientation])
