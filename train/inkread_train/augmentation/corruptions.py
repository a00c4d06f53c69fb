"""Fixed camera corruptions of glyphs, for int8 calibration and robustness evaluation."""

from collections.abc import Callable

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.recognition.glyph_normalization import normalize_glyph_batch
from inkread_train.data.samples import Samples
from inkread_train.data.splits import select_balanced_indices

UPSCALED_SIZE = 56  # pixels
REPRESENTATIVE_COUNT = 500
Corruption = Callable[[ImageArray, np.random.Generator], ImageArray]


def _add_noise(
    image: ImageArray, rng: np.random.Generator, gain: float, standard_deviation: float
) -> ImageArray:
    noise = rng.normal(40, standard_deviation, image.shape)
    noisy: ImageArray = (image * gain + noise).clip(0, 255)
    return noisy.astype(np.uint8)


def _rotate(image: ImageArray, rng: np.random.Generator) -> ImageArray:
    center, angle = (UPSCALED_SIZE / 2, UPSCALED_SIZE / 2), float(rng.choice([-20, 20]))
    rotated: ImageArray = cv2.warpAffine(
        image, cv2.getRotationMatrix2D(center, angle, 1), (UPSCALED_SIZE, UPSCALED_SIZE)
    )
    return rotated


CORRUPTIONS: dict[str, Corruption] = {
    "blur": lambda image, _: cv2.GaussianBlur(image, (0, 0), 2.5),
    "noise": lambda image, rng: _add_noise(image, rng, 0.7, 12),
    "tilt": _rotate,
    "thin pen": lambda image, _: cv2.erode(image, np.ones((3, 3), np.uint8)),
    "thick pen": lambda image, _: cv2.dilate(image, np.ones((4, 4), np.uint8)),
    "low contrast": lambda image, rng: _add_noise(image, rng, 0.08, 1),
}


def apply_corruption(name: str, glyphs: ImageArray, rng: np.random.Generator) -> ImageArray:
    """Upscale `glyphs`, apply CORRUPTIONS[`name`], and normalize them as the device does."""
    upscaled = (cv2.resize(glyph, (UPSCALED_SIZE, UPSCALED_SIZE)) for glyph in glyphs)
    return normalize_glyph_batch(np.stack([CORRUPTIONS[name](image, rng) for image in upscaled]))


def select_representative_glyphs(digits: Samples, seed: int) -> Samples:
    """Return a class-balanced calibration sample whose second half is corrupted."""
    rng = np.random.default_rng(seed)
    images, labels = digits.select(
        select_balanced_indices(digits.labels, REPRESENTATIVE_COUNT, rng)
    )
    groups = np.array_split(np.arange(len(images) // 2, len(images)), len(CORRUPTIONS))
    for name, indices in zip(CORRUPTIONS, groups, strict=True):
        if len(indices):
            images[indices] = apply_corruption(name, images[indices], rng)
    return Samples(images, labels)
