"""A photo of a sheet and its transcript -> labeled glyphs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from inkread.errors import InkreadError, UsageError
from inkread.imaging.codec import decode_color_image, decode_image, encode_image
from inkread.output.annotation import draw_reading
from inkread.reader import Reader
from inkread.results import Reading
from inkread.utils.atomic_write import write_file
from inkread.utils.output_path import check_output_path
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.glyph_extraction import MIN_AGREEMENT, extract_glyphs
from inkread_train.data.strings import extract_digits

MISMATCH_IMAGE_PATH = Path("teach-found.png")
MISMATCH_IMAGE_TAG = "inkread:teach-found"


def extract_sheet_glyphs(path: Path, transcript: str, readers: Sequence[Reader]) -> GlyphDataset:
    """Return the digits in the photo at `path`, labeled by `transcript`."""
    gray_image, digits = decode_image(path, str(path)).gray_image, extract_digits(transcript)
    if (glyphs := extract_glyphs(gray_image, digits, readers)) is not None:
        return GlyphDataset.from_glyphs(str(path), glyphs, np.array(list(digits)))
    reading = readers[0].run_pipeline(gray_image).reading
    detected_count = sum(len(number.digits) for number in reading.numbers)
    raise InkreadError(
        f"{path} does not match its --text, so nothing was trained: {detected_count} digits were "
        f"read, {reading.text!r}, and --text has {len(digits)}; the counts must be equal, and "
        f"{MIN_AGREEMENT:.0%} must agree. Correct --text, or write the digits further apart"
        + _write_mismatch_image(path, reading)
    )


def _write_mismatch_image(path: Path, reading: Reading) -> str:
    """Draw `reading` on the photo at `path`. Return the end of the error message."""
    try:
        check_output_path(
            MISMATCH_IMAGE_PATH, "teach", inputs=[path], signature=MISMATCH_IMAGE_TAG.encode()
        )
    except UsageError:
        return f". {MISMATCH_IMAGE_PATH} is another file, so the detected digits were not drawn"
    annotated = draw_reading(decode_color_image(path, str(path)), reading)
    write_file(MISMATCH_IMAGE_PATH, encode_image(annotated, tag=MISMATCH_IMAGE_TAG))
    return f"; see {MISMATCH_IMAGE_PATH}"
