"""The input of a strip model: a text region, deskewed, of fixed height, light on black."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.config import RECOGNITION
from inkread.geometry import Box, RotatedBox
from inkread.imaging.resize import ImagePyramid

CROP_HEIGHT = 32
TEXT_FRACTION = 0.75  # of a crop's height, filled by its region
MIN_CONTRAST = 8  # gray levels; fainter ink is not amplified further


class LineCrop(NamedTuple):
    """A crop's point (u, v) is the image's point (x + cos u - sin v, y + sin u + cos v)."""

    pixels: ImageArray
    x: float
    y: float
    cos: float  # both multiplied by the image pixels for each crop pixel
    sin: float

    def map_box_to_image(self, left: float, top: float, right: float, bottom: float) -> Box:
        _, x, y, cos, sin = self
        u, v, crop_width, crop_height = (
            (left + right) / 2,
            (top + bottom) / 2,
            right - left,
            bottom - top,
        )
        width = abs(cos) * crop_width + abs(sin) * crop_height
        height = abs(cos) * crop_height + abs(sin) * crop_width
        x, y = x + cos * u - sin * v - width / 2, y + sin * u + cos * v - height / 2
        return Box(round(x), round(y), max(round(width), 1), max(round(height), 1))


def crop_text_line(
    pyramid: ImagePyramid, region: RotatedBox, height: int = CROP_HEIGHT, zoom: float = 1.0
) -> LineCrop:
    """`zoom` stretches the pixels vertically, and is not part of the crop's coordinates."""
    step = region.height / (TEXT_FRACTION * height)
    cos, sin = math.cos(region.angle), math.sin(region.angle)
    # A margin ends at the image's edge. Format-1 models were trained with it ending there too.
    half_length, margin = region.length / 2, RECOGNITION.side_margin * region.height
    before, after = (
        half_length + min(margin, max(distance / max(abs(cos), 1e-6) - half_length, 0) + 2 * step)
        for distance in (region.x, pyramid.width - region.x)
    )
    x = region.x - cos * before + sin * step * height / 2
    y = region.y - sin * before - cos * step * height / 2
    cos, sin = cos * step, sin * step

    level, scale = pyramid.get_level(1 / step)
    # The halves convert from pixel corners, which boxes use, to pixel centers, which OpenCV uses.
    top = (height - (height - 1) / zoom) / 2
    warp = np.array(
        [
            [cos * scale, -sin * scale / zoom, (x + cos / 2 - sin * top) * scale - 0.5],
            [sin * scale, cos * scale / zoom, (y + sin / 2 + cos * top) * scale - 0.5],
        ]
    )
    gray_image = cv2.warpAffine(
        level,
        warp,
        (math.ceil((before + after) / step), height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=0 if region.is_light_on_dark else 255,
    )
    return LineCrop(extract_ink(gray_image, region.is_light_on_dark), x, y, cos, sin)


def extract_ink(gray_image: ImageArray, is_light_on_dark: bool) -> ImageArray:
    """Remove the paper and its shading with a top-hat filter, and stretch the contrast."""
    height = gray_image.shape[0]
    kernel = _get_top_hat_kernel(height)
    if is_light_on_dark:
        ink = cv2.morphologyEx(gray_image, cv2.MORPH_TOPHAT, kernel)
    else:
        paper = cv2.morphologyEx(gray_image, cv2.MORPH_CLOSE, kernel)
        ink = cv2.divide(cv2.subtract(paper, gray_image), cv2.max(paper, 16), scale=255)
    peak = cv2.minMaxLoc(ink[height // 5 : -height // 5])[1]
    stretched: ImageArray = cv2.convertScaleAbs(ink, alpha=255 / max(peak, MIN_CONTRAST))
    return stretched


def pad_to_width_bucket(pixels: ImageArray, min_multiple: int = 32) -> ImageArray:
    """Pad a crop to one of few widths, because each width needs its own interpreter."""
    width = pixels.shape[1]
    multiple = max(min_multiple, 1 << max(width.bit_length() - 4, 0))
    padded: ImageArray = cv2.copyMakeBorder(pixels, 0, 0, 0, -width % multiple, cv2.BORDER_CONSTANT)
    return padded


@cache
def _get_top_hat_kernel(height: int) -> ImageArray:
    return np.ones((height * 13 // 32 | 1,) * 2, np.uint8)  # wider than any stroke
