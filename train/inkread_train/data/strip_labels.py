"""The label array of a strip sample.

It has a row of class, left, right, top, bottom and mode for each character, and is padded with
class -1. The mode is the same in every row. Format-1 runs stored no mode column.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.charset import OTHER
from inkread.recognition.line_crop import pad_to_width_bucket
from inkread_train.data.samples import Samples

MAX_CROP_WIDTH = 256
MAX_CHARACTER_COUNT = 28
MODE_COLUMN = 5


class LabelMode(IntEnum):
    """What a label says about its crop."""

    BOXES = 0  # every character, with its box
    MARKS = 1  # the digits and the punctuation; "." stands for "," too
    DIGITS = 2  # only the digits
    ROTATED = 3  # only that the crop is sideways or upside down


class LabelRow(NamedTuple):
    character: str
    left: float = 0.0
    right: float = 0.0
    top: float = 0.0
    bottom: float = 0.0


def encode_label(rows: Sequence[LabelRow], mode: LabelMode, classes: str) -> Array:
    """A character that is not in `classes` becomes OTHER."""
    label = np.full((MAX_CHARACTER_COUNT, MODE_COLUMN + 1), -1, np.float32)
    label[:, MODE_COLUMN] = mode
    for index, (character, *edges) in enumerate(rows):
        label[index, :MODE_COLUMN] = (
            classes.index(character if character in classes else OTHER),
            *edges,
        )
    return label


def get_label_modes(labels: Array) -> Array:
    """Return the LabelMode of each of a batch of `labels`."""
    has_modes = labels.shape[2] > MODE_COLUMN
    return (
        labels[:, 0, MODE_COLUMN].astype(int)
        if has_modes
        else np.full(len(labels), LabelMode.BOXES)
    )


def stack_by_width(examples: Iterable[tuple[ImageArray, Array]]) -> list[Samples]:
    """Pad each crop to its width bucket, and return one Samples for each width."""
    buckets = defaultdict(list)
    for pixels, label in examples:
        padded = pad_to_width_bucket(pixels)
        buckets[padded.shape[1]].append((padded, label))
    return [Samples(*map(np.stack, zip(*pairs, strict=True))) for pairs in buckets.values()]
