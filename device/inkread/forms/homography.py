"""3x3 homographies between pixel coordinates, where a pixel's center is an integer."""

from collections.abc import Sequence

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.geometry import Box
from inkread.imaging.resize import ImagePyramid

RIDGE = 1e-9 * np.eye(8)  # keeps the equations of collinear points solvable
MIN_SAMPLING_RATIO = 0.75  # source pixels for each output pixel, below which detail is lost


def make_scaling(scale: float, x: float = 0, y: float = 0) -> Array:
    """Return the homography of cropping an image at (x, y) and then resizing it by `scale`."""
    offset = (scale - 1) / 2
    return np.array([[scale, 0, offset - x * scale], [0, scale, offset - y * scale], [0, 0, 1]])


def transform_points(points: Array, homography: Array) -> Array:
    if not len(points):
        return points
    transformed: Array = cv2.perspectiveTransform(np.asarray(points, float)[None], homography)[0]
    return transformed


def fit_homography(
    source: Array, target: Array, initial_errors: Array, tolerances: Sequence[float]
) -> tuple[Array, Array]:
    """Return the homography from `source` to `target` points, and each point's error.

    Iteratively reweighted least squares with Tukey's weights, one iteration for each tolerance.
    It needs a start whose errors are `initial_errors`, and takes a fraction of the time of
    cv2.findHomography. Errors and tolerances are in the units of `target`.
    """
    normalization = make_scaling(1 / max(float(np.abs(target).max()), 1))
    points = np.ones((len(source), 3))
    points[:, :2] = transform_points(source, normalization)
    targets = transform_points(target, normalization)
    equations = np.zeros((2, len(source), 8))
    equations[0, :, :3] = equations[1, :, 3:6] = points
    equations[:, :, 6:] = -targets.T[:, :, None] * points[:, :2]
    errors, homography = initial_errors, np.eye(3)
    for tolerance in tolerances:
        weights = np.maximum(1 - (errors / tolerance) ** 2, 0) ** 2
        weighted = (equations * weights[:, None]).reshape(-1, 8).T
        gram = weighted @ equations.reshape(-1, 8) + RIDGE
        homography.flat[:8] = np.linalg.solve(gram, weighted @ targets.T.ravel())
        errors = np.hypot(*(transform_points(points[:, :2], homography) - targets).T)
        errors /= normalization[0, 0]
    return np.linalg.inv(normalization) @ homography @ normalization, errors


def get_corners(box: Box) -> Array:
    """Return the outer corners of `box`, clockwise from its top left."""
    x, y, width, height = box
    corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
    edges: Array = np.array(corners) - 0.5
    return edges


def transform_box(box: Box, homography: Array) -> Box:
    """Return the bounding box of the transformed `box`."""
    corners = np.rint(transform_points(get_corners(box), homography) + 0.5)
    (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
    return Box(int(left), int(top), max(int(right - left), 1), max(int(bottom - top), 1))


def compute_scale(box: Box, homography: Array) -> float:
    """Return the mean factor by which `homography` scales lengths inside `box`."""
    corners = transform_points(get_corners(box), homography).astype(np.float32)
    return float(np.sqrt(cv2.contourArea(corners) / (box.width * box.height)))


def is_plausible(box: Box, homography: Array, max_stretch: float) -> bool:
    """Return True if `homography` neither mirrors nor folds `box`, nor stretches it too much."""
    corners = transform_points(get_corners(box), homography)
    sides = corners[[1, 2, 3, 0]] - corners
    next_sides = sides[[1, 2, 3, 0]]
    turns = sides[:, 0] * next_sides[:, 1] - sides[:, 1] * next_sides[:, 0]
    scales = np.hypot(*sides.T) / [box.width, box.height, box.width, box.height]
    return bool(np.all(turns > 0) and scales.max() < max_stretch * scales.min())


def warp_image(pyramid: ImagePyramid, output_to_image: Array, size: tuple[int, int]) -> ImageArray:
    """Sample an image of `size` from the pyramid level that has about its resolution."""
    scale = compute_scale(Box(0, 0, *size), output_to_image)
    level, level_scale = pyramid.get_level(MIN_SAMPLING_RATIO / max(scale, 1e-3))
    warped: ImageArray = cv2.warpPerspective(
        level,
        make_scaling(level_scale) @ output_to_image,
        size,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return warped
