"""Labeled handwriting of more than one character: images of text, and pen strokes of words."""

import re
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from inkread.array_types import Array
from inkread.geometry import RotatedBox


class StringSample(NamedTuple):
    text: str  # as labeled; "" for a background photograph
    writer: str  # the stem of its source, ":", and the writer's name if it is known
    image: bytes | None = None  # the encoded file
    strokes: list[Array] | None = None  # float32 polylines of shape (n, 2)


class LabeledLine(NamedTuple):
    """One text line, cropped with its surroundings from a labeled image."""

    text: str  # "" for a region without digits
    image: bytes  # PNG
    region: RotatedBox  # in the pixels of `image`
    has_marks: bool = False  # whether `text` has all of the line's punctuation, or only digits


def contains_mark(text: str) -> bool:
    return re.search("[-.,:/]", text) is not None


def extract_digits(text: str) -> str:
    return re.sub("[^0-9]", "", text)


def compute_string_hashes(strings: Sequence[StringSample]) -> Array:
    """Return a 64-bit hash of the label and the image or strokes of each sample."""
    digests = []
    for sample in strings:
        content = sample.image or b"".join(stroke.tobytes() for stroke in sample.strokes or [])
        digests.append(blake2b(ascii(sample.text).encode() + content, digest_size=8).digest())
    return np.frombuffer(b"".join(digests), "<u8")
