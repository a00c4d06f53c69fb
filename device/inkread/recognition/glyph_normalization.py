"""Normalizing a single character to MNIST's format, the input of every glyph model."""

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray

GLYPH_SIZE = 28
FIT_SIZE = 20  # MNIST fits each digit in 20 pixels and puts its center of mass at (14, 14)
MIN_STROKE_WIDTH = 1.9  # pixels at FIT_SIZE; MNIST has few thinner strokes
MAX_DATASET_SIDE = 64  # pixels; a larger image is treated as a photo, which may have shading


def normalize_glyph_batch(images: ImageArray) -> ImageArray:
    """Return a batch of single digits, of any size and polarity, as light-on-dark 28x28 glyphs."""
    if min(images.shape[1:]) > MAX_DATASET_SIDE:
        images = np.stack([_remove_shading(image) for image in images])
    background = np.median(_get_border_pixels(images), axis=1)
    is_dark_on_light = background - images.min(axis=(1, 2)) > images.max(axis=(1, 2)) - background
    images = np.where(is_dark_on_light[:, None, None], ~images, images)
    background = np.where(is_dark_on_light, 255 - background, background)

    # Digits already in MNIST's format pass unchanged: recentering them costs accuracy.
    if images.shape[1:] == (GLYPH_SIZE, GLYPH_SIZE):
        glyphs, is_normalized = images, _is_mnist_format(images) & (background == 0)
    else:
        glyphs = np.empty((len(images), GLYPH_SIZE, GLYPH_SIZE), np.uint8)
        is_normalized = np.zeros(len(images), bool)
    for index in np.flatnonzero(~is_normalized):
        glyphs[index] = normalize_glyph(cv2.subtract(images[index], float(background[index])))
    return glyphs


def normalize_glyph(image: ImageArray) -> ImageArray:
    """Crop, thicken, scale and center one light character on a black background."""
    peak = int(image.max())
    mask = cv2.compare(image, peak * 0.3, cv2.CMP_GT) if image.size > 1 else image
    x, y, width, height = cv2.boundingRect(mask)
    if not width:
        return np.zeros((GLYPH_SIZE, GLYPH_SIZE), np.uint8)
    image = cv2.subtract(image, peak * 0.12)[y : y + height, x : x + width]
    image = _thicken_strokes(image, mask)

    scale = FIT_SIZE / max(image.shape)
    width, height = (max(1, round(side * scale)) for side in image.shape[::-1])
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    resized = cv2.resize(image, (width, height), interpolation=interpolation)
    resized = cv2.convertScaleAbs(resized, alpha=290 / max(int(resized.max()), 1))
    moments = cv2.moments(resized)
    mass = moments["m00"] or 1.0
    left = min(max(round(GLYPH_SIZE / 2 - moments["m10"] / mass), 0), GLYPH_SIZE - width)
    top = min(max(round(GLYPH_SIZE / 2 - moments["m01"] / mass), 0), GLYPH_SIZE - height)
    glyph = np.zeros((GLYPH_SIZE, GLYPH_SIZE), np.uint8)
    glyph[top : top + height, left : left + width] = resized
    return glyph


def _get_border_pixels(images: ImageArray) -> ImageArray:
    edges = [images[..., 0, :], images[..., -1, :], images[..., 0], images[..., -1]]
    return np.concatenate(edges, axis=-1)


def _remove_shading(image: ImageArray) -> ImageArray:
    """Subtract uneven illumination, which would otherwise be thresholded as foreground."""
    low, high = np.percentile(_get_border_pixels(image), [20, 80])
    if high - low <= 0.08 * np.ptp(image):
        return image
    background = cv2.medianBlur(cv2.resize(image, (48, 48), interpolation=cv2.INTER_AREA), 21)
    background = cv2.resize(background, image.shape[::-1])
    corrected: ImageArray = cv2.addWeighted(image, 0.5, background, -0.5, 128)
    return corrected


def _thicken_strokes(image: ImageArray, mask: ImageArray) -> ImageArray:
    """Dilate `image` so that its strokes are at least MIN_STROKE_WIDTH wide after scaling."""
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    perimeter = sum(cv2.arcLength(contour, True) for contour in contours)
    stroke_width = 2 * cv2.countNonZero(mask) / max(perimeter, 1)
    radius = round((MIN_STROKE_WIDTH * max(image.shape) / FIT_SIZE - stroke_width) / 2)
    if radius < 1:
        return image
    padded = cv2.copyMakeBorder(image, radius, radius, radius, radius, cv2.BORDER_CONSTANT)
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
    dilated: ImageArray = cv2.dilate(padded, kernel)
    return dilated


def _is_mnist_format(images: ImageArray) -> Array:
    """Return, for each 28x28 image, whether it has MNIST's contrast, size and centering."""
    is_valid = images.max(axis=(1, 2)) >= 200
    longest_side = np.zeros(len(images), np.int64)
    for axis in (1, 2):
        profile = images.sum(axis=axis, dtype=np.int32)
        center = profile @ np.arange(GLYPH_SIZE) / np.maximum(profile.sum(axis=1), 1)
        is_occupied = profile > 0
        extent = GLYPH_SIZE - is_occupied.argmax(axis=1) - is_occupied[:, ::-1].argmax(axis=1)
        longest_side = np.maximum(longest_side, extent)
        is_valid &= np.abs(center - GLYPH_SIZE / 2) <= 1
    result: Array = is_valid & (longest_side <= FIT_SIZE) & (longest_side >= FIT_SIZE - 5)
    return result
