"""Removal of the printed boxes around single digits, whose separators would be read as 1."""

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.forms.config import DECODING
from inkread.forms.ink import MIN_INK_LEVEL, compute_ink_image

WORKING_HEIGHT = 64  # pixels
MAX_ASPECT_RATIO = 40
MIN_CELL_WIDTH = 0.4  # of the crop's width for each digit
LINE_TOLERANCE = 3  # working pixels by which a line may deviate from straight


def erase_digit_boxes(crop: ImageArray, digit_count: int) -> ImageArray:
    """Return `crop` without its box lines, or `crop` itself unless it has a box for each digit."""
    height, width = crop.shape
    if digit_count < 2 or not 0.3 * digit_count <= width / height <= MAX_ASPECT_RATIO:
        return crop
    size = (round(width * WORKING_HEIGHT / height), WORKING_HEIGHT)
    ink_image = compute_ink_image(cv2.resize(crop, size, interpolation=cv2.INTER_AREA))
    is_ink = (ink_image > MIN_INK_LEVEL).astype(np.uint8)
    center = (size[0] / 2, size[1] / 2)
    angles = sorted(np.arange(-DECODING.max_box_tilt, DECODING.max_box_tilt + 0.1, 0.5), key=abs)
    rotations = [cv2.getRotationMatrix2D(center, angle, 1) for angle in angles]
    rotation = max(rotations, key=lambda each: _score_rotation(ink_image, each))
    is_border, is_separator = _find_lines(cv2.warpAffine(is_ink, rotation, size))
    is_line_start = np.diff(is_separator.astype(int), prepend=0) == 1
    margin = round(MIN_CELL_WIDTH * size[0] / digit_count)  # a plain frame has only outer lines
    if np.count_nonzero(is_line_start[margin:-margin]) < digit_count - 1:
        return crop

    # A closing across a line fills it with paper, and keeps the strokes that cross it.
    length = round(3 * LINE_TOLERANCE * height / WORKING_HEIGHT) | 1
    for is_line, kernel_shape in ((is_separator, (1, length)), (is_border[:, None], (length, 1))):
        mask = np.broadcast_to(is_line, is_ink.shape).astype(np.uint8)
        mask = cv2.warpAffine(mask, rotation, size, flags=cv2.WARP_INVERSE_MAP)
        mask = cv2.resize(cv2.dilate(mask, np.ones((3, 3), np.uint8)), (width, height))
        closed = cv2.morphologyEx(crop, cv2.MORPH_CLOSE, np.ones(kernel_shape, np.uint8))
        crop = np.where(mask, closed, crop)
    return crop


def _score_rotation(ink_image: ImageArray, rotation: Array) -> float:
    """The score is highest where the horizontal lines fall into the fewest rows."""
    row_sums = cv2.warpAffine(ink_image, rotation, ink_image.shape[::-1]).mean(axis=1)
    return float(np.square(row_sums).sum())


def _find_lines(is_ink: ImageArray) -> tuple[Array, Array]:
    """Return which rows hold a horizontal border, and which columns a vertical line."""
    height, third = len(is_ink), len(is_ink) // 3
    is_border = is_ink.mean(axis=1) >= DECODING.min_border_coverage
    is_border[third:-third] = False
    rows = np.flatnonzero(is_border)
    top = rows[rows < third].max(initial=1)
    bottom = rows[rows > third].min(initial=height - 2)
    widened = cv2.dilate(is_ink, np.ones((1, LINE_TOLERANCE), np.uint8))
    is_separator = widened[top:bottom].mean(axis=0) >= DECODING.min_separator_coverage
    # A separator touches both borders, which a tall handwritten 1 does not.
    is_separator &= widened[top : top + 4].all(axis=0) & widened[bottom - 4 : bottom].all(axis=0)
    return is_border, is_separator
