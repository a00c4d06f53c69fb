"""Samples for an ink model: contrast maps of synthetic scenes, with their target maps."""

import numpy as np

from inkread.array_types import ImageArray
from inkread.detection.channels import INK_CLASSES, KERNEL_FRACTION, OUTPUT_STRIDE, TEXT
from inkread.detection.multiscale import compute_initial_scale
from inkread.detection.preprocess import NEUTRAL, normalize_local_contrast
from inkread.imaging.resize import ImagePyramid
from inkread_train.data.samples import Samples
from inkread_train.synth.corpus import Corpus
from inkread_train.synth.generators.ink_targets import render_targets
from inkread_train.synth.handwriting.shapes import ShapeBank
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.scene.canvas import Scene
from inkread_train.synth.scene.composer import SceneComposer

SAMPLE_SIDE = 160
# Frames in the first pass, as rows and columns, and a part of a frame in a later pass.
PAGE_SHAPE_WEIGHTS = {
    (120, 160): 4,
    (104, 160): 1.5,
    (160, 120): 1.2,
    (139, 139): 0.8,
    (160, 160): 3,
}
TEXT_HEIGHT_WEIGHTS = {(3, 7): 1, (6, 14): 2.7, (12, 45): 5.5, (42, 90): 1.9, (85, 135): 1.3}
CLEAN_PROBABILITY = 0.65
QUARTER_TURN_WEIGHTS = {0: 92, 1: 3, 2: 2, 3: 3}


class InkGenerator:
    """With the `classes` of a format-1 model, the targets are whole lines without geometry."""

    def __init__(self, corpus: Corpus, classes: str = INK_CLASSES) -> None:
        self._bank, self._has_geometry = ShapeBank(corpus), classes == INK_CLASSES

    def generate(self, sampler: RandomSampler, count: int) -> list[Samples]:
        images = np.full((count, SAMPLE_SIDE, SAMPLE_SIDE), NEUTRAL, np.uint8)
        side = SAMPLE_SIDE // OUTPUT_STRIDE
        targets = np.zeros((count, side, side, len(INK_CLASSES)), np.uint8)
        for image, target in zip(images, targets, strict=True):
            # Scenes are stacked until the sample is full, each padded as the reader pads it.
            top, has_fields = 0, sampler.sample_bernoulli(0.24)
            while top <= SAMPLE_SIDE - 64:
                scene, scale = (
                    self._sample_field(sampler) if has_fields or top else self._sample_page(sampler)
                )
                gray_image = ImagePyramid(scene.gray_image).resize_to_scale(scale)
                contrast = normalize_local_contrast(gray_image)
                kernel_fraction = KERNEL_FRACTION if self._has_geometry else 1.0
                _paste(image[top:], contrast)
                maps = render_targets(scene.lines, gray_image.shape, scale, kernel_fraction)
                _paste(target[top // OUTPUT_STRIDE :], maps)
                top += len(contrast)
        return [Samples(images, targets if self._has_geometry else targets[..., TEXT])]

    def _sample_page(self, sampler: RandomSampler) -> tuple[Scene, float]:
        shape = sampler.sample_weighted(PAGE_SHAPE_WEIGHTS)
        height = min(
            sampler.sample_log_uniform(*sampler.sample_weighted(TEXT_HEIGHT_WEIGHTS)),
            0.96 * shape[0],
        )
        # Reducing a frame leaves a thin stroke far fainter than any that is drawn at this size.
        zoom = 2 if sampler.sample_bernoulli(0.4) else 1
        composer = SceneComposer(self._bank, sampler, sampler.sample_bernoulli(CLEAN_PROBABILITY))
        scene = composer.compose_page((zoom * shape[0], zoom * shape[1]), zoom * height)
        for _ in range(sampler.sample_weighted(QUARTER_TURN_WEIGHTS)):
            scene = scene.rotate_counterclockwise()
        return scene, 1 / zoom

    def _sample_field(self, sampler: RandomSampler) -> tuple[Scene, float]:
        composer = SceneComposer(self._bank, sampler, sampler.sample_bernoulli(0.4))
        if sampler.sample_bernoulli(0.15):
            scene = composer.compose_glyph()
        elif sampler.sample_bernoulli(0.35):  # a short word can look like a sideways digit
            scene = composer.compose_word_field(sampler.sample_log_uniform(16, 60))
        else:
            scene = composer.compose_field(
                sampler.choice([1, 1, 3, 4, 6]), sampler.sample_log_uniform(9, 70)
            )
        return scene, compute_initial_scale(*scene.gray_image.shape[::-1])


def _paste(destination: ImageArray, source: ImageArray) -> None:
    window = destination[: source.shape[0], : source.shape[1]]
    window[:] = source[: window.shape[0], : window.shape[1]]
