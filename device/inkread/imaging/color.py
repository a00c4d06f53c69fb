"""Grayscale conversion of ink that differs from its paper in hue but not in luminance."""

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray

SAMPLE_SIZE = (96, 72)  # the image is judged from a grid of this many pixels
# Two pixels form a hue edge if |dCr| + |dCb| - 3 |dY| is at least MIN_EDGE_CONTRAST.
MIN_EDGE_CONTRAST = 24
MIN_HUE_EDGE_COUNT = 4
MIN_HUE_EDGE_RATIO = 0.15  # hue edges per luminance edge
MIN_VARIANCE_RATIO = 8.0  # along the hue axis against across it; color noise has no one axis
MAX_STROKE_WIDTH = 15  # pixels at SAMPLE_SIZE
NOISE_FLOOR = 8  # chroma levels

_HUE_EDGE_WEIGHTS = np.array([[-3, 1, 1]], np.float32)
_BGR_TO_CHROMA = np.array([[-0.081, -0.419, 0.5], [0.5, -0.331, -0.169]])  # Cr and Cb


def find_hue_axis(bgr_sample: ImageArray) -> Array | None:
    """Return the unit (Cr, Cb) vector from such ink to its paper, or None if there is no such ink.

    `bgr_sample` is the image resized to SAMPLE_SIZE by nearest-neighbor sampling.
    """
    sample = cv2.cvtColor(bgr_sample, cv2.COLOR_BGR2YCrCb)
    left, right = sample[:, :-2], sample[:, 2:]
    differences = cv2.absdiff(left, right)
    is_hue_edge = cv2.transform(differences, _HUE_EDGE_WEIGHTS) >= MIN_EDGE_CONTRAST
    hue_edge_count = np.count_nonzero(is_hue_edge)
    if hue_edge_count < MIN_HUE_EDGE_COUNT:
        return None
    luminance_edge_count = np.count_nonzero(differences[..., 0] >= MIN_EDGE_CONTRAST)
    if hue_edge_count < MIN_HUE_EDGE_RATIO * luminance_edge_count:
        return None
    steps = left[is_hue_edge][:, 1:].astype(np.float32) - right[is_hue_edge][:, 1:]
    (minor_variance, major_variance), axes = np.linalg.eigh(steps.T @ steps)
    if major_variance < MIN_VARIANCE_RATIO * minor_variance:
        return None
    axis: Array = axes[:, 1]
    # Ink is the minority of its neighborhood, so the skewness gives its direction along the axis.
    chroma = sample[..., 1:].astype(np.float32) @ axis
    skewness = np.sum((chroma - cv2.blur(chroma, (15, 15))) ** 3)
    return -axis if skewness > 0 else axis


def darken_hue_strokes(bgr_image: ImageArray, hue_axis: Array) -> ImageArray:
    """Return the luminance of `bgr_image`, less the depth of its strokes along `hue_axis`.

    Other pixels, including those of large colored areas, keep their luminance.
    """
    chroma = cv2.transform(bgr_image, np.array([[*(hue_axis @ _BGR_TO_CHROMA), 128]], np.float32))
    kernel = np.ones((MAX_STROKE_WIDTH, MAX_STROKE_WIDTH), np.uint8)
    paper = cv2.resize(chroma, SAMPLE_SIZE, interpolation=cv2.INTER_AREA)
    # The erosion keeps the interpolated estimate from overshooting at the edge of a sheet.
    paper = cv2.erode(cv2.morphologyEx(paper, cv2.MORPH_CLOSE, kernel), None)
    depth = cv2.subtract(cv2.resize(cv2.subtract(paper, NOISE_FLOOR), chroma.shape[::-1]), chroma)
    gray_image: ImageArray = cv2.subtract(cv2.cvtColor(bgr_image, cv2.COLOR_BGR2GRAY), depth)
    return gray_image
