"""Deterministic generation of synthetic samples in a background process, one shard per epoch."""

import multiprocessing
import signal
import weakref
from collections.abc import Callable
from multiprocessing.pool import AsyncResult
from typing import Protocol

import cv2

from inkread_train.data.samples import Samples
from inkread_train.recipes.schema import Recipe
from inkread_train.synth.corpus import Corpus
from inkread_train.synth.sampler import RandomSampler


class SampleGenerator(Protocol):
    def generate(self, sampler: RandomSampler, count: int) -> list[Samples]: ...


GeneratorFactory = Callable[[Corpus], SampleGenerator]


class SamplePrefetcher:
    """Each epoch adds a shard of `recipe.synthetic` samples, and uses the last `recipe.reuse`."""

    def __init__(self, create_generator: GeneratorFactory, corpus: Corpus, recipe: Recipe) -> None:
        self._recipe = recipe
        self._epoch_count = sum(stage.epochs for stage in recipe.get_stages())
        self._shards: dict[int, AsyncResult[list[Samples]]] = {}
        # A thread would halve the speed of training by contending for the GIL.
        context = multiprocessing.get_context("spawn")
        self._worker = context.Pool(1, _initialize_worker, (create_generator, corpus))
        weakref.finalize(self, self._worker.terminate)
        self._schedule_shards(0)  # the worker starts while the trainer is being built

    def get_epoch_samples(self, epoch: int) -> list[Samples]:
        indices = self._schedule_shards(epoch)
        return [samples for index in indices for samples in self._shards[index].get()]

    def _schedule_shards(self, epoch: int) -> range:
        """Submit the shards of `epoch` and of the next epoch. Return the indices of the former."""
        recipe = self._recipe
        indices = range(max(epoch - recipe.reuse + 1, 0), epoch + 1)
        self._shards = {
            index: self._shards.get(index)
            or self._worker.apply_async(
                _generate_shard, (f"{recipe.seed}/{index}", recipe.synthetic)
            )
            for index in range(indices[0], min(epoch + 2, self._epoch_count))
        }
        return indices


_generator: SampleGenerator  # set in the worker process


def _initialize_worker(create_generator: GeneratorFactory, corpus: Corpus) -> None:
    global _generator
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the trainer handles Ctrl-C
    cv2.setNumThreads(1)
    _generator = create_generator(corpus)


def _generate_shard(seed: str, count: int) -> list[Samples]:
    return _generator.generate(RandomSampler(seed), count)
