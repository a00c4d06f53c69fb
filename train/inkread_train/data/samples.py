"""Batches of model inputs with their labels."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from inkread.array_types import Array, ImageArray


class Samples(NamedTuple):
    """`labels` has one entry for each image, in the form that the model kind's task defines."""

    images: ImageArray
    labels: Array

    @property
    def size(self) -> int:
        return len(self.images)

    def select(self, indices: Array | slice) -> "Samples":
        return Samples(self.images[indices], self.labels[indices])


def concatenate_samples(parts: list[Samples]) -> Samples:
    return Samples(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def bucket_by_shape(parts: list[Samples]) -> list[Samples]:
    """Return one Samples for each image shape in `parts`."""
    buckets = defaultdict(list)
    for part in parts:
        buckets[part.images.shape[1:]].append(part)
    return [concatenate_samples(bucket) for bucket in buckets.values()]


def pad_and_concatenate(parts: list[Samples]) -> Samples:
    """Concatenate `parts` after zero-padding their images on the right to the largest width."""
    width = max(part.images.shape[2] for part in parts)
    return concatenate_samples(
        [
            Samples(np.pad(images, ((0, 0), (0, 0), (0, width - images.shape[2]))), labels)
            for images, labels in parts
        ]
    )
