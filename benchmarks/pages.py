"""Benchmark images, composed from single digits."""

import cv2
import numpy as np

from inkread.array_types import ImageArray


def render_page(
    glyphs: ImageArray, column_count: int, zoom: float = 1.0, pitch: int = 19
) -> ImageArray:
    """Return rows of 28x28 `glyphs` as dark digits on paper, `pitch` pixels apart before `zoom`."""
    row_count = -(-len(glyphs) // column_count)
    mask = np.zeros((row_count * 40 + 30, column_count * pitch + 60), np.uint8)
    for index, glyph in enumerate(glyphs):
        top, left = 20 + index // column_count * 40, 20 + index % column_count * pitch
        window = mask[top : top + 28, left : left + 28]
        np.maximum(window, glyph, out=window)
    zoomed = cv2.resize(mask, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    page: ImageArray = cv2.convertScaleAbs(zoomed, alpha=-0.7, beta=220)
    return page
