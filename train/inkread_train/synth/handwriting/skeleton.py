"""Skeletonization of a character image, so that it can be redrawn with any pen."""

from functools import cache

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray

# The eight neighbors as bits, clockwise from the one above.
NEIGHBOR_BITS = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)
SMOOTHING = 3


def trace_skeleton(ink: ImageArray) -> list[Array]:
    """Return polylines along the stroke centers, in the pixels of `ink`."""
    border = 2
    solid = (np.pad(ink, border) > ink.max() * 0.42).view(np.uint8)
    outlines, _ = cv2.findContours(_thin_strokes(solid), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    paths = []
    for outline in outlines:  # the outline of a one-pixel line runs along it and back
        points = outline[:, 0].astype(np.float32) - border + 0.5
        around = np.arange(0, len(points) + 2, 2)[:, None] + np.arange(-SMOOTHING + 1, SMOOTHING)
        paths.append(points[around % len(points)].mean(axis=1))
    return paths


def _thin_strokes(solid: ImageArray) -> ImageArray:
    """Apply Zhang-Suen thinning in place."""
    while True:
        before = cv2.countNonZero(solid)
        for keep in _build_thinning_tables():
            solid &= cv2.LUT(cv2.filter2D(solid, -1, NEIGHBOR_BITS), keep)
        if cv2.countNonZero(solid) == before:
            return solid


@cache
def _build_thinning_tables() -> tuple[ImageArray, ImageArray]:
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    count, rises = bits.sum(axis=1), (np.roll(bits, -1, axis=1) > bits).sum(axis=1)
    # Three neighbors and not two, or diagonal strokes would wear away from their ends.
    edge = (count >= 3) & (count <= 6) & (rises == 1)
    up, right, down, left = bits[:, ::2].T
    first = edge & (up * right * down == 0) & (right * down * left == 0)
    second = edge & (up * right * left == 0) & (up * down * left == 0)
    return (~first).astype(np.uint8), (~second).astype(np.uint8)
