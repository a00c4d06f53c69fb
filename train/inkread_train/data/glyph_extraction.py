"""An image of several digits and its transcript -> one glyph for each digit."""

from collections.abc import Sequence

import numpy as np

from inkread.array_types import ImageArray
from inkread.geometry import Box, RotatedBox
from inkread.imaging.resize import ImagePyramid
from inkread.reader import Reader
from inkread.recognition.glyph_segmentation import cut_glyphs
from inkread.recognition.line_crop import crop_text_line

# Below this fraction of agreeing digits, a wrong transcript is likelier than a misreading.
MIN_AGREEMENT = 0.6


def extract_glyphs(
    gray_image: ImageArray, digits: str, readers: Sequence[Reader]
) -> ImageArray | None:
    """Return a glyph for each of `digits`, or None if no reader's result matches them."""
    best_agreement, glyphs = 0.0, None
    for reader in readers:
        result = reader.run_pipeline(gray_image)
        detected = [digit for number in result.reading.numbers for digit in number.digits]
        if len(detected) != len(digits):
            continue
        agreement = sum(map(str.__eq__, [digit.guess for digit in detected], digits)) / len(digits)
        if agreement >= MIN_AGREEMENT and agreement > best_agreement:
            light_count = sum(region.is_light_on_dark for region in result.regions)
            pyramid, is_light = ImagePyramid(gray_image), 2 * light_count > len(result.regions)
            boxes = [digit.box for digit in detected]
            glyphs = np.stack([_cut_glyph(pyramid, boxes, i, is_light) for i in range(len(boxes))])
            best_agreement = agreement
    return glyphs


def _cut_glyph(pyramid: ImagePyramid, boxes: list[Box], index: int, is_light: bool) -> ImageArray:
    """Return the glyph in `boxes[index]`, as the reader would cut it from between its neighbors."""
    box = boxes[index]
    region = RotatedBox(*box.center, box.width, box.height * 1.1, 0, is_light)
    crop = crop_text_line(pyramid, region)
    edges = [
        [
            edge / crop.cos
            for edge in (x - crop.x, x + width - crop.x, y - crop.y, y + height - crop.y)
        ]
        for x, y, width, height in boxes[max(index - 1, 0) : index + 2]
    ]
    return cut_glyphs(pyramid, region, edges, [min(index, 1)])[0]
