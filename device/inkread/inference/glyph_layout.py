"""Adapting 28x28 grayscale glyphs to the input tensor of any glyph model."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.errors import InkreadError

MIN_INPUT_SIDE, MAX_INPUT_SIDE = 8, 512  # pixels
DIGIT_FRACTION = 20 / 28  # of a glyph's side


class GlyphLayout(NamedTuple):
    """How one image is laid out in a glyph model's input tensor."""

    height: int
    width: int
    channel_count: int  # 1 or 3
    is_channels_first: bool
    sample_shape: tuple[int, ...]  # the tensor's shape without the batch dimension

    @classmethod
    def from_shape(cls, name: str, input_shape: Sequence[int | None]) -> "GlyphLayout":
        """Interpret `input_shape`, whose first dimension is the batch. `name` is for errors."""
        sample_shape = tuple(size or 0 for size in input_shape[1:])
        sizes = [size for size in sample_shape if size != 1]
        is_channels_first = len(sizes) == 3 and sizes[0] == 3
        channel_count = 1
        if len(sizes) == 3 and 3 in (sizes[0], sizes[2]):
            channel_count = sizes.pop(0 if is_channels_first else 2)
        elif len(sizes) == 1:  # a flattened square; no count is both n * n and 3 * m * m
            channel_count = 1 if math.isqrt(sizes[0]) ** 2 == sizes[0] else 3
            sizes = [math.isqrt(sizes[0] // channel_count)] * 2
        if not (
            len(sizes) == 2
            and input_shape[0] in (None, 1)
            and all(MIN_INPUT_SIDE <= size <= MAX_INPUT_SIDE for size in sizes)
            and math.prod(sizes) * channel_count == math.prod(sample_shape)
        ):
            raise InkreadError(
                f"{name} has the input shape {list(input_shape)}. Give a digit classifier that "
                f"takes one gray or color image of {MIN_INPUT_SIDE} to {MAX_INPUT_SIDE} pixels a "
                "side, such as 28x28x1, 32x20x3 or 784"
            )
        return cls(sizes[0], sizes[1], channel_count, is_channels_first, sample_shape)

    def arrange(self, glyphs: ImageArray) -> ImageArray:
        """Return square light-on-dark `glyphs` as a uint8 batch of `sample_shape`."""
        if glyphs.shape[1:] != (self.height, self.width) and len(glyphs):
            glyphs = np.stack([self._resize_glyph(glyph) for glyph in glyphs])
        if self.channel_count > 1:
            glyphs = np.stack([glyphs] * self.channel_count, 1 if self.is_channels_first else -1)
        return glyphs.reshape(len(glyphs), *self.sample_shape)

    def _resize_glyph(self, glyph: ImageArray) -> ImageArray:
        # A non-square input crops the glyph's empty margin before it shrinks the digit.
        shorter, longer = sorted((self.height, self.width))
        side = min(longer, round(shorter / DIGIT_FRACTION))
        interpolation = cv2.INTER_AREA if side < len(glyph) else cv2.INTER_LINEAR
        canvas = np.zeros((longer, longer), np.uint8)
        start = (longer - side) // 2
        square = cv2.resize(glyph, (side, side), interpolation=interpolation)
        canvas[start : start + side, start : start + side] = square
        top, left = (longer - self.height) // 2, (longer - self.width) // 2
        return canvas[top : top + self.height, left : left + self.width]
