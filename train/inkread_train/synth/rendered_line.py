"""The result of rendering one line, and the interface of the renderers."""

from typing import NamedTuple, Protocol

from inkread.array_types import Array, ImageArray
from inkread_train.synth.handwriting.pens import Pen
from inkread_train.synth.text import Token


class RenderedLine(NamedTuple):
    ink: ImageArray  # coverage, from 0 to 255
    tokens: list[Token]
    boxes: Array  # left, top, right and bottom of each token, in the pixels of `ink`
    height: float  # of a digit, in pixels
    rules: ImageArray | None = None  # printed boxes or comb ticks; same shape as `ink`
    inversion: ImageArray | None = None  # where paper and ink swap; same shape as `ink`


class Renderer(Protocol):
    pen: Pen

    def render_line(self, tokens: list[Token], height: float) -> RenderedLine: ...
