"""Fit a smooth mapping under which given polylines are horizontal or vertical.

One model covers rotation, perspective, curl and folds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.tables.config import RULES

MAX_KNOT_COUNT = 13  # along each axis
MAX_EQUATION_COUNT = 2500
MESH_SPACING = 8  # rectified pixels between the nodes of a Mesh
BAND_HEIGHT = 256  # output rows that are resampled at once, which limits the memory in use


def sample_bilinear(values: Array, points: Array) -> Array:
    """Interpolate `values[y, x]` at (..., 2) `points`, extrapolating linearly outside."""
    corners = np.clip(np.floor(points), 0, np.array(values.shape[1::-1]) - 2).astype(np.intp)
    x, y = corners[..., 0], corners[..., 1]
    fractions = points - corners
    dx, dy = fractions[..., :1], fractions[..., 1:]
    top = values[y, x] * (1 - dx) + values[y, x + 1] * dx
    bottom = values[y + 1, x] * (1 - dx) + values[y + 1, x + 1] * dx
    result: Array = top * (1 - dy) + bottom * dy
    return result


def make_lattice(xs: Array, ys: Array) -> Array:
    """Return the (len(ys), len(xs), 2) array of all points (x, y)."""
    return np.stack(np.meshgrid(xs, ys), axis=-1)


@dataclass(frozen=True)
class Mesh:
    """Maps rectified coordinates to image coordinates."""

    nodes: Array  # nodes[j, i] is the image point of (i, j) * MESH_SPACING

    @property
    def size(self) -> tuple[int, int]:
        return (self.nodes.shape[1] - 1) * MESH_SPACING, (self.nodes.shape[0] - 1) * MESH_SPACING

    def map_points(self, points: Array) -> Array:
        return sample_bilinear(self.nodes, points / MESH_SPACING)

    def rectify_image(self, image: ImageArray) -> ImageArray:
        width, height = self.size
        nodes = self.nodes.astype(np.float32)
        rectified = np.empty((height, width), np.uint8)
        for top in range(0, height, BAND_HEIGHT):
            band = rectified[top : top + BAND_HEIGHT]
            to_nodes = np.array([[1, 0, 0], [0, 1, top]]) / MESH_SPACING
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            points = cv2.warpAffine(nodes, to_nodes, band.shape[::-1], flags=flags)
            band[:] = cv2.remap(
                image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
        return rectified


def _fit_level_offsets(polylines: Sequence[Array], shape: tuple[int, int], spacing: Array) -> Array:
    """Return d at each knot, such that y + d(x, y) is constant along each of `polylines`.

    The points are in units of `spacing`, from the first knot; d is in pixels.
    """
    knot_count = shape[0] * shape[1]
    basis = np.eye(knot_count).reshape(*shape, knot_count)
    pairs = [
        (line[:-stride:2], line[stride::2], np.full(len(line[stride::2]), min(len(line), 30) / 30))
        for line in polylines
        for stride in {min(4, len(line) - 1), len(line) // 2}
        if stride
    ]
    penalties = [
        0.25 * np.diff(basis, 2, axis=1),  # curvature of the lines
        1.5 * np.diff(np.diff(basis, 2, axis=0), axis=1),  # change of their convergence
        0.02 * np.diff(np.diff(basis, axis=0), axis=1),  # convergence, where no line constrains it
        0.002 * np.diff(basis, axis=1),  # slope, likewise
        10 * basis.mean(axis=1),  # the lines keep their mean position
    ]
    penalty = np.concatenate([part.reshape(-1, knot_count) for part in penalties])
    if not pairs:
        return np.zeros(shape)
    stride = sum(len(pair[0]) for pair in pairs) // MAX_EQUATION_COUNT + 1
    starts, ends, length_weights = (
        np.concatenate(part)[::stride] for part in zip(*pairs, strict=True)
    )
    equations = sample_bilinear(basis, ends) - sample_bilinear(basis, starts)
    targets = (starts[:, 1] - ends[:, 1]) * spacing[1]
    regularizer = penalty.T @ penalty
    weights = length_weights * stride
    # Iteratively reweighted least squares, from stiff to flexible, rejects lines of other objects.
    for tolerance, stiffness in ((8, 1000), (4, 100), (2, 10), (1.5, 2), (1.5, 1)):
        weighted = equations.T * weights
        offsets = np.linalg.solve(
            weighted @ equations + stiffness * regularizer, weighted @ targets
        )
        residuals = (equations @ offsets - targets) / tolerance
        weights = length_weights * stride / (1 + residuals**2)
    return offsets.reshape(shape)


def fit_mesh(
    horizontal: Sequence[Array], vertical: Sequence[Array], bounds: tuple[Array, Array]
) -> Mesh:
    """Return the Mesh that straightens the polylines, over the area between two corner points."""
    start, end = bounds
    knot_counts = np.clip((end - start) // RULES.knot_spacing + 2, 3, MAX_KNOT_COUNT).astype(int)
    spacing = (end - start) / (knot_counts - 1)
    column_count, row_count = knot_counts
    y_offsets = _fit_level_offsets(
        [(line - start) / spacing for line in horizontal], (row_count, column_count), spacing
    )
    x_offsets = _fit_level_offsets(
        [((line - start) / spacing)[:, ::-1] for line in vertical],
        (column_count, row_count),
        spacing[::-1],
    ).T
    offsets = np.stack([x_offsets, y_offsets], axis=-1)

    # Invert point + offsets(point) by damped fixed-point iteration on a coarse lattice.
    node_counts = ((end - start) // MESH_SPACING + 2).astype(int)
    coarse_spacing = 3
    xs, ys = (np.arange(count // coarse_spacing + 2) * coarse_spacing for count in node_counts)
    targets = start + make_lattice(xs, ys) * MESH_SPACING
    points = targets
    for _ in range(12):
        knot_points = np.clip((points - start) / spacing, -2, knot_counts + 1)
        points = 0.2 * points + 0.8 * (targets - sample_bilinear(offsets, knot_points))
    lattice = make_lattice(*(np.arange(count) / coarse_spacing for count in node_counts))
    return Mesh(sample_bilinear(points, lattice))
