"""Samples for a strip model: crops of synthetic scenes, mixed with real strings."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.charset import DIGITS, OTHER, PUNCTUATION, STRIP_CLASSES
from inkread.detection.detector import TextDetector
from inkread.detection.multiscale import detect_text
from inkread.geometry import RotatedBox
from inkread.imaging.resize import ImagePyramid
from inkread.inference.model import TFLiteModel
from inkread.inference.paths import DEFAULT_DETECTION_MODEL
from inkread.recognition.ctc_decoder import TIME_STEP_WIDTH
from inkread.recognition.line_crop import CROP_HEIGHT, LineCrop, crop_text_line
from inkread_train.data.samples import Samples
from inkread_train.data.strip_labels import (
    MAX_CHARACTER_COUNT,
    MAX_CROP_WIDTH,
    LabelMode,
    LabelRow,
    encode_label,
    stack_by_width,
)
from inkread_train.synth.corpus import Corpus
from inkread_train.synth.generators.real_strings import (
    RealStringGenerator,
    encode_transcript,
    jitter_region,
)
from inkread_train.synth.handwriting.shapes import ShapeBank
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.scene.canvas import Scene, SceneLine
from inkread_train.synth.scene.composer import SceneComposer

PAGE_SHAPE = (160, 256)
MAX_CROPS_PER_PAGE = 5
DETECTOR_PROBABILITY = 0.55  # otherwise the true boxes are cropped, with jitter
CLEAN_PROBABILITY = 0.2
HALF_TURN_PROBABILITY = 0.04


class StripGenerator:
    def __init__(self, corpus: Corpus, classes: str = STRIP_CLASSES) -> None:
        self._corpus, self._classes, self._bank = corpus, classes, ShapeBank(corpus)
        self._detector = TextDetector(TFLiteModel.load(DEFAULT_DETECTION_MODEL))
        self._real_generators = {
            source: RealStringGenerator(strings, classes=classes)
            for source, strings in (("number", corpus.number_images), ("word", corpus.word_images))
        }
        self._source_weights = {
            "field": 56.0,
            "page": 13.0,
            "sideways": 1.5 * (not corpus.single_writer),
            "number": 19.0 * bool(corpus.number_images),
            "word": 5.0 * bool(corpus.word_images),
            "strokes": 2.5 * bool(corpus.stroke_numbers),
        }

    def generate(self, sampler: RandomSampler, count: int) -> list[Samples]:
        """Return `count` samples, as one Samples for each width."""
        return stack_by_width(islice(self._iterate_examples(sampler), count))

    def _iterate_examples(self, sampler: RandomSampler) -> Iterator[tuple[ImageArray, Array]]:
        while True:
            source = sampler.sample_weighted(self._source_weights)
            for pixels, label in self._sample_examples(sampler, source):
                has_digit = ((label[:, 0] >= 0) & (label[:, 0] < len(DIGITS))).any()
                probability = HALF_TURN_PROBABILITY * (has_digit and not self._corpus.single_writer)
                if sampler.sample_bernoulli(probability):
                    yield (
                        np.rot90(pixels, 2).copy(),
                        encode_label([], LabelMode.ROTATED, self._classes),
                    )
                else:
                    yield pixels, label

    def _sample_examples(
        self, sampler: RandomSampler, source: str
    ) -> Iterator[tuple[ImageArray, Array]]:
        if source in self._real_generators:
            if example := self._real_generators[source].sample_example(sampler):
                yield example
            return
        composer = SceneComposer(self._bank, sampler, sampler.sample_bernoulli(CLEAN_PROBABILITY))
        height = sampler.sample_log_uniform(10, 52)
        if source == "strokes":
            text, _, _, strokes = sampler.choice(self._corpus.stroke_numbers)
            scene = composer.compose_stroke_field(text, strokes or [], max(height, 14))
            region = jitter_region(sampler, _get_true_region(scene.lines[0]))
            pixels = crop_text_line(ImagePyramid(scene.gray_image), region).pixels
            if pixels.shape[1] <= MAX_CROP_WIDTH and len(text) <= MAX_CHARACTER_COUNT:
                yield pixels, encode_transcript(text, True, self._classes)
            return
        if source == "sideways":
            yield from self._sample_sideways(
                sampler, composer.compose_page(PAGE_SHAPE, max(height, 16), 0)
            )
            return
        if source == "field":
            scene = composer.compose_field(sampler.sample_weighted({1: 0.6, 4: 2, 9: 6}), height)
        else:
            height = sampler.sample_log_uniform(
                *sampler.sample_weighted({(13, 50): 4, (50, 140): 1})
            )
            scene = composer.compose_page(PAGE_SHAPE, height, empty_probability=0.22)
        pyramid = ImagePyramid(scene.gray_image)
        for region in self._select_regions(sampler, scene, pyramid):
            crop = crop_text_line(pyramid, region)
            crop = crop._replace(pixels=crop.pixels[:, :MAX_CROP_WIDTH])
            if (rows := _label_crop(scene, crop)) is not None:
                yield crop.pixels, encode_label(rows, LabelMode.BOXES, self._classes)

    def _sample_sideways(
        self, sampler: RandomSampler, scene: Scene
    ) -> Iterator[tuple[ImageArray, Array]]:
        """Yield the crops that the detector cuts across the digits of a sideways page."""
        for _ in range(sampler.choice([1, 3])):
            scene = scene.rotate_counterclockwise()
        centers = [
            corners.mean(axis=0)
            for line in scene.lines
            for token, corners in zip(line.tokens, line.corners, strict=True)
            if token.label in DIGITS
        ]
        pyramid = ImagePyramid(scene.gray_image)
        for region in detect_text(self._detector, pyramid)[0][:MAX_CROPS_PER_PAGE]:
            if abs(region.angle) < math.pi / 4 and any(region.contains_point(*c) for c in centers):
                pixels = crop_text_line(pyramid, region).pixels[:, :MAX_CROP_WIDTH]
                yield pixels, encode_label([], LabelMode.ROTATED, self._classes)

    def _select_regions(
        self, sampler: RandomSampler, scene: Scene, pyramid: ImagePyramid
    ) -> list[RotatedBox]:
        if scene.lines and not sampler.sample_bernoulli(DETECTOR_PROBABILITY):
            lines = [
                line
                for line in scene.lines
                if len(line.tokens) > 1 or line.tokens[0].text.isalnum()
            ]
            regions = [jitter_region(sampler, _get_true_region(line)) for line in lines]
        else:
            regions = detect_text(self._detector, pyramid)[0]
        if not scene.lines:  # real clutter causes more false detections than synthetic clutter
            for _ in range(2):
                height, is_light = (
                    sampler.sample_log_uniform(12, 120),
                    sampler.sample_bernoulli(0.4),
                )
                x, y = sampler.uniform(0, pyramid.width), sampler.uniform(0, pyramid.height)
                length = height * sampler.sample_log_uniform(0.3, 3)
                regions.append(RotatedBox(x, y, length, height, 0.0, is_light))
        regions = [region for region in regions if abs(region.angle) < math.pi / 3]
        return sampler.sample(regions, min(len(regions), MAX_CROPS_PER_PAGE))


def _get_true_region(line: SceneLine) -> RotatedBox:
    outline = line.compute_outline()
    length, height = np.hypot(*(outline[[1, 3]] - outline[0]).T).tolist()
    x, y = outline.mean(axis=0).tolist()
    return RotatedBox(x, y, length, height, line.angle, line.is_light_on_dark)


def _label_crop(scene: Scene, crop: LineCrop) -> list[LabelRow] | None:
    """Return the characters in `crop`, or None if its label would be ambiguous."""
    lines = []
    for line in scene.lines:
        if (rows := _label_line(scene, line, crop)) is None:
            return None
        lines += [rows] if rows else []
    merged: list[LabelRow] = []
    for rows in sorted(lines, key=lambda rows: rows[0].left):
        if merged and rows[0].left < merged[-1].right:
            return None
        for index, row in enumerate(rows):
            previous = merged[-1] if merged else None
            if previous and row.character == OTHER == previous.character:
                merged[-1] = previous._replace(right=row.right)
                continue
            if previous and index == 0 and OTHER not in (row.character, previous.character):
                merged.append(LabelRow(" ", previous.right, row.left, row.top, row.bottom))
            merged.append(row)
    max_count = min(MAX_CHARACTER_COUNT, crop.pixels.shape[1] // (2 * TIME_STEP_WIDTH))
    return merged if len(merged) <= max_count else None


def _label_line(scene: Scene, line: SceneLine, crop: LineCrop) -> list[LabelRow] | None:
    step = math.hypot(crop.cos, crop.sin)
    height, size = line.height / step, (crop.pixels.shape[1], CROP_HEIGHT)
    corners = (line.corners - (crop.x, crop.y)) @ np.array(
        [[crop.cos, -crop.sin], [crop.sin, crop.cos]]
    )
    low, high = corners.min(axis=1) / step**2, corners.max(axis=1) / step**2
    visible = _compute_visible_fraction(low, high, size)
    if not visible.any() or not 6.5 < height < 150:  # a blur of small text, or a speck of large
        return []
    if height > 56:  # one stroke of a large digit is indistinguishable from a 1
        return None
    image_size = scene.gray_image.shape[::-1]
    in_image = _compute_visible_fraction(
        line.corners.min(axis=1), line.corners.max(axis=1), image_size
    )
    rows: list[LabelRow] = []
    for token, fraction, (left, top), (right, bottom) in zip(
        line.tokens, (visible * in_image).tolist(), low.tolist(), high.tolist(), strict=True
    ):
        if fraction < (0.25 if token.label == OTHER else 0.45):
            continue
        if height < 9 or (fraction < 0.75 and token.label not in OTHER + PUNCTUATION):
            return None
        left, right = max(left, 0), min(right, size[0])
        if rows and token.starts_word and OTHER not in (token.label, rows[-1].character):
            rows.append(LabelRow(" ", rows[-1].right, left, top, bottom))
        rows.append(LabelRow(token.label, left, right, top, bottom))
    return rows


def _compute_visible_fraction(low: Array, high: Array, size: tuple[int, ...]) -> Array:
    fractions: Array = (high.clip(0, size) - low.clip(0, size)) / (high - low + 1e-6)
    return np.asarray(fractions.prod(axis=1))
