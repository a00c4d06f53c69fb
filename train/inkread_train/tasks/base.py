"""The interface between the trainer and a model kind: its samples and its loss."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from inkread.inference.metadata import ModelMetadata
from inkread_train.data.samples import Samples
from inkread_train.recipes.schema import Recipe


class Task(ABC):
    metadata: ModelMetadata
    input_shape: tuple[int | None, int | None]
    output_count: int
    use_xla = False
    # The final fraction of the epochs in which batch normalization uses its moving statistics, as
    # inference does. This matters if batches differ in distribution, as width buckets do.
    frozen_batch_norm_fraction = 0.0
    validation: Samples  # for early stopping and confidence calibration
    check: Samples  # the test set of `convert`'s quantization validation
    representative: Samples  # training inputs with camera corruptions, for int8 calibration

    @abstractmethod
    def iterate_batches(self, stage: Recipe, epoch: int) -> tuple[int, Iterator[Samples]]:
        """Return the batch count and the batches of `epoch`, determined by the arguments."""

    @abstractmethod
    def compute_loss(self, outputs: Any, labels: Any) -> Any:
        """Return the mean loss of a batch, as a tensor."""

    def compute_training_loss(self, inputs: Any, outputs: Any, labels: Any) -> Any:
        """Return the loss to minimize. `inputs` are the batch as the model received it."""
        return self.compute_loss(outputs, labels)
