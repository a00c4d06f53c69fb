"""Image -> evidence of horizontal rules. Vertical rules use the transposed image.

The evidence has one column for each STRIP_WIDTH pixels of the image, and all of its rows.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.tables.config import RULES

STRIP_WIDTH = 4
# Added to the background level, so that sensor noise in dark areas has a low relative contrast.
BACKGROUND_OFFSET = 24


def make_kernel(width: int, height: int) -> ImageArray:
    return np.ones((height, width), np.uint8)


def estimate_background(gray_image: ImageArray, kernel_size: int) -> ImageArray:
    """Return `gray_image` without the dark details that are narrower than `kernel_size`."""
    background: ImageArray = cv2.morphologyEx(
        gray_image, cv2.MORPH_CLOSE, make_kernel(kernel_size, kernel_size)
    )
    return background


def compute_contrast(difference: ImageArray, background: ImageArray) -> ImageArray:
    """Return `difference` relative to `background`, from 0 to 255."""
    scale = 255 / (255 + BACKGROUND_OFFSET)
    divisor = cv2.convertScaleAbs(background, alpha=scale, beta=BACKGROUND_OFFSET * scale)
    contrast: ImageArray = cv2.divide(difference, divisor, scale=255 * scale)
    return contrast


def shift_rows(image: ImageArray, offset: int) -> tuple[ImageArray, ImageArray]:
    """Return the pixels `offset` rows above and below each pixel."""
    padded = cv2.copyMakeBorder(image, offset, offset, 0, 0, cv2.BORDER_REPLICATE)
    return padded[: -2 * offset], padded[2 * offset :]


class RidgeMap:
    """The darkness of an image, reduced to strips."""

    def __init__(self, gray_image: ImageArray) -> None:
        smoothed = cv2.blur(gray_image, (3, 1))
        background = estimate_background(smoothed, RULES.background_kernel_size)
        step_edges = cv2.absdiff(*shift_rows(background, 2))
        difference = cv2.max(
            cv2.subtract(background, smoothed),
            cv2.convertScaleAbs(step_edges, alpha=RULES.step_edge_weight),
        )
        darkness = compute_contrast(difference, background)
        self.background = background[:, STRIP_WIDTH // 2 :: STRIP_WIDTH]
        kernel, columns = make_kernel(STRIP_WIDTH, 1), np.s_[:, STRIP_WIDTH // 2 :: STRIP_WIDTH]
        self.min_darkness = minimum = np.ascontiguousarray(cv2.erode(darkness, kernel)[columns])
        self.mean_darkness = mean = np.ascontiguousarray(
            cv2.blur(darkness, (STRIP_WIDTH, 1))[columns]
        )

        # A dot of a dotted rule has background above and below it, unlike a part of a character.
        side_maximum = cv2.max(
            *shift_rows(cv2.dilate(mean, make_kernel(3, 3)), RULES.side_offset + 1)
        )
        dots = cv2.addWeighted(mean, 1, side_maximum, -RULES.dot_clutter_ratio, 0)
        gap_kernel = make_kernel(RULES.max_dot_gap // STRIP_WIDTH | 1, 1)
        dotted = cv2.morphologyEx(cv2.dilate(dots, make_kernel(1, 3)), cv2.MORPH_CLOSE, gap_kernel)
        self._line = cv2.max(cv2.dilate(minimum, make_kernel(1, 2)), dotted)
        # A rule has background on at least one side, unlike a streak in a texture, and is about
        # equally dark along its length, unlike a line of text.
        self.side_darkness = sides = cv2.min(
            *shift_rows(cv2.blur(mean, (7, 5)), RULES.side_offset + 2)
        )
        self._side_level = cv2.convertScaleAbs(sides, alpha=RULES.line_clutter_ratio)
        self._uniformity_level = cv2.convertScaleAbs(
            cv2.dilate(cv2.blur(mean, (7, 1)), make_kernel(1, 5)), alpha=RULES.min_uniformity
        )

    def measure_clutter(self) -> ImageArray:
        """Return the darkness of the writing just above or below each point."""
        writing = cv2.morphologyEx(self.mean_darkness, cv2.MORPH_TOPHAT, make_kernel(9, 1))
        crossing_rules = cv2.morphologyEx(writing, cv2.MORPH_OPEN, make_kernel(1, 61))
        writing = cv2.addWeighted(
            writing, 1, cv2.dilate(crossing_rules, make_kernel(3, 1)), -1.3, 0
        )
        widened = cv2.dilate(writing, make_kernel(1, 5))
        clutter: ImageArray = cv2.max(*shift_rows(widened, RULES.side_offset + 3))
        return clutter

    def match_lines(
        self, slopes: Sequence[float], strip_count: int, operation: int
    ) -> tuple[ImageArray, Array]:
        """Return the darkness and the slope of the best line of `strip_count` strips at each point.

        `operation` is cv2.MORPH_ERODE for lines centered on the point, or cv2.MORPH_OPEN for
        lines that contain it.
        """
        best = np.zeros_like(self._line)
        best_indices = np.zeros_like(best)
        for index, slope in enumerate(slopes):
            response = cv2.morphologyEx(self._line, operation, make_line_kernel(slope, strip_count))
            is_better = cv2.compare(response, best, cv2.CMP_GT)
            best_indices = cv2.max(best_indices, cv2.min(is_better, index))
            best = cv2.max(best, response)
        best[best < self._uniformity_level] = 0
        return cv2.subtract(best, self._side_level), np.array(slopes, np.float32)[best_indices]


@cache
def make_line_kernel(slope: float, strip_count: int) -> ImageArray:
    columns = np.arange(strip_count)
    rows = np.rint((columns - strip_count // 2) * STRIP_WIDTH * slope).astype(int)
    kernel = np.zeros((np.ptp(rows) + 1, strip_count), np.uint8)
    kernel[rows - rows.min(), columns] = 1
    return kernel
