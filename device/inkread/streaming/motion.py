"""Frame comparison: change, motion and occlusion."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.geometry import Box
from inkread.imaging.resize import ImagePyramid
from inkread.streaming.config import MOTION

_LOG_BRIGHTNESS = np.log(np.arange(256, dtype=np.float32) + 16)
Window = tuple[slice, slice]


class Thumbnail(NamedTuple):
    """A downscaled frame, in which sensor noise is averaged out."""

    pixels: ImageArray
    scale: float

    @classmethod
    def from_frame(cls, frame: ImageArray) -> "Thumbnail":
        min_scale = max((MOTION.thumbnail_pixel_count / frame.size) ** 0.5 * 0.8, 0.1)
        return cls(*ImagePyramid(frame).get_level(min_scale))

    def compute_window(self, box: Box, margin: float = 0) -> Window:
        """Return the slices of `pixels` that cover `box` plus `margin`, both in frame pixels."""
        x, y, width, height = box
        edges = (y - margin, y + height + margin, x - margin, x + width + margin)
        top, bottom, left, right = (max(int(edge * self.scale), 0) for edge in edges)
        return np.s_[top : bottom + 1, left : right + 1]


def is_frame_unchanged(previous: Thumbnail, current: Thumbnail) -> bool:
    """Return True if no pixel differs by more than sensor noise explains."""
    if previous.pixels.shape != current.pixels.shape:
        return False
    difference = cv2.absdiff(previous.pixels, current.pixels)
    noise = MOTION.noise_factor * cv2.mean(difference)[0]
    tolerance = min(max(noise, MOTION.min_change), MOTION.max_noise)
    return bool(cv2.norm(difference, cv2.NORM_INF) <= tolerance)


def detect_motion(
    previous: Thumbnail,
    current: Thumbnail,
    digit_boxes: list[Box],
    digit_height: int = 0,
    text_displacement: float = 0,
) -> bool:
    """Return True if pixels near `digit_boxes` changed, after compensating for page translation.

    `digit_height` and `text_displacement` are in frame pixels. Without `digit_boxes`, the whole
    frame is compared.
    """
    if previous.pixels.shape != current.pixels.shape:
        return False  # unrelated images from a directory
    old, new = _compensate_lighting(previous, current)
    radius = text_displacement + 1 / current.scale
    translations = [
        _estimate_translation(
            old, new, current.compute_window(box), current.compute_window(box, radius)
        )
        for box in digit_boxes[:: len(digit_boxes) // MOTION.tracked_digit_count + 1]
    ]
    # The median, because a moving pen may be read as a digit.
    translations.sort(key=lambda translation: math.hypot(*translation))
    x, y = translations[(len(translations) - 1) // 2] if translations else (0, 0)
    translation = np.array([[1, 0, x], [0, 1, y]], float)
    translated = cv2.warpAffine(old, translation, old.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    # A hand-held sheet moves while its background does not, so either may explain a pixel.
    # A moving sheet also rotates slightly, which needs a larger neighborhood.
    mask = _find_changed_pixels(old, new, 3)
    mask &= _find_changed_pixels(translated, new, 5 if x or y else 3)
    if digit_boxes:
        text_box = Box.compute_union(digit_boxes)
        mask = mask[current.compute_window(text_box, MOTION.motion_margin * digit_height)]
    return bool(mask.sum() > max(MOTION.min_motion_fraction * mask.size, 3))


def detect_occlusion(previous: Thumbnail, current: Thumbnail, digit_boxes: list[Box]) -> bool:
    """Return True if something, such as a hand, replaced the paper in any of `digit_boxes`."""
    if previous.pixels.shape != current.pixels.shape or not digit_boxes:
        return False
    old, new = _compensate_lighting(previous, current)
    windows = [current.compute_window(box, box.height / 6) for box in digit_boxes]
    # Most of a digit's box is paper, whatever the digit.
    return any(
        (np.abs(new[window] - old[window]) > MOTION.occlusion_level).mean() > 0.5
        or abs(np.median(new[window]) - np.median(old[window])) > MOTION.occlusion_level
        for window in windows
        if new[window].size
    )


def _compensate_lighting(previous: Thumbnail, current: Thumbnail) -> tuple[Array, Array]:
    """Return both in log brightness, less each row's median change: exposure and lamp banding."""
    old, new = cv2.LUT(previous.pixels, _LOG_BRIGHTNESS), cv2.LUT(current.pixels, _LOG_BRIGHTNESS)
    change = np.sort((new - old)[:, ::3], axis=1)
    return old, new - change[:, change.shape[1] // 2, None]


def _estimate_translation(old: Array, new: Array, inner: Window, outer: Window) -> tuple[int, int]:
    """Locate `old[inner]` in `new[outer]`. Digit boxes cannot give this: a pen distorts them."""
    if not old[inner].size:
        return 0, 0
    x, y = cv2.minMaxLoc(cv2.matchTemplate(new[outer], old[inner], cv2.TM_SQDIFF))[2]
    return x + outer[1].start - inner[1].start, y + outer[0].start - inner[0].start


def _find_changed_pixels(old: Array, new: Array, neighborhood_size: int) -> Array:
    """Return where `new` lies outside the range of `old` in the surrounding square."""
    kernel = np.ones((neighborhood_size, neighborhood_size), np.uint8)
    brighter, darker = new - cv2.dilate(old, kernel), cv2.erode(old, kernel) - new
    mask: Array = np.maximum(brighter, darker) > MOTION.motion_level
    return mask
