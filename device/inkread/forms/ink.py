"""Lighting-independent ink images, and the sheet and printed rules of a template."""

import math

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.forms.config import ALIGNMENT

MIN_INK_LEVEL = 24  # of 255: darker than the paper by about a tenth
MAX_PAPER_GRADIENT = 0.06  # relative brightness change across 3 pixels
MIN_PAPER_BRIGHTNESS_RATIO = 0.9  # between two parts of one sheet
CORNER_TOLERANCE = 0.02  # of a sheet's perimeter
RULE_ANGLES = range(0, 180, 3)  # degrees
MIN_RULE_EVENNESS = 0.6  # a line's lightest point, relative to the darkest ink near it
MIN_RULE_PROMINENCE = 1.6  # the same, relative to the mean ink near it


def estimate_background(gray_image: ImageArray) -> ImageArray:
    kernel = np.ones((ALIGNMENT.max_stroke_width,) * 2, np.uint8)
    background: ImageArray = cv2.morphologyEx(gray_image, cv2.MORPH_CLOSE, kernel)
    return background


def compute_ink_image(gray_image: ImageArray) -> ImageArray:
    """Return each pixel's darkness relative to the paper around it: 0 is paper, 255 is black."""
    background = estimate_background(gray_image)
    ink_image: ImageArray = cv2.divide(cv2.subtract(background, gray_image), background, scale=255)
    return ink_image


def find_sheet_outline(gray_image: ImageArray) -> Array:
    """Return the convex outline of the sheet, so that a desk around it is never aligned to.

    The sheet is the smooth area with the most ink and brightness, together with the equally
    bright areas that have ink. For a scan this is the whole image.
    """
    background = cv2.blur(estimate_background(gray_image), (3, 3))
    gradient = cv2.morphologyEx(background, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    is_smooth = gradient <= MAX_PAPER_GRADIENT * background
    _, labels = cv2.connectedComponents(is_smooth.astype(np.uint8), connectivity=4)
    has_ink = (compute_ink_image(gray_image) > 2 * MIN_INK_LEVEL) & is_smooth
    ink_counts = np.bincount(labels.ravel(), has_ink.ravel())
    pixel_counts = np.maximum(np.bincount(labels.ravel()), 1)
    brightness = np.bincount(labels.ravel(), background.ravel()) / pixel_counts
    best_label = np.argmax(np.sqrt(ink_counts) * brightness**2)
    is_sheet = brightness >= MIN_PAPER_BRIGHTNESS_RATIO * brightness[best_label]
    is_sheet &= ink_counts >= ink_counts[best_label] / 10
    outline: Array = cv2.convexHull(cv2.findNonZero(is_sheet[labels].astype(np.uint8)))
    return outline.reshape(-1, 2)


def find_sheet_corners(outline: Array) -> Array | None:
    """Return the four corners of `outline`, clockwise, or None if it is not a quadrilateral."""
    outline = outline.astype(np.float32)
    tolerance = CORNER_TOLERANCE * cv2.arcLength(outline, closed=True)
    corners: Array = cv2.approxPolyDP(outline, tolerance, closed=True).reshape(-1, 2)
    if len(corners) != 4:
        return None
    return corners if cv2.contourArea(corners, oriented=True) > 0 else corners[::-1].copy()


def find_rule_points(ink_image: ImageArray) -> Array:
    """Return the (x, y) of the pixels on long, thin, straight lines, at any angle."""
    length = ALIGNMENT.min_rule_length | 1
    ink_image = cv2.GaussianBlur(ink_image, (3, 3), 0)
    lines = np.zeros_like(ink_image)
    for angle in map(math.radians, RULE_ANGLES):
        center = length // 2
        x, y = round(center * math.cos(angle)), round(center * math.sin(angle))
        kernel = np.zeros((length, length), np.uint8)
        cv2.line(kernel, (center - x, center - y), (center + x, center + y), 1)
        lines = cv2.max(lines, cv2.morphologyEx(ink_image, cv2.MORPH_OPEN, kernel, borderValue=0))
    # Small print blurs into a line too, but an uneven and thick one.
    is_even = lines >= MIN_RULE_EVENNESS * cv2.dilate(ink_image, np.ones((5, 5), np.uint8))
    is_thin = lines >= MIN_RULE_PROMINENCE * cv2.blur(ink_image, (9, 9)).astype(np.float32)
    points: Array = np.argwhere((lines > MIN_INK_LEVEL) & is_even & is_thin)
    return points[:, ::-1].astype(np.float32)
