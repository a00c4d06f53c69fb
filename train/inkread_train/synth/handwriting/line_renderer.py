"""Lay out and draw one line in the style of one random writer."""

import math
from dataclasses import dataclass, field
from itertools import groupby

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray, to_float32
from inkread.charset import DIGITS, UNREADABLE
from inkread_train.synth.handwriting import fonts, shapes, templates
from inkread_train.synth.handwriting.pens import Pen, draw_paths
from inkread_train.synth.handwriting.shapes import Shape, ShapeBank
from inkread_train.synth.handwriting.stroke_noise import perturb_strokes
from inkread_train.synth.rendered_line import RenderedLine
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.text import Token

MIN_RENDER_HEIGHT = 36  # pixels; smaller text is drawn at this height and reduced
ASCENDERS, DESCENDERS = set("bdfhiklt"), set("gjpqy")
# Code points of hiragana, katakana and some Cyrillic letters, with their sampling weights.
SCRIPT_RANGES = {(0x3042, 0x3093): 6, (0x30A2, 0x30F3): 2, (0x438, 0x43D): 1}
DIGIT_SOURCES = {"mixed": 48, "corpus": 38, "templates": 10, "font": 4}


@dataclass
class _TokenGeometry:
    """Coordinates are in digit heights, with the top of the line at y = 0."""

    paths: list[Array] = field(default_factory=list)
    faint_paths: list[Array] = field(default_factory=list)
    bitmaps: list[tuple[ImageArray, Array]] = field(default_factory=list)  # with a 3x2 transform
    outline: list[Array] = field(default_factory=list)  # points that define the token's box

    @property
    def right(self) -> float:
        return max(float(points[:, 0].max()) for points in self.outline)


class LineRenderer:
    def __init__(self, bank: ShapeBank, sampler: RandomSampler) -> None:
        self.bank, self.sampler = bank, sampler
        single_writer = bank.corpus.single_writer
        self.digit_source = "corpus" if single_writer else sampler.sample_weighted(DIGIT_SOURCES)
        self.font = fonts.sample_font(fonts.HANDWRITTEN, sampler)
        self.word_font = sampler.choice([fonts.sample_font(fonts.CURSIVE, sampler), self.font])
        self.word_source = sampler.sample_weighted(
            {"words": 5, "letters": 4 * bank.has_letters, "font": 1, "other scripts": 2.5}
        )
        self.uses_bitmaps = self.digit_source in ("corpus", "font") and sampler.sample_bernoulli(
            0.35
        )
        self.pen = Pen(sampler)
        self.irregularity = sampler.uniform(0.4, 1.5)
        self.slant = min(max(sampler.gauss(0.12, 0.24), -0.3), 0.9)
        if sampler.sample_bernoulli(0.3):  # careful writing, as on a sheet made for the camera
            self.slant, self.irregularity = self.slant * 0.3, self.irregularity * 0.7
        self.aspect_ratio = sampler.sample_log_uniform(0.68, 1.7)
        self.size_deviation = 0.3 if sampler.sample_bernoulli(0.06) else 0.075 * self.irregularity
        self.baseline_deviation = (
            0.16 if sampler.sample_bernoulli(0.06) else 0.045 * self.irregularity
        )
        self.ligature_probability = (
            0.0 if self.uses_bitmaps else sampler.sample_weighted({0.0: 7, 0.25: 2, 0.7: 1})
        )
        self.zero_size = sampler.uniform(0.42, 0.85) if sampler.sample_bernoulli(0.22) else 1.0
        self.noise_probability = (
            0.0 if single_writer else sampler.sample_weighted({0: 4, 0.15: 4, 0.4: 2})
        )
        self.has_plain_ones = sampler.sample_bernoulli(0.15) and not single_writer
        self._digit_shapes: dict[str, Shape] = {}

    def use_careful_style(self) -> None:
        """Write evenly, with separate digits of one size."""
        self.slant, self.irregularity = self.slant * 0.4, min(self.irregularity, 0.6)
        self.aspect_ratio, self.zero_size, self.ligature_probability = 1.0, 1.0, 0.0
        self.size_deviation = self.baseline_deviation = 0.04

    def render_line(self, tokens: list[Token], height: float) -> RenderedLine:
        sampler, right = self.sampler, 0.0
        size_drift = sampler.gauss(0, 0.018) * self.irregularity * min(1, 6 / len(tokens))
        geometries: list[_TokenGeometry] = []
        for index, token in enumerate(tokens):
            geometry, gap, previous = _TokenGeometry(), token.gap, tokens[index - 1]
            if "1" in (token.text, previous.text):  # a plain stroke would merge with its neighbor
                gap = max(gap, sampler.uniform(0.1, 0.22))
            size = math.exp(size_drift * (index - len(tokens) / 2))
            self._add_token(geometry, token, right + gap, size)
            right = geometry.right
            if index and token.gap < 0.35 and token.label in DIGITS and previous.label in DIGITS:
                factor = 2.5 if token.label == previous.label == "0" else 1
                if sampler.sample_bernoulli(self.ligature_probability * factor):
                    geometry.paths.append(
                        self._make_ligature(geometries[-1], geometry, previous.label)
                    )
            geometries.append(geometry)
        pairs = zip(tokens, geometries, strict=True)
        for is_struck, run in groupby(pairs, lambda pair: pair[0].label == UNREADABLE):
            if is_struck:
                self._strike_out([geometry for _, geometry in run])
        return self._rasterize(geometries, tokens, height)

    def render_strokes(self, token: Token, strokes: list[Array], height: float) -> RenderedLine:
        """Draw recorded pen strokes as one token."""
        shape, geometry = Shape.from_word_strokes(strokes), _TokenGeometry()
        self.slant *= 0.4
        self._add_shape(geometry, shape, 0.0, 0.5, 1.15, self.aspect_ratio**0.4)
        return self._rasterize([geometry], [token], height)

    def _add_token(self, geometry: _TokenGeometry, token: Token, left: float, size: float) -> None:
        sampler, text = self.sampler, token.text
        size *= math.exp(min(max(sampler.gauss(0, self.size_deviation), -0.6), 0.5))
        center = 0.5 + sampler.gauss(0, self.baseline_deviation)
        if text in ".,-":
            self._add_punctuation(geometry, text, left)
        elif text in DIGITS:
            if token.is_exponent:
                size, center = size * 0.55, 0.1
            elif text == "0" and self.zero_size < 1:
                size *= self.zero_size
                center += sampler.uniform(-0.3, 0.5) * (1 - self.zero_size)
            elif text in "4579" and sampler.sample_bernoulli(0.12 * self.irregularity):
                size, center = size * 1.25, center + 0.13
            elif text == "1" and sampler.sample_bernoulli(0.15 * self.irregularity):
                size *= sampler.uniform(1.1, 1.35)
            # A widened 1 with a flag would be a 7.
            aspect_ratio = min(self.aspect_ratio, 1.2) if text == "1" else self.aspect_ratio
            self._add_shape(geometry, self._sample_digit(text), left, center, size, aspect_ratio)
        elif text in templates.SYMBOL_TEMPLATES:
            _, size_range, center = templates.SYMBOL_TEMPLATES[text]
            character = "x" if text == "*" else text
            if text != "=" and self.bank.has_character(character) and sampler.sample_bernoulli(0.6):
                shape = self.bank.sample_character(character, sampler)
            else:
                shape = shapes.sample_template(text, sampler)
            if text == "/" and shape.width < 0.22:  # an upright slash would be a 1
                shape = shapes.sample_template(text, sampler)
            center += sampler.gauss(0, 0.06)
            self._add_shape(geometry, shape, left, center, sampler.uniform(*size_range))
        else:
            self._add_word(geometry, token, left)

    def _add_word(self, geometry: _TokenGeometry, token: Token, left: float) -> None:
        sampler, text = self.sampler, token.text
        x_height, spacing = sampler.uniform(0.5, 0.8), sampler.uniform(-0.03, 0.25)
        if (
            self.word_source == "words"
            and token.starts_word
            and len(text) > 1
            and not text.isupper()
        ):
            shape = self.bank.sample_word(sampler, self.uses_bitmaps)
            if shape is not None:
                self._add_shape(geometry, shape, left, 0.55, sampler.uniform(0.9, 1.4), 1.0)
                return
        if self.word_source == "other scripts" and token.starts_word:
            font = fonts.sample_font(fonts.JAPANESE, sampler)
            first, last = sampler.sample_weighted(SCRIPT_RANGES)
            for _ in range(min(len(text), 5)):
                shape = shapes.typeset_shape(font, chr(sampler.randint(first, last)))
                self._add_shape(
                    geometry, shape, left, 0.5, sampler.uniform(0.75, 1.1) / max(shape.width, 1)
                )
                left = geometry.right + abs(spacing) + 0.05
            return
        if self.word_source == "font" or not self.bank.has_letters:
            top, bottom = _get_vertical_extent(text, 0.55)
            shape = shapes.typeset_shape(self.word_font, text)
            self._add_shape(geometry, shape, left, (top + bottom) / 2, bottom - top)
            return
        for letter in text:
            top, bottom = _get_vertical_extent(letter, x_height)
            shape = self.bank.sample_character(letter, sampler)
            self._add_shape(geometry, shape, left, (top + bottom) / 2, bottom - top)
            right = geometry.right
            if spacing < 0.08 and len(text) > 1 and not text.isupper() and not self.uses_bitmaps:
                geometry.paths.append(
                    to_float32([[right - 0.15, 0.98], [right + 0.12, 1.1 - x_height]])
                )
            left = right + spacing

    def _sample_digit(self, digit: str) -> Shape:
        sampler = self.sampler
        if self.digit_source == "font":
            return shapes.typeset_shape(self.font, digit)
        if digit == "1" and self.has_plain_ones:
            return Shape(templates.trace_template("30 34 39", sampler, sampler.uniform(0, 0.2)))
        if digit not in self._digit_shapes or sampler.sample_bernoulli(0.6):
            template_probability = {"templates": 1.0, "mixed": 0.3}.get(self.digit_source, 0.0)
            if sampler.sample_bernoulli(template_probability):
                self._digit_shapes[digit] = shapes.sample_template(digit, sampler)
            else:
                self._digit_shapes[digit] = self.bank.sample_character(digit, sampler)
        return self._digit_shapes[digit]

    def _add_shape(
        self,
        geometry: _TokenGeometry,
        shape: Shape,
        left: float,
        center: float,
        size: float,
        aspect_ratio: float = 0,
    ) -> None:
        sampler, irregularity = self.sampler, self.irregularity
        x_scale = size * (aspect_ratio or self.aspect_ratio)
        x_scale *= math.exp(sampler.gauss(0, 0.1) * irregularity)
        rotation = sampler.gauss(0, 0.065) * irregularity / max(shape.width, 1)
        linear = to_float32([[x_scale, rotation * x_scale], [-rotation * size, size]])
        offset = to_float32([left + max(rotation, 0) * size, center - size / 2])
        if self.uses_bitmaps and shape.bitmap is not None:
            geometry.bitmaps.append((shape.bitmap, np.vstack([linear / len(shape.bitmap), offset])))
            corners = to_float32([[0.0, 0.0], [shape.width, 0], [0.0, 1.0], [shape.width, 1]])
            geometry.outline.append(corners @ linear + offset)
            return
        is_character = len(shape.paths) < 6 and shape.width < 1.6
        paths = shape.paths
        if self.noise_probability and is_character:
            paths = perturb_strokes(paths, sampler, self.noise_probability)
        points, waves = np.concatenate(paths), sampler.sample_white_noise(4, 2)
        x, y = points.T
        # Change the proportion of the upper to the lower half, then their offset and widths.
        y += min(max(sampler.gauss(0, 0.25) * irregularity, -0.7), 0.7) * y * (1 - y)
        sway, taper = (sampler.gauss(0, 0.2) * self.noise_probability for _ in range(2))
        x += sway * np.sin(y * 6) + 5 * taper * (y - 0.5) * (x / max(shape.width, 1) - 0.3)
        wobble = np.sin(points @ (waves[:2] * 3) + waves[2] * 3) * (0.035 * irregularity)
        points = (points + wobble * waves[3].clip(-1.3, 1.3)) @ linear + offset
        geometry.outline.append(points)
        for path in paths:
            geometry.paths.append(points[: len(path)])
            points = points[len(path) :]

    def _add_punctuation(self, geometry: _TokenGeometry, mark: str, left: float) -> None:
        sampler = self.sampler
        if mark == "-":
            length, y = sampler.uniform(0.28, 0.75), sampler.uniform(0.4, 0.68)
            points = [[0, y], [length, y + sampler.gauss(-0.02, 0.04)]]
        elif mark == ",":
            slant, top = sampler.uniform(0, 0.26), sampler.uniform(0.68, 1.0)
            length = sampler.uniform(0.18, 0.55)
            left -= slant * sampler.random()  # the tail extends under the previous digit
            curvature = slant * 0.8 + sampler.sample_weighted({0: 2, 0.14: 1}) * sampler.random()
            points = [[slant, top], [curvature, top + length * 0.4], [0, top + length]]
        else:
            size = sampler.uniform(0.005, 0.08) + self.pen.width * sampler.uniform(0, 0.3)
            y = sampler.uniform(*sampler.sample_weighted({(0.8, 1.0): 85, (0.45, 0.8): 15}))
            points = [[0, y], [size, y - size], [size, y], [size / 4, y - size * 0.7]]
            if sampler.sample_bernoulli(0.3):  # a short tick in any direction
                points = [[0, y], [sampler.uniform(0.04, 0.15), y + sampler.uniform(-0.12, 0.12)]]
        path = to_float32(points) + to_float32([left + self.pen.width / 2, 0])
        (geometry.faint_paths if sampler.sample_bernoulli(0.2) else geometry.paths).append(path)
        geometry.outline.append(path + to_float32([self.pen.width / 2, 0]))

    def _strike_out(self, geometries: list[_TokenGeometry]) -> None:
        sampler = self.sampler
        points = np.concatenate([part for geometry in geometries for part in geometry.outline])
        (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        overshoot = sampler.uniform(0.08, 0.3) + max(0.5 - right + left, 0) / 2
        forms = templates.STRIKE_TEMPLATES
        if len(geometries) > 1:  # one stroke through a single digit could be a crossed 7 or 0
            forms = [*forms, "05 94", "06 93", "08 91", "04 94 | 06 96", "04 45 93"]
        size = to_float32([right - left + 2 * overshoot, bottom - top]) / 9
        for path in templates.trace_template(sampler.choice(forms), sampler):
            geometries[-1].paths.append(path * size + to_float32([left - overshoot, top]))

    def _make_ligature(self, first: _TokenGeometry, second: _TokenGeometry, digit: str) -> Array:
        """Return the trace of a pen that is not lifted between `digit` and the next digit."""
        leaving, arriving = np.concatenate(first.outline), np.concatenate(second.outline)
        direction = (1, -1.2) if digit in "058" else (1, 1.0) if digit in "12" else (1, 0.1)
        start = leaving[(leaving @ to_float32(direction)).argmax()]
        end = arriving[(arriving @ to_float32([-1, -self.sampler.uniform(0.5, 2.5)])).argmax()]
        return np.stack([start, (start + end) / 2 + to_float32([0.02, 0.05]), end])

    def _rasterize(
        self, geometries: list[_TokenGeometry], tokens: list[Token], height: float
    ) -> RenderedLine:
        render_height = max(height, MIN_RENDER_HEIGHT)
        shear = to_float32([[1.0, 0.0], [-self.slant, 1]]) * render_height
        outlines = [np.concatenate(geometry.outline) @ shear for geometry in geometries]
        boxes = np.array([[*points.min(axis=0), *points.max(axis=0)] for points in outlines])
        thickness = self.pen.compute_thickness(height) * render_height / height
        boxes += np.array([-1, -1, 1, 1]) * (0 if self.uses_bitmaps else thickness / 2)
        margin = to_float32([0.25, 0.15]) * render_height
        origin = to_float32(boxes[:, :2].min(axis=0) - margin)
        size = np.ceil(boxes[:, 2:].max(axis=0) + margin - origin).astype(int).tolist()

        ink = np.zeros(size[::-1], np.uint8)
        faint_paths = [path @ shear - origin for each in geometries for path in each.faint_paths]
        draw_paths(ink, faint_paths, thickness * 0.85, self.sampler.uniform(120, 230))
        paths = [path @ shear - origin for each in geometries for path in each.paths]
        self.pen.draw_strokes(ink, paths, thickness)
        for bitmap, transform in (pair for each in geometries for pair in each.bitmaps):
            warp = transform @ shear
            warp[2] += (warp[0] + warp[1]) / 2 - origin - 0.5
            cv2.max(ink, cv2.warpAffine(bitmap, warp.T, size), ink)
        ink = self.pen.apply_texture(ink, render_height)

        scale = height / render_height
        if scale < 1:
            size = [max(1, round(side * scale)) for side in size]
            ink = cv2.resize(ink, size, interpolation=cv2.INTER_AREA)
        return RenderedLine(ink, tokens, (boxes - np.tile(origin, 2)) * scale, height)


def _get_vertical_extent(word: str, x_height: float) -> tuple[float, float]:
    """Return the top and the bottom of `word`, in digit heights."""
    has_ascender = not word.islower() or ASCENDERS & set(word)
    return 0.0 if has_ascender else 1 - x_height, 1.35 if DESCENDERS & set(word) else 1.0
