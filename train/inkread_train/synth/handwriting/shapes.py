"""Character and word shapes, from the corpus, the templates and the fonts."""

import string
from functools import cached_property, lru_cache

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray, to_float32
from inkread.charset import DIGITS
from inkread_train.synth.corpus import Corpus, compute_cumulative_weights, decode_sample
from inkread_train.synth.handwriting import fonts, templates
from inkread_train.synth.handwriting.skeleton import trace_skeleton
from inkread_train.synth.sampler import RandomSampler


class Shape:
    """A character or word one unit high and `width` wide, as polylines and optionally a bitmap."""

    def __init__(self, paths: list[Array] | None = None, bitmap: ImageArray | None = None) -> None:
        self.bitmap = None
        if paths is not None:
            self.paths, self.width = _normalize_paths(paths, max_aspect_ratio=3)
        elif bitmap is not None:
            x, y, width, height = cv2.boundingRect(cv2.compare(bitmap, 60, cv2.CMP_GT))
            self.bitmap = bitmap[y : y + max(height, 1), x : x + max(width, 1)]
            self.width = self.bitmap.shape[1] / self.bitmap.shape[0]

    @classmethod
    def from_word_strokes(cls, strokes: list[Array]) -> "Shape":
        shape = cls()
        shape.paths, shape.width = _normalize_paths(strokes, max_aspect_ratio=30)
        return shape

    @cached_property
    def paths(self) -> list[Array]:
        assert self.bitmap is not None
        scale = 2 if self.bitmap.shape[0] <= 28 else 1
        large = cv2.resize(self.bitmap, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        paths = trace_skeleton(large) or [np.array([[0, 0], large.shape[::-1]], np.float32)]
        return [path / len(large) for path in paths]


def _normalize_paths(paths: list[Array], max_aspect_ratio: float) -> tuple[list[Array], float]:
    points = np.concatenate(paths)
    corner = points.min(axis=0)
    width, height = (points.max(axis=0) - corner).tolist()
    height = max(height, width / max_aspect_ratio, 1e-6)
    # OpenCV draws nothing for a polyline of one point.
    paths = [path if len(path) > 1 else path.repeat(2, axis=0) for path in paths]
    return [(path - corner) / np.float32(height) for path in paths], width / height


class ShapeBank:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus, characters = corpus, corpus.characters
        self._indices: dict[str, tuple[list[int], list[float]]] = {}
        for label in np.unique(characters.labels).tolist():
            indices = np.flatnonzero(characters.labels == label)
            weights = compute_cumulative_weights(characters.writers[indices].tolist())
            self._indices[label] = indices.tolist(), weights
        self.get_character = lru_cache(None)(self._build_character)
        self._get_word_image = lru_cache(None)(self._build_word_image)
        self.has_letters = all(letter in self._indices for letter in string.ascii_letters)

    def has_character(self, character: str) -> bool:
        return character in self._indices

    def sample_character(self, character: str, sampler: RandomSampler) -> Shape:
        if character in self._indices:
            indices, weights = self._indices[character]
            return self.get_character(sampler.choices(indices, cum_weights=weights)[0])
        if character in DIGITS:
            return sample_template(character, sampler)
        return typeset_shape(fonts.sample_font(fonts.HANDWRITTEN, sampler), character)

    def sample_word(self, sampler: RandomSampler, as_bitmap: bool) -> Shape | None:
        """Return a real handwritten word, or None if the corpus has none in that form."""
        if as_bitmap:
            count = len(self.corpus.word_images)
            return self._get_word_image(sampler.randrange(count)) if count else None
        words = self.corpus.stroke_words
        return Shape.from_word_strokes(sampler.choice(words).strokes or []) if words else None

    def _build_character(self, index: int) -> Shape:
        characters = self.corpus.characters
        strokes = characters.strokes[index]
        shape = Shape(bitmap=characters.images[index]) if strokes is None else Shape(strokes)
        is_one = characters.labels[index] == "1" and not self.corpus.single_writer
        return _remove_slant(shape) if is_one else shape

    def _build_word_image(self, index: int) -> Shape:
        gray_image = decode_sample(self.corpus.word_images[index])
        ink = cv2.subtract(np.full_like(gray_image, np.median(gray_image)), gray_image)
        return Shape(bitmap=cv2.normalize(ink, None, 0, 255, cv2.NORM_MINMAX))


def _remove_slant(one: Shape) -> Shape:
    """Straighten a plain 1, which would be a slash if it leaned more than its line."""
    x, y = np.concatenate(one.paths).T
    slope = float(((x - x.mean()) * (y - y.mean())).mean() / (y.var() + 1e-6))
    if abs(slope) < 0.15 or np.ptp(x - slope * y) > 0.2:
        return one
    return Shape([path @ to_float32([[1.0, 0.0], [-0.85 * slope, 1.0]]) for path in one.paths])


def sample_template(character: str, sampler: RandomSampler) -> Shape:
    forms = templates.DIGIT_TEMPLATES.get(character) or templates.SYMBOL_TEMPLATES[character][0]
    jitter = sampler.uniform(0.1, 0.34) if character in DIGITS else 0.2
    return Shape(templates.trace_template(sampler.choice(forms), sampler, jitter))


@lru_cache(4096)
def typeset_shape(font: str, text: str) -> Shape:
    return Shape(bitmap=fonts.typeset_text(font, text).bitmap)
