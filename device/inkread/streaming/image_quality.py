"""Exposure, focus and text-size hints. They do not depend on anything being read.

Focus and size are measured on strokes, the response of a black-hat filter. It ignores bright
spots and the edge of a sheet or a shadow, so they cannot cancel a hint or cause one.
"""

from collections.abc import Iterator, Sequence
from statistics import median

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.charset import UNREADABLE
from inkread.geometry import Box
from inkread.imaging.resize import ImagePyramid
from inkread.results import Reading
from inkread.streaming.config import IMAGE_QUALITY
from inkread.streaming.motion import Thumbnail, Window, is_frame_unchanged
from inkread.streaming.voting import list_digits

TOO_DARK = "too dark: add light"
OUT_OF_FOCUS = "out of focus: adjust the lens or the distance"
TOO_SMALL = "digits too small: move closer, or raise --size"
_CROSS_KERNEL = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class ImageQualityMonitor:
    """Repeats its last result while the scene is unchanged."""

    def __init__(self) -> None:
        self._thumbnail: Thumbnail | None = None
        self._hints: list[str] = []

    def check_frame(self, frame: ImageArray, readings: Sequence[Reading]) -> list[str]:
        thumbnail = Thumbnail.from_frame(frame)
        if self._thumbnail is None or not is_frame_unchanged(self._thumbnail, thumbnail):
            self._thumbnail, self._hints = thumbnail, check_image_quality(frame, readings)
        return self._hints


def check_image_quality(frame: ImageArray, readings: Sequence[Reading]) -> list[str]:
    """Return the hints for `frame`. The boxes of `readings` are in its pixels."""
    pyramid = ImagePyramid(frame)
    digits = [digit for reading in readings for digit in list_digits(reading)]
    confident_boxes = [
        digit.box
        for digit in digits
        if digit.text != UNREADABLE and digit.confidence >= IMAGE_QUALITY.high_confidence
    ]
    if _is_dark(frame, confident_boxes):
        return [TOO_DARK]  # noise would decide the other two
    hints = []
    if any(_is_blurred(pyramid, side, confident_boxes) for side in IMAGE_QUALITY.focus_sides):
        hints.append(OUT_OF_FOCUS)
    # One uncertain digit may be a speck or an object's edge, and says nothing about the size.
    boxes = confident_boxes or ([digit.box for digit in digits] if len(digits) > 1 else [])
    if _compute_median_height(boxes) < IMAGE_QUALITY.min_digit_height and (
        boxes or _has_small_text(pyramid)
    ):
        hints.append(TOO_SMALL)
    return hints


def _compute_median_height(boxes: list[Box]) -> float:
    return median(box.height for box in boxes) if boxes else 0


def _is_dark(frame: ImageArray, digit_boxes: list[Box]) -> bool:
    """Bright digits on a dark ground, such as chalk or a display, are not underexposed."""
    if np.percentile(frame[::8, ::8], IMAGE_QUALITY.dark_percentile) >= IMAGE_QUALITY.dark_level:
        return False
    peaks = [frame[y : y + h, x : x + w].max(initial=0) for x, y, w, h in digit_boxes]
    return not peaks or bool(np.median(peaks) < 2 * IMAGE_QUALITY.dark_level)


def _is_blurred(pyramid: ImagePyramid, min_side: int, digit_boxes: list[Box]) -> bool:
    """Return True if most strokes, by area and contrast, have wide edges at this level.

    If digits were read, only the strokes around them count.
    """
    image, scale = _get_level(pyramid, min_side)
    digit_height = _compute_median_height(digit_boxes) * scale
    if digit_boxes:
        text_box = Box(*(round(value * scale) for value in Box.compute_union(digit_boxes)))
        image = image[_get_window(text_box, round(digit_height / 2) + 2)]
    response, mask = _filter_strokes(
        image, IMAGE_QUALITY.focus_kernel_size, IMAGE_QUALITY.min_blurred_contrast
    )
    rises = cv2.morphologyEx(response, cv2.MORPH_GRADIENT, _CROSS_KERNEL)  # over two pixels
    max_edge_width = max(
        IMAGE_QUALITY.max_edge_width, IMAGE_QUALITY.max_read_edge_fraction * digit_height
    )
    balance = 0
    for window in map(_get_window, _find_components(mask)):
        contrast, rise = int(response[window].max()), int(rises[window].max())
        weight = contrast * cv2.countNonZero(mask[window])
        balance += weight if 2 * contrast > max_edge_width * rise else -weight
    return balance > 0


def _has_small_text(pyramid: ImagePyramid) -> bool:
    """Return True if there is a row of small characters on a plain ground."""
    image, scale = _get_level(pyramid, IMAGE_QUALITY.size_side)
    size = IMAGE_QUALITY.size_kernel_size
    response, mask = _filter_strokes(image, size, IMAGE_QUALITY.min_small_contrast)
    words = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((1, size), np.uint8))
    max_height = IMAGE_QUALITY.min_digit_height * scale + 2  # smoothing adds a pixel on each side
    candidates = [
        box
        for box in _find_components(words)
        if IMAGE_QUALITY.min_small_height <= box.height <= max_height
        and box.width >= IMAGE_QUALITY.min_small_aspect * box.height
    ]
    candidates.sort(key=lambda box: -box.width)
    for box in candidates[: IMAGE_QUALITY.max_small_candidates]:
        strokes = response[_get_window(box)]
        ground = image[_get_window(box, IMAGE_QUALITY.ground_margin)]
        low, high = np.percentile(ground, IMAGE_QUALITY.ground_percentiles)
        profile = strokes.sum(axis=0)
        if (
            high - low <= IMAGE_QUALITY.max_ground_variation * strokes.max()
            and profile.std() >= IMAGE_QUALITY.min_column_variation * profile.mean()
        ):
            return True
    return False


def _get_level(pyramid: ImagePyramid, min_side: int) -> tuple[ImageArray, float]:
    return pyramid.get_level(min_side / max(pyramid.width, pyramid.height))


def _filter_strokes(image: ImageArray, kernel_size: int, min_contrast: int) -> tuple[Array, Array]:
    """Return how much darker each pixel is than its surroundings, and where that is not noise."""
    kernel = np.ones((kernel_size, kernel_size), np.uint8)
    response = cv2.morphologyEx(cv2.GaussianBlur(image, (3, 3), 0), cv2.MORPH_BLACKHAT, kernel)
    noise = IMAGE_QUALITY.noise_factor * float(np.median(response[::4, ::4]))
    return response, cv2.threshold(response, noise + min_contrast, 255, cv2.THRESH_BINARY)[1]


def _find_components(mask: Array) -> Iterator[Box]:
    """Yield the boxes of the connected components that are not ruled lines."""
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        thickness, length = sorted(cv2.minAreaRect(contour)[1])
        if thickness >= 2 and length <= IMAGE_QUALITY.max_text_aspect * thickness:
            yield Box(*cv2.boundingRect(contour))


def _get_window(box: Box, margin: int = 0) -> Window:
    x, y, width, height = box
    return np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
