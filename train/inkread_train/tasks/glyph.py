"""Classification of single digits."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from inkread.array_types import Array
from inkread.charset import DIGITS, OTHER
from inkread.inference.metadata import ModelMetadata
from inkread.recognition.glyph_normalization import GLYPH_SIZE
from inkread_train.augmentation.corruptions import select_representative_glyphs
from inkread_train.augmentation.glyph import augment_glyphs
from inkread_train.backend import tf
from inkread_train.data.dataset import DIGIT_LOOKALIKES, GlyphDataset
from inkread_train.data.samples import Samples, concatenate_samples
from inkread_train.data.splits import Split
from inkread_train.recipes.schema import Recipe
from inkread_train.synth.corpus import Corpus
from inkread_train.synth.generators.glyph import GlyphGenerator
from inkread_train.synth.prefetcher import SamplePrefetcher
from inkread_train.tasks.base import Task

# Non-digit samples in an epoch, relative to digits. Unlimited, they could be the largest class.
MAX_NON_DIGIT_RATIO = 0.12


class GlyphTask(Task):
    """A label is a class index: 0 to 9, or 10 for "not a digit"."""

    input_shape = (GLYPH_SIZE, GLYPH_SIZE)

    def __init__(
        self, recipe: Recipe, dataset: GlyphDataset, split: Split, classes: str = ""
    ) -> None:
        training_set = dataset.select_samples(split.train)
        is_non_digit = ~np.isin(training_set.labels, list(DIGITS + DIGIT_LOOKALIKES))
        self._digits = _to_samples(training_set.select_samples(training_set.is_digit))
        self._non_digits = _to_samples(training_set.select_samples(is_non_digit))
        self._prefetchers = {
            count: SamplePrefetcher(
                GlyphGenerator, Corpus(training_set), replace(recipe, synthetic=count)
            )
            for count in {stage.synthetic for stage in recipe.get_stages()} - {0}
        }
        has_non_digits = recipe.not_a_digit and bool(self._non_digits.size or self._prefetchers)
        self.metadata = ModelMetadata("glyph", classes or DIGITS + OTHER * has_non_digits)
        self.output_count = len(self.metadata.classes)
        # XLA is faster where per-step overhead dominates, and oneDNN on large convolutions.
        # XLA has no deterministic gradient of max pooling.
        has_pooling = any(layer.type == "pool" for layer in recipe.layers)
        self.use_xla = recipe.layers[0].stride != 1 and not has_pooling
        self._label_smoothing = recipe.label_smoothing

        test_indices = split.test if len(split.test) else split.validation
        self.validation, self.check = (
            _to_samples(dataset.select_samples(indices).select_labeled_digits())
            for indices in (split.validation, test_indices)
        )
        self.representative = select_representative_glyphs(self._digits, recipe.seed)

    def iterate_batches(self, stage: Recipe, epoch: int) -> tuple[int, Iterator[Samples]]:
        rng = np.random.default_rng([stage.seed, epoch])
        non_digit_count = round(MAX_NON_DIGIT_RATIO * self._digits.size)
        non_digit_indices = rng.permutation(self._non_digits.size)[:non_digit_count]
        parts = [self._digits, self._non_digits.select(non_digit_indices)]
        if stage.synthetic:
            parts += self._prefetchers[stage.synthetic].get_epoch_samples(epoch)
        samples = concatenate_samples(parts)
        samples = samples.select(samples.labels < self.output_count)

        order = rng.permutation(samples.size * (1 + stage.copies))
        batch_size = min(stage.batch_size, len(order))
        batch_count = len(order) // batch_size

        def build_batch(indices: Array) -> Samples:
            images, labels = samples.select(indices % samples.size)
            augmented = augment_glyphs(images, stage.augment, rng)
            is_original = (indices < samples.size) & (stage.copies > 0)
            return Samples(np.where(is_original[:, None, None], images, augmented), labels)

        batch_indices = order[: batch_count * batch_size].reshape(batch_count, batch_size)
        return batch_count, map(build_batch, batch_indices)

    def compute_loss(self, outputs: Any, labels: Any) -> Any:
        off_value = self._label_smoothing / self.output_count
        on_value = 1 - self._label_smoothing + off_value
        targets = tf.one_hot(labels, self.output_count, on_value, off_value)
        return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(targets, outputs))


def _to_samples(dataset: GlyphDataset) -> Samples:
    return Samples(dataset.images, dataset.classes)
