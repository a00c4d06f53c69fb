"""A fixed set of labelled synthetic photos, for comparing two models without any data set."""

import math

import numpy as np

from inkread.array_types import ImageArray
from inkread.charset import DIGITS
from inkread.inference.input_format import load_probe_digits
from inkread_train.data.dataset import GlyphDataset
from inkread_train.synth.corpus import Corpus
from inkread_train.synth.handwriting.line_renderer import LineRenderer
from inkread_train.synth.handwriting.shapes import ShapeBank
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.scene.canvas import Canvas
from inkread_train.synth.text import Token

PHOTO_SHAPE = (240, 400)


def render_test_photos(
    count: int = 60, characters: GlyphDataset | None = None
) -> list[tuple[ImageArray, str]]:
    """Return gray images of one careful line each, with its digits.

    The digits are drawn from `characters`, or else from the bundled probe digits.
    """
    characters = characters or _load_probe_dataset()
    corpus = Corpus(characters, single_writer=True)
    bank, photos = ShapeBank(corpus), []
    for index in range(count):
        sampler = RandomSampler(f"test photo {index}")
        renderer = LineRenderer(bank, sampler)
        renderer.use_careful_style()
        digits = "".join(sampler.choices(DIGITS, k=sampler.randint(2, 5)))
        tokens = [Token(digit, digit, sampler.uniform(0.15, 0.35)) for digit in digits]
        line = renderer.render_line(tokens, sampler.uniform(32, 52))
        angle = math.radians(sampler.uniform(-5, 5))
        canvas = Canvas(sampler, corpus, PHOTO_SHAPE, renderer.pen, line.height, angle)
        canvas.add_line(line, PHOTO_SHAPE[1] / 2, PHOTO_SHAPE[0] * sampler.uniform(0.3, 0.7))
        photos.append((canvas.render_scene().gray_image, digits))
    return photos


def _load_probe_dataset() -> GlyphDataset:
    glyphs, labels = load_probe_digits()
    return GlyphDataset.from_glyphs("probe digits", glyphs, np.asarray(labels).astype(str))
