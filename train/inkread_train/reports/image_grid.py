"""A grid of small grayscale images with captions."""

from collections.abc import Sequence

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.output.annotation import FONT

CAPTION_HEIGHT, CELL_GAP = 16, 6  # pixels
BACKGROUND = 255


def draw_image_grid(
    images: Sequence[ImageArray] | ImageArray, captions: Sequence[str], max_width: int = 1000
) -> ImageArray:
    rows: list[list[ImageArray]] = [[]]
    for image, caption in zip(images, captions, strict=True):
        cell = _draw_cell(image, caption)[:, :max_width]
        if sum(other.shape[1] for other in rows[-1]) + cell.shape[1] > max_width:
            rows.append([])
        rows[-1].append(cell)
    heights = [max(map(len, row), default=1) for row in rows]
    width = max(sum(cell.shape[1] for cell in row) for row in rows)
    grid, top = np.full((sum(heights), max(width, 1)), BACKGROUND, np.uint8), 0
    for row, height in zip(rows, heights, strict=True):
        left = 0
        for cell in row:
            grid[top : top + len(cell), left : left + cell.shape[1]] = cell
            left += cell.shape[1]
        top += height
    return grid


def _draw_cell(image: ImageArray, caption: str) -> ImageArray:
    if image.shape == (28, 28):
        image = cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    caption_width = cv2.getTextSize(caption, FONT, 0.4, 1)[0][0]
    padding = (
        (0, CAPTION_HEIGHT + CELL_GAP),
        (0, max(caption_width - image.shape[1], 0) + CELL_GAP),
    )
    cell = np.pad(image, padding, constant_values=BACKGROUND)
    cv2.putText(cell, caption, (0, len(image) + 13), FONT, 0.4, 0, 1, cv2.LINE_AA)
    return cell
