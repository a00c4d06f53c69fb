"""Fine-tuning on one user's samples, interleaved with the batches of a general task."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from inkread_train.augmentation.glyph import augment_glyphs
from inkread_train.augmentation.strip import augment_strips
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.samples import Samples, bucket_by_shape
from inkread_train.recipes.schema import Recipe
from inkread_train.synth.corpus import Corpus
from inkread_train.synth.generators.strip import StripGenerator
from inkread_train.synth.sampler import RandomSampler
from inkread_train.tasks.base import Task

USER_BATCH_INTERVAL = 3  # general batches for each batch of the user's samples
USER_STRIP_COUNT = 1000


class FineTuningTask(Task):
    """A task with the model, loss and held-out samples of `general_task`."""

    # Freeze the batch normalization statistics: batches from one writer would bias them.
    frozen_batch_norm_fraction = 1.0

    def __init__(self, general_task: Task) -> None:
        self._general_task = general_task
        self.metadata, self.input_shape = general_task.metadata, general_task.input_shape
        self.output_count, self.use_xla = general_task.output_count, general_task.use_xla
        self.validation, self.check = general_task.validation, general_task.check
        self.representative = general_task.representative

    def compute_loss(self, outputs: Any, labels: Any) -> Any:
        return self._general_task.compute_loss(outputs, labels)


class PersonalizationTask(FineTuningTask):
    def __init__(self, general_task: Task, user_glyphs: GlyphDataset) -> None:
        super().__init__(general_task)
        self._user_buckets = [Samples(user_glyphs.images, user_glyphs.classes)]
        if self.metadata.kind == "strip":
            generator = StripGenerator(
                Corpus(user_glyphs, single_writer=True), self.metadata.classes
            )
            self._user_buckets = bucket_by_shape(
                generator.generate(RandomSampler(0), USER_STRIP_COUNT)
            )

    def iterate_batches(self, stage: Recipe, epoch: int) -> tuple[int, Iterator[Samples]]:
        general_count, general_batches = self._general_task.iterate_batches(stage, epoch)
        rng = np.random.default_rng([stage.seed, epoch, 1])
        sizes = np.array([bucket.size for bucket in self._user_buckets])

        def interleave_batches() -> Iterator[Samples]:
            for step, general_batch in enumerate(general_batches):
                if step % USER_BATCH_INTERVAL == 0:
                    bucket = self._user_buckets[rng.choice(len(sizes), p=sizes / sizes.sum())]
                    batch = bucket.select(rng.integers(bucket.size, size=stage.batch_size))
                    if self.metadata.kind == "strip":
                        yield augment_strips(batch, rng)
                    else:
                        yield Samples(
                            augment_glyphs(batch.images, stage.augment, rng), batch.labels
                        )
                yield general_batch

        return general_count + -(-general_count // USER_BATCH_INTERVAL), interleave_batches()
