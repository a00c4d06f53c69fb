"""The marks of one cell -> an image of them alone, for the recognizer."""

from typing import NamedTuple

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.geometry import RotatedBox
from inkread.tables.config import CELLS
from inkread.tables.ridges import make_kernel
from inkread.tables.writing import Writing

# Test-time augmentation: the factors of the region's height and of the image's width.
VARIANT_SCALES = ((1.2, 1.0), (1.0, 1.3), (1.2, 1.5))


class CellCrop(NamedTuple):
    pixels: ImageArray  # dark on white
    region: RotatedBox

    def make_variants(self) -> list["CellCrop"]:
        x, _, length, height = self.region[:4]
        return [
            CellCrop(
                cv2.resize(self.pixels, None, fx=stretch, fy=1),
                self.region._replace(x=x * stretch, length=length * stretch, height=height * scale),
            )
            for scale, stretch in VARIANT_SCALES
        ]


def crop_cell(writing: Writing, pieces: Array) -> CellCrop:
    """Return the Pieces of a cell without the rules and the writing of its neighbors."""
    pieces = _remove_circle(writing, pieces)
    heights = pieces[:, 4] - pieces[:, 2]
    is_tall = heights >= 0.6 * heights.max()
    top, bottom = pieces[is_tall, 2].min(), pieces[is_tall, 4].max()
    height, center_y = max(bottom - top, 0.5 * writing.text_height), (top + bottom) / 2
    peaks = np.array(
        [writing.darkness[y0:y1, x0:x1].max() for _, x0, y0, x1, y1 in pieces.tolist()]
    )
    is_on_line = (pieces[:, 4] > center_y - 0.35 * height) & (
        pieces[:, 2] < center_y + 0.8 * height
    )
    pieces = pieces[
        is_tall | (is_on_line & (peaks >= CELLS.min_speck_darkness * peaks[is_tall].max()))
    ]
    left, right = pieces[:, 1].min(), pieces[:, 3].max()

    x, y = max(int(left - 0.15 * height), 0), max(int(center_y - height), 0)
    window = np.s_[y : int(center_y + height) + 1, x : int(right + 0.15 * height) + 1]
    labels = writing.labels[window]
    own = np.zeros(labels.shape, np.uint8)
    for label, x0, y0, x1, y1 in (pieces - (0, x, y, x, y)).tolist():
        area = np.s_[max(y0, 0) : max(y1, 0), x0:x1]
        own[area] |= labels[area] == label
    darkness = np.ascontiguousarray(writing.darkness[window])
    rules = cv2.dilate(np.ascontiguousarray(writing.rule_darkness[window]), make_kernel(3, 3))
    # Ink that is too faint to be a mark stays: it may be a decimal point or a thin stroke.
    cleaned = cv2.addWeighted(darkness, 1, rules, -1.3, 0)
    foreign = ((labels > 0) & (own == 0)).astype(np.uint8)
    cleaned[cv2.dilate(foreign, make_kernel(5, 5)) > 0] = 0
    np.copyto(cleaned, darkness, where=cv2.dilate(own, make_kernel(3, 3)) > 0)
    padding = round(0.8 * height)
    pixels = cv2.copyMakeBorder(
        255 - cleaned, 0, 0, padding, padding, cv2.BORDER_CONSTANT, value=255
    )
    center_x = (left + right) / 2 - x + padding
    region = RotatedBox(float(center_x), float(center_y - y), float(right - left), float(height))
    return CellCrop(pixels, region)


def _remove_circle(writing: Writing, pieces: Array) -> Array:
    """Return `pieces` without a circle or a box that is drawn around the others."""
    sizes = pieces[:, 3:] - pieces[:, 1:3]
    index = int(sizes.prod(axis=1).argmax())
    label, left, top, right, bottom = pieces[index].tolist()
    is_inside = ((pieces[:, 1:3] > (left, top)) & (pieces[:, 3:] < (right, bottom))).all(axis=1)
    if not (is_inside & (sizes[:, 1] > 0.35 * sizes[index, 1])).any():
        return pieces
    mask = (writing.labels[top:bottom, left:right] == label).astype(np.float32)
    has_ink = cv2.resize(mask, (3, 3), interpolation=cv2.INTER_AREA) > 0
    is_ring = not has_ink[1, 1] and has_ink.sum() >= 7
    return pieces[is_inside] if is_ring else pieces
