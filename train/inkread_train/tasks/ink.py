"""Training the text detector."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from inkread.detection.channels import INK_CLASSES
from inkread.inference.metadata import ModelMetadata
from inkread_train.augmentation.ink import augment_scenes
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.samples import Samples
from inkread_train.data.splits import Split
from inkread_train.data.strings import StringSample
from inkread_train.recipes.schema import Recipe
from inkread_train.synth.generators.ink import InkGenerator
from inkread_train.tasks.ink_loss import compute_ink_loss
from inkread_train.tasks.synthetic import SyntheticTask

MAX_TEST_COUNT = 400


class InkTask(SyntheticTask):
    input_shape = (None, None)

    def __init__(
        self,
        recipe: Recipe,
        dataset: GlyphDataset,
        split: Split,
        classes: str = "",
        strings: Sequence[StringSample] = (),
    ) -> None:
        classes = classes or INK_CLASSES
        self.metadata, self.output_count = ModelMetadata("ink", classes), len(classes)
        create_generator = partial(InkGenerator, classes=classes)
        super().__init__(recipe, dataset, split, strings, create_generator, MAX_TEST_COUNT)

    def augment_batch(self, batch: Samples, rng: np.random.Generator) -> Samples:
        return augment_scenes(batch, rng)

    def compute_loss(self, outputs: Any, labels: Any) -> Any:
        return compute_ink_loss(outputs, labels)
