"""The real data that synthesis draws on: characters, words, numbers and photographs."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, compress

import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.imaging.codec import decode_image
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.strings import StringSample

HELD_OUT_WRITER_INTERVAL = 12  # one writer in this many is held out


@dataclass(frozen=True)
class Corpus:
    """With `single_writer`, every digit is drawn from `characters`, never from a template."""

    characters: GlyphDataset
    strings: Sequence[StringSample] = ()
    single_writer: bool = False

    @cached_property
    def stroke_words(self) -> list[StringSample]:
        return [s for s in self.strings if s.strokes and is_word(s.text)]

    @cached_property
    def stroke_numbers(self) -> list[StringSample]:
        return [s for s in self.strings if s.strokes and contains_digit(s.text)]

    @cached_property
    def word_images(self) -> list[StringSample]:
        return [s for s in self.strings if s.image and is_word(s.text)]

    @cached_property
    def number_images(self) -> list[StringSample]:
        return [s for s in self.strings if s.image and contains_digit(s.text)]

    @cached_property
    def backgrounds(self) -> list[StringSample]:
        return [s for s in self.strings if s.image and not s.text]

    @cached_property
    def vocabulary(self) -> list[str]:
        return [s.text for s in self.strings if re.fullmatch("[A-Za-z]{2,12}", s.text)]


def contains_digit(text: str) -> bool:
    return re.search("[0-9]", text) is not None


def is_word(text: str) -> bool:
    """Return True for text without digits that cannot be confused with one, as "l" or "O" can."""
    return not contains_digit(text) and sum(map(str.isalpha, text)) > 1


def decode_sample(sample: StringSample) -> ImageArray:
    assert sample.image is not None
    return decode_image(sample.image, f'the image labelled "{sample.text}"').gray_image


def select_held_out(writers: Sequence[str]) -> Array:
    """Return a mask of the samples to hold out, by a hash of the writer's name without its source.

    One writer can appear in several sources, and is then held out of all of them. Samples of an
    unknown writer, and all samples if there are few writers, are held out by index.
    """
    names = [writer.rpartition(":")[2] for writer in writers]
    has_many_writers = len(set(names)) > HELD_OUT_WRITER_INTERVAL
    keys = ((has_many_writers and name) or str(index) for index, name in enumerate(names))
    return np.array(
        [zlib.crc32(key.encode()) % HELD_OUT_WRITER_INTERVAL == 0 for key in keys], bool
    )


def split_strings(strings: Sequence[StringSample]) -> tuple[list[StringSample], list[StringSample]]:
    """Return the training and the held-out samples."""
    is_held_out = select_held_out([sample.writer for sample in strings])
    return list(compress(strings, ~is_held_out)), list(compress(strings, is_held_out))


def compute_cumulative_weights(writers: Sequence[str]) -> list[float]:
    """Return sampling weights under which each source counts by the square root of its size.

    A writer's name starts with its source, up to the first ":".
    """
    sources = [writer.partition(":")[0] for writer in writers]
    sizes = Counter(sources)
    return list(accumulate(sizes[source] ** -0.5 for source in sources))
