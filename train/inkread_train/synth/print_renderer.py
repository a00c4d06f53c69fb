"""Draw one line as print, on a seven-segment display, or as a dot matrix."""

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.charset import DIGITS, OTHER, UNREADABLE
from inkread_train.synth.handwriting import fonts
from inkread_train.synth.handwriting.pens import Pen
from inkread_train.synth.handwriting.templates import CURSIVE_X
from inkread_train.synth.rendered_line import RenderedLine
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.text import Token

REPLACEMENTS = {
    "*": "\N{MULTIPLICATION SIGN}",
    "✓": "*",
    "√": "+",
    "→": "=",
    "≡": "=",
    "△": "^",
    "∫": "f",
    CURSIVE_X: "x",
    "卌": "#",
}
DISPLAY_CHARACTERS = frozenset(DIGITS + ".:-")
PADDING = 12  # font pixels


class PrintRenderer:
    def __init__(self, sampler: RandomSampler) -> None:
        self.sampler, self.pen = sampler, Pen(sampler, printed=True)
        self.style = sampler.sample_weighted({"print": 76, "segments": 14, "dots": 10})
        families = fonts.SEVEN_SEGMENT if self.style == "segments" else fonts.PRINTED
        self.font = fonts.sample_font(families, sampler)
        self.tracking = sampler.sample_weighted({0: 6, 2: 2, 8: 1}) * sampler.uniform(-0.5, 1.5)
        self.space_width = sampler.sample_weighted({1: 3, 2: 1, 3: 1})
        self.aspect_ratio = sampler.sample_log_uniform(0.75, 1.2)

    def render_line(self, tokens: list[Token], height: float) -> RenderedLine:
        tokens = [t._replace(label=t.text) if t.label == UNREADABLE else t for t in tokens]
        if self.style == "segments":
            tokens = [t for t in tokens if t.text in DISPLAY_CHARACTERS and t.label != OTHER]
            tokens = [t for t in tokens if t.label in DIGITS or len(tokens) > 1] or [
                Token("8", "8", 0)
            ]
        zero = fonts.typeset_text(self.font, "0")
        space = max(fonts.typeset_text(self.font, " ").advance, 0.4 * zero.advance)
        if self.style == "segments":
            space = zero.advance
        x, bitmaps = float(PADDING), []
        for index, token in enumerate(tokens):
            if index and token.starts_word:
                x += space * self.space_width + max(self.tracking, 0) * 1.5
            elif (
                index
                and token.gap > 0.4
                and (token.label in "-x" or tokens[index - 1].label in "-x")
            ):
                x += space
            for character in token.text:
                glyph = fonts.typeset_text(self.font, REPLACEMENTS.get(character, character))
                bitmaps.append((index, glyph.bitmap, round(x) + glyph.left, glyph.top + PADDING))
                x += glyph.advance + self.tracking
        boxes = np.tile([np.inf, np.inf, 0, 0], (len(tokens), 1))
        ink = np.zeros((2 * fonts.FONT_SIZE, round(x) + 4 * PADDING), np.uint8)
        for index, bitmap, left, top in bitmaps:
            left, top = max(left, 0), max(top, 0)
            window = ink[top : top + bitmap.shape[0], left : left + bitmap.shape[1]]
            np.maximum(window, bitmap[: window.shape[0], : window.shape[1]], out=window)
            # A font's box spans the whole advance, so measure the ink.
            dx, dy, width, ink_height = cv2.boundingRect(bitmap)
            boxes[index, :2] = np.minimum(boxes[index, :2], (left + dx, top + dy))
            boxes[index, 2:] = np.maximum(
                boxes[index, 2:], (left + dx + width, top + dy + ink_height)
            )
        top = max(int(boxes[:, 1].min()) - PADDING // 2, 0)
        ink = ink[top : int(boxes[:, 3].max()) + PADDING // 2, : int(boxes[:, 2].max()) + PADDING]
        boxes[:, 1::2] -= top
        digit_height = max(cv2.boundingRect(zero.bitmap)[3], 1)
        if self.style == "dots" and height > 14:
            ink = self._convert_to_dots(ink, digit_height)
        scale = np.array([self.aspect_ratio, 1]) * height / digit_height
        size = np.maximum(np.rint(scale * ink.shape[::-1]), 1).astype(int).tolist()
        ink = cv2.resize(
            ink, size, interpolation=cv2.INTER_AREA if scale[1] < 1 else cv2.INTER_LINEAR
        )
        return RenderedLine(ink, tokens, boxes * np.tile(scale, 2), height)

    def _convert_to_dots(self, ink: ImageArray, digit_height: int) -> ImageArray:
        pitch = max(round(digit_height / self.sampler.uniform(7, 12)), 2)
        row_count, column_count = (max(side // pitch, 1) for side in ink.shape)
        coverage = cv2.resize(ink, (column_count, row_count), interpolation=cv2.INTER_AREA)
        dot = np.zeros((8, 8), np.uint8)
        cv2.circle(dot, (56, 56), round(self.sampler.uniform(36, 62)), 255, -1, cv2.LINE_AA, 4)
        dots = np.kron((coverage > 0.33 * coverage.max()).view(np.uint8), dot)
        resized: ImageArray = cv2.resize(dots, ink.shape[::-1])
        return resized
