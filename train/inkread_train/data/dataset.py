"""Datasets of single characters, normalized to the input format of a glyph model."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.charset import DIGITS
from inkread.errors import InkreadError
from inkread.recognition.glyph_normalization import GLYPH_SIZE, normalize_glyph_batch

MAX_IMAGE_COUNT = 2_000_000
MIN_IMAGE_SIDE = 8
# Only context distinguishes these from digits, so they are not used as "not a digit" samples.
DIGIT_LOOKALIKES = "OoIliZzSsgqbGBD/"


@dataclass(frozen=True)
class GlyphDataset:
    name: str
    images: ImageArray  # (count, 28, 28), light on dark
    labels: Array  # one character for each image; "" if unlabeled
    writers: Array  # "" if unknown
    strokes: Array  # the pen strokes of each image, or None

    @classmethod
    def from_glyphs(
        cls, name: str, glyphs: ImageArray, labels: Array | None, writers: Array | None = None
    ) -> "GlyphDataset":
        empty_strings = np.full(len(glyphs), "")
        return cls(
            name,
            glyphs,
            empty_strings if labels is None else labels,
            empty_strings if writers is None else writers.astype(str),
            np.full(len(glyphs), None),
        )

    @classmethod
    def create_empty(cls, name: str = "") -> "GlyphDataset":
        return cls.from_glyphs(name, np.zeros((0, GLYPH_SIZE, GLYPH_SIZE), np.uint8), None)

    def __len__(self) -> int:
        return len(self.images)

    @property
    def is_digit(self) -> Array:
        return np.isin(self.labels, list(DIGITS))

    @property
    def classes(self) -> Array:
        """Class indices: 0 to 9 for digits, and 10 for any other label."""
        return np.where(self.is_digit, self.labels, "10").astype(np.int32)

    def select_samples(self, indices: Array) -> "GlyphDataset":
        columns = (self.images, self.labels, self.writers, self.strokes)
        return GlyphDataset(self.name, *(column[indices] for column in columns))

    def select_labeled_digits(self) -> "GlyphDataset":
        if not self.is_digit.any():
            raise InkreadError(
                f"{self.name} has no labelled digits. Pass a dataset with the labels 0 to 9"
            )
        return self.select_samples(self.is_digit)


def concatenate_datasets(datasets: Sequence[GlyphDataset], name: str = "") -> GlyphDataset:
    columns = ("images", "labels", "writers", "strokes")
    return GlyphDataset(
        name or ", ".join(dataset.name for dataset in datasets),
        *(np.concatenate([getattr(dataset, column) for dataset in datasets]) for column in columns),
    )


def compute_image_hashes(images: ImageArray | Sequence[ImageArray]) -> Array:
    """Return a 64-bit hash of the pixels of each image."""
    digests = b"".join(blake2b(image.tobytes(), digest_size=8).digest() for image in images)
    return np.frombuffer(digests, "<u8")


def build_dataset(
    name: str, images: Array, labels: Array | None, writers: Array | None = None
) -> GlyphDataset:
    """Validate and normalize raw arrays.

    `images` may be flat or square, from 0 to 1 or 0 to 255; `labels` may be one-hot.
    """
    if images.ndim == 2 and (side := round(images.shape[1] ** 0.5)) ** 2 == images.shape[1]:
        images = images.reshape(len(images), side, side)
    if images.ndim == 4 and images.shape[1] == 1:
        images = images[:, 0]
    if images.ndim == 4 and images.shape[3] in (1, 3):
        images = images.mean(axis=3)
    is_numeric = images.dtype.kind in "buif"
    if images.ndim != 3 or not is_numeric or min(images.shape[1:]) < MIN_IMAGE_SIDE:
        raise InkreadError(
            f"{name} has images of shape {images.shape}. "
            "Store them as a numeric array of shape (count, height, width)"
        )
    if not 0 < len(images) <= MAX_IMAGE_COUNT:
        raise InkreadError(f"{name} has {len(images):,} images. Pass 1 to {MAX_IMAGE_COUNT:,}")
    if not (images.min() >= 0 and (max_value := images.max()) <= 255):
        raise InkreadError(f"{name} has pixels outside 0 to 255. Store them as 0 to 255 or 0 to 1")
    if images.dtype != np.uint8 or max_value <= 1:
        images = np.rint(images * (255.0 if max_value <= 1 else 1.0)).astype(np.uint8)
    labels = None if labels is None else _normalize_labels(name, labels)
    for column in (labels, writers):
        if column is not None and column.shape != (len(images),):
            raise InkreadError(
                f"{name} has {len(images):,} images but {column.size:,} labels or writers. "
                "Store one for each image"
            )
    return GlyphDataset.from_glyphs(name, normalize_glyph_batch(images), labels, writers)


def _normalize_labels(name: str, labels: Array) -> Array:
    if labels.ndim == 2 and labels.shape[1] == len(DIGITS):
        labels = labels.argmax(axis=1)
    labels = labels.reshape(-1)
    if labels.dtype.kind == "f" and (labels == np.rint(labels)).all():
        labels = labels.astype(int)
    strings = labels.astype(str)
    if (is_invalid := np.char.str_len(strings) != 1).any():
        raise InkreadError(
            f"{name} has the label {str(strings[is_invalid][0])!r}. "
            "A label must be 0 to 9, or one other character"
        )
    return strings.astype("<U1")
