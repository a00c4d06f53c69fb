"""The target maps of an ink model, stored as bytes at the model's output resolution."""

import math
from collections.abc import Iterator

import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.charset import DIGITS, UNREADABLE
from inkread.detection import channels
from inkread_train.synth.scene.canvas import SceneLine

# A target has the channels of `inkread.detection.channels`, with two differences. TEXT holds 0 for
# background, 1 for dark text and 2 for light text. POLARITY is replaced by a loss weight, which is
# 0 where the geometry is undefined.
WEIGHT = channels.POLARITY
WEIGHT_SCALE = 64  # the byte for a weight of 1
GEOMETRY_SCALE, GEOMETRY_ZERO = 36, 128  # a geometry value v is stored as 128 + 36 v


def render_targets(
    lines: list[SceneLine], shape: tuple[int, ...], scale: float, kernel_fraction: float
) -> ImageArray:
    """Return the targets for a detector input of `shape`, which shows the scene at `scale`."""
    rows, columns = (-(-side // channels.OUTPUT_STRIDE) for side in shape)
    targets = np.zeros((rows, columns, len(channels.INK_CLASSES)), np.uint8)
    for line in lines:
        corners = line.corners @ line.rotation * (scale / channels.OUTPUT_STRIDE)
        boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
        is_digit = np.array([token.label in DIGITS + UNREADABLE for token in line.tokens])
        is_word = np.array([token.text.isalpha() and token.text.isascii() for token in line.tokens])
        for run in _split_at_gaps(boxes, line.height * scale / channels.OUTPUT_STRIDE):
            if (is_digit[run] | is_word[run]).any():
                weights = np.where(is_digit[run], 1.0, np.where(is_word[run], 0.2, 0.0))
                _draw_run(targets, line, boxes[run], weights, kernel_fraction)
    return targets


def _split_at_gaps(boxes: Array, height: float) -> Iterator[Array]:
    starts = np.flatnonzero(boxes[1:, 0] - boxes[:-1, 2] > channels.MAX_GAP * height) + 1
    yield from np.split(np.arange(len(boxes)), starts)


def _draw_run(
    targets: ImageArray, line: SceneLine, boxes: Array, weights: Array, kernel_fraction: float
) -> None:
    """`boxes` are in line coordinates. `weights` say how far each defines the line's edges."""
    centers = (boxes[:, 0] + boxes[:, 2]) / 2
    mean_height = float((boxes[:, 3] - boxes[:, 1]) @ weights / weights.sum())
    # The line's top and bottom follow its digits, smoothed over about one height.
    smoothing = weights * (np.exp(-(((centers[:, None] - centers) / mean_height) ** 2)) + 1e-3)
    tops, bottoms = (smoothing @ boxes[:, 1::2] / smoothing.sum(axis=1, keepdims=True)).T
    left, right = float(boxes[:, 0].min()), float(boxes[:, 2].max())
    padding = max(mean_height / 3 - (right - left), 1.5 - (right - left), 0) / 2
    left, right = left - padding, right + padding

    outline = np.array([(u, v) for u in (left, right) for v in (tops.min(), bottoms.max())])
    outline = outline @ line.rotation.T
    start = np.maximum(outline.min(axis=0) - 1, 0).astype(int)
    end = np.minimum(outline.max(axis=0) + 2, targets.shape[1::-1]).astype(int)
    if (end <= start).any():
        return
    x, y = np.arange(start[0], end[0]) + 0.5, np.arange(start[1], end[1])[:, None] + 0.5
    cos, sin = math.cos(line.angle), math.sin(line.angle)
    along, across = cos * x + sin * y, cos * y - sin * x
    order = centers.argsort()
    top, bottom = (np.interp(along, centers[order], edges[order]) for edges in (tops, bottoms))
    height, offset = np.maximum(bottom - top, 1), (top + bottom) / 2 - across
    half_thickness = np.maximum(height * kernel_fraction / 2, 0.55)
    is_kernel = (np.abs(offset) <= half_thickness) & (along >= left) & (along <= right)
    has_geometry = (
        (np.abs(offset) <= half_thickness + 1) & (along >= left - 1) & (along <= right + 1)
    )

    window = targets[start[1] : end[1], start[0] : end[0]]
    window[is_kernel, channels.TEXT] = 1 + line.is_light_on_dark
    # An isolated small digit matters as much as a long line.
    weight = min(max((50 / max(int(is_kernel.sum()), 1)) ** 0.5, 0.3), 3)
    window[has_geometry, WEIGHT] = weight * WEIGHT_SCALE
    # The decoder takes the angle modulo a half turn, which can reverse the normal.
    normal_sign = math.copysign(1, cos)
    geometry = {
        channels.LOG_HEIGHT: np.log2(height * channels.OUTPUT_STRIDE / channels.REFERENCE_HEIGHT),
        channels.CENTER_OFFSET: 4 * normal_sign * offset / height,
        channels.ANGLE_COS: np.full_like(height, math.cos(2 * line.angle)),
        channels.ANGLE_SIN: np.full_like(height, math.sin(2 * line.angle)),
    }
    for channel, values in geometry.items():
        encoded = np.rint(GEOMETRY_ZERO + GEOMETRY_SCALE * values[has_geometry])
        window[has_geometry, channel] = encoded.clip(0, 255)
    distances = np.abs(along[..., None] - centers[weights == 1]).min(axis=2, initial=np.inf)
    is_center = is_kernel & (distances <= np.maximum(0.13 * height, 0.6))
    window[is_center, channels.DIGIT_CENTER] = 1
