"""Samples for a glyph model: redrawn digits, and marks that are not a single digit."""

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.charset import DIGITS, OTHER
from inkread.recognition.glyph_normalization import normalize_glyph
from inkread_train.data.samples import Samples
from inkread_train.synth.corpus import Corpus
from inkread_train.synth.handwriting.line_renderer import LineRenderer
from inkread_train.synth.handwriting.shapes import ShapeBank
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.scene.clutter import render_clutter
from inkread_train.synth.text import SINGLE_LETTERS, Token

SYMBOLS = "+++**==÷%#$<"
CONTENT_WEIGHTS = {"digit": 86, "pair": 5, "symbol": 4, "letter": 2, "clutter": 3}


class GlyphGenerator:
    def __init__(self, corpus: Corpus) -> None:
        self._bank = ShapeBank(corpus)

    def generate(self, sampler: RandomSampler, count: int) -> list[Samples]:
        inks, labels = zip(*(self._sample_example(sampler) for _ in range(count)), strict=True)
        return [
            Samples(np.stack([normalize_glyph(ink) for ink in inks]), np.array(labels, np.int32))
        ]

    def _sample_example(self, sampler: RandomSampler) -> tuple[ImageArray, int]:
        content = sampler.sample_weighted(CONTENT_WEIGHTS)
        if content == "clutter":
            patch = render_clutter(sampler, (sampler.randint(16, 48), sampler.randint(16, 48)))
            ink = cv2.morphologyEx(patch, cv2.MORPH_BLACKHAT, np.ones((13, 13), np.uint8))
            return cv2.normalize(ink, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), len(DIGITS)
        alphabet = {"symbol": SYMBOLS, "letter": SINGLE_LETTERS}.get(content, DIGITS)
        characters = sampler.choices(alphabet, k=2 if content == "pair" else 1)
        tokens = [Token(each, each if each in DIGITS else OTHER, 0.0) for each in characters]
        renderer = LineRenderer(self._bank, sampler)
        renderer.slant *= 0.7
        ink = renderer.render_line(tokens, sampler.uniform(18, 40)).ink
        if sampler.sample_bernoulli(0.4):
            ink = cv2.GaussianBlur(ink, (0, 0), sampler.uniform(0.4, 1.0))
        return ink, int(characters[0]) if content == "digit" else len(DIGITS)
