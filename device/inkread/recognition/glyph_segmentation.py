"""Cutting single digits out of a text line, by the character boxes of a strip model."""

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.charset import DIGITS
from inkread.geometry import RotatedBox
from inkread.imaging.resize import ImagePyramid
from inkread.recognition.ctc_decoder import SPACE_GROUP, CharacterCandidate
from inkread.recognition.glyph_normalization import normalize_glyph
from inkread.recognition.line_crop import CROP_HEIGHT, crop_text_line

SCALE = 2  # of the strip model's crop, so that close digits stay separate components
INK_THRESHOLD = 0.25  # of the peak in a digit's box
BOX_MARGIN = 5  # pixels at SCALE
MIN_OWNED_FRACTION = 0.7  # of a component's pixels, for all of it to go to one character


def segment_digits(
    pyramid: ImagePyramid, region: RotatedBox, characters: list[CharacterCandidate]
) -> list[ImageArray]:
    """Return a 28x28 glyph for each digit in `characters`, with its neighbors masked out."""
    characters = [character for character in characters if character.group != SPACE_GROUP]
    indices = [index for index, character in enumerate(characters) if character.text in DIGITS]
    return cut_glyphs(pyramid, region, [character.edges for character in characters], indices)


def cut_glyphs(
    pyramid: ImagePyramid, region: RotatedBox, edges: list[list[float]], indices: list[int]
) -> list[ImageArray]:
    """Return a glyph for each of `indices` into `edges`, the character boxes in `region`'s crop."""
    if not indices:
        return []
    ink = _remove_rules(crop_text_line(pyramid, region, SCALE * CROP_HEIGHT).pixels)
    scaled = np.array(edges) * SCALE
    return [
        normalize_glyph(_isolate_character(ink, scaled[max(i - 1, 0) : i + 2], min(i, 1)))
        for i in indices
    ]


def _remove_rules(ink: ImageArray) -> ImageArray:
    """Subtract the lines that are longer than any stroke. Ink darker than a rule stays."""
    height = len(ink)
    for kernel_shape in ((1, 3 * height // 2), (2 * height, 1)):
        ink = cv2.morphologyEx(ink, cv2.MORPH_TOPHAT, np.ones(kernel_shape, np.uint8))
    return ink


def _isolate_character(ink: ImageArray, edges: Array, index: int) -> ImageArray:
    """Return the ink of the box `edges[index]`. The other rows of `edges` are its neighbors."""
    margins = np.array([-1, 1, -1, 1]) * BOX_MARGIN
    limits = np.repeat(ink.shape[::-1], 2)
    left, right, top, bottom = np.rint(edges[index] + 3 * margins).clip(0, limits).astype(int)
    window = ink[top:bottom, left:right]
    if not window.size:
        return np.zeros((1, 1), np.uint8)
    y, x = np.ogrid[top:bottom, left:right]
    # Each pixel's distance outside each box, negative inside it.
    distances = np.array(
        [
            np.maximum(np.maximum(box[0] - x, x - box[1]), np.maximum(box[2] - y, y - box[3]))
            for box in edges
        ]
    )
    is_nearest = distances.argmin(axis=0) == index
    is_owned = is_nearest & (distances[index] <= BOX_MARGIN)
    is_ink = window > INK_THRESHOLD * window[is_owned].max(initial=0)
    component_count, labels = cv2.connectedComponents(is_ink.view(np.uint8))
    sizes = np.bincount(labels.ravel(), minlength=component_count).clip(1)
    fractions = np.bincount(labels[is_owned], minlength=component_count) / sizes
    # A component that touches a neighbor or a rule is cut at the box.
    is_inside = (
        np.bincount(labels[is_owned & (distances[index] < 0)], minlength=component_count) > 0
    )
    is_kept = is_ink & is_inside[labels] & (is_owned | (fractions > MIN_OWNED_FRACTION)[labels])
    masked: ImageArray = window * cv2.dilate(is_kept.view(np.uint8), np.ones((3, 3), np.uint8))
    return masked
