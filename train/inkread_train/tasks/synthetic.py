"""The base of the strip and ink tasks, whose samples are generated during training."""

from collections.abc import Iterator, Sequence

import numpy as np

from inkread.errors import InkreadError
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.samples import Samples, bucket_by_shape, pad_and_concatenate
from inkread_train.data.splits import Split
from inkread_train.data.strings import StringSample
from inkread_train.recipes.schema import Recipe
from inkread_train.synth.corpus import Corpus, select_held_out, split_strings
from inkread_train.synth.prefetcher import GeneratorFactory, SamplePrefetcher
from inkread_train.synth.sampler import RandomSampler
from inkread_train.tasks.base import Task

MAX_REPRESENTATIVE_COUNT = 250


class SyntheticTask(Task):
    def __init__(
        self,
        recipe: Recipe,
        dataset: GlyphDataset,
        split: Split,
        strings: Sequence[StringSample],
        create_generator: GeneratorFactory,
        max_test_count: int,
    ) -> None:
        if not recipe.synthetic:
            raise InkreadError(
                f"{recipe.name} trains on synthetic samples. Set --synthetic above 0"
            )
        training_strings, held_out_strings = split_strings(strings)
        is_held_out = select_held_out(dataset.writers.tolist())[split.train]
        corpus = Corpus(dataset.select_samples(split.train[~is_held_out]), training_strings)
        self._prefetcher = SamplePrefetcher(create_generator, corpus, recipe)
        held_out_glyphs = dataset.select_samples(
            np.concatenate([split.validation, split.test, split.train[is_held_out]])
        )
        held_out = create_generator(Corpus(held_out_glyphs, held_out_strings))
        # A short run validates on less, but a small test set would refuse good models by chance.
        test_count = min(max_test_count, max(2 * recipe.synthetic, 16))
        validation_count = min(test_count // 2, max(recipe.synthetic // 2, 8))
        representative_count = min(test_count // 4, MAX_REPRESENTATIVE_COUNT)
        self.validation = pad_and_concatenate(
            held_out.generate(RandomSampler("validation"), validation_count)
        )
        self.check = pad_and_concatenate(held_out.generate(RandomSampler("check"), test_count))
        self.representative = pad_and_concatenate(
            create_generator(corpus).generate(RandomSampler(recipe.seed), representative_count)
        )

    def augment_batch(self, batch: Samples, rng: np.random.Generator) -> Samples:
        """Return `batch` with random perturbations, since each sample serves several epochs."""
        return batch

    def iterate_batches(self, stage: Recipe, epoch: int) -> tuple[int, Iterator[Samples]]:
        rng = np.random.default_rng([stage.seed, epoch])
        plan = [
            (bucket, indices)
            for bucket in bucket_by_shape(self._prefetcher.get_epoch_samples(epoch))
            for indices in np.array_split(
                rng.permutation(bucket.size), -(-bucket.size // stage.batch_size)
            )
        ]
        shuffled = (plan[index] for index in rng.permutation(len(plan)))
        return len(plan), (
            self.augment_batch(bucket.select(indices), rng) for bucket, indices in shuffled
        )
