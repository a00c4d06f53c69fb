"""Drawing a reading on its image, and saving the annotated copy."""

import os
from pathlib import Path

import cv2

from inkread.array_types import ImageArray
from inkread.charset import UNREADABLE
from inkread.errors import InkreadError, summarize_error
from inkread.imaging.codec import encode_image
from inkread.imaging.pages import Page
from inkread.results import Reading
from inkread.utils.atomic_write import write_file
from inkread.utils.output_path import check_output_path, matches_signature

# BGR
CONFIDENT_BOX_COLOR, FLAGGED_BOX_COLOR, LABEL_COLOR = (70, 140, 10), (0, 110, 235), (255, 255, 255)
FONT = cv2.FONT_HERSHEY_SIMPLEX
MIN_CANVAS_SIDE = 480  # pixels
ANNOTATION_SUFFIX = ".annotated"
MAX_STEM_LENGTH = 50  # characters


def draw_reading(image: ImageArray, reading: Reading, zoom: float | None = None) -> ImageArray:
    """Return a BGR copy of `image`, scaled by `zoom`, with a box and a label for each number.

    By default, a small image is enlarged to MIN_CANVAS_SIDE so that the labels fit.
    """
    zoom = zoom or max(1.0, MIN_CANVAS_SIDE / max(image.shape[:2]))
    size = [max(1, round(side * zoom)) for side in image.shape[1::-1]]
    interpolation = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    canvas: ImageArray = cv2.resize(image, size, interpolation=interpolation)
    if canvas.ndim == 2:
        canvas = cv2.cvtColor(canvas, cv2.COLOR_GRAY2BGR)
    line_width = max(1, round(max(size) / 450))
    for number in reading.numbers:
        color = FLAGGED_BOX_COLOR if UNREADABLE in number.text else CONFIDENT_BOX_COLOR
        x, y, width, height = (round(value * zoom) for value in number.box)
        padding = line_width + height // 14
        left, top = x - padding, y - padding
        bottom_right = (x + width + padding, y + height + padding)
        cv2.rectangle(canvas, (left, top), bottom_right, color, line_width)
        font_scale = min(max(height / 75, 0.45), max(size) / 700 + 0.2)
        _draw_label(canvas, number.text, (left, top), font_scale, color)
    return canvas


def write_annotation(directory: Path, page: Page, annotated_image: ImageArray) -> Path:
    """Save `annotated_image`, a drawing of `page`, in `directory`, and return its path.

    The file records which input it came from, and replaces only an earlier copy of the same page.
    If another file has the usual name, that identifier is added to the name.
    """
    import hashlib

    source = page.source
    identity = source if isinstance(source, bytes) else os.fsencode(Path(page.name).resolve())
    identifier = hashlib.sha256(b"%d:" % page.number + identity).hexdigest()[:10]
    tag = f"inkread:annotation:{identifier}"
    stem = "stdin" if page.name == "-" else Path(page.name).stem[:MAX_STEM_LENGTH]
    stem += f"-page{page.number}" if page.count > 1 else ""
    is_photo = Path(page.name).suffix.lower() in (".jpg", ".jpeg", ".heic")
    suffix = ".jpg" if is_photo else ".png"
    content = encode_image(annotated_image, suffix, tag=tag)

    usual_path = directory / f"{stem}{ANNOTATION_SUFFIX}{suffix}"
    unique_path = directory / f"{stem}-{identifier}{ANNOTATION_SUFFIX}{suffix}"
    try:
        directory.mkdir(parents=True, exist_ok=True)
        is_reserved = not unique_path.exists() and _reserve_path(usual_path)
        is_own = is_reserved or (
            usual_path.is_file() and matches_signature(usual_path, tag.encode())
        )
    except OSError as error:
        raise InkreadError(
            f"cannot write in {directory}: {summarize_error(error)}. Choose another directory"
        ) from error
    path = usual_path if is_own else unique_path
    try:
        check_output_path(path, "--annotate", signature=tag.encode())
        write_file(path, content)
    except BaseException:
        if is_reserved:
            path.unlink(missing_ok=True)
        raise
    return path


def _reserve_path(path: Path) -> bool:
    """Create `path` empty, unless it exists. Parallel workers may compete for one name."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _draw_label(
    canvas: ImageArray,
    text: str,
    bottom_left: tuple[int, int],
    font_scale: float,
    background_color: tuple[int, int, int],
) -> None:
    thickness = max(1, round(font_scale * 1.6))
    (width, height), _ = cv2.getTextSize(text, FONT, font_scale, thickness)
    left, bottom = max(bottom_left[0], 0), max(bottom_left[1], height + 6)
    top_left, bottom_right = (left, bottom - height - 6), (left + width + 6, bottom)
    cv2.rectangle(canvas, top_left, bottom_right, background_color, cv2.FILLED)
    origin = (left + 3, bottom - 4)
    cv2.putText(canvas, text, origin, FONT, font_scale, LABEL_COLOR, thickness, cv2.LINE_AA)
