"""Training the line recognizer, with CTC."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from inkread.charset import STRIP_CLASSES
from inkread.errors import InkreadError
from inkread.inference.metadata import ModelMetadata
from inkread.recognition.line_crop import CROP_HEIGHT
from inkread_train.augmentation.strip import augment_strips
from inkread_train.backend import keras
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.samples import Samples
from inkread_train.data.splits import Split
from inkread_train.data.strings import StringSample
from inkread_train.models.pretrained import load_pretrained_model
from inkread_train.models.safe_loading import load_keras_model
from inkread_train.recipes.schema import Recipe
from inkread_train.synth.generators.strip import StripGenerator
from inkread_train.tasks.strip_loss import compute_distillation_loss, compute_strip_loss
from inkread_train.tasks.synthetic import SyntheticTask

MAX_TEST_COUNT = 3000


class StripTask(SyntheticTask):
    input_shape = (CROP_HEIGHT, None)
    frozen_batch_norm_fraction = 0.1

    def __init__(
        self,
        recipe: Recipe,
        dataset: GlyphDataset,
        split: Split,
        classes: str = "",
        strings: Sequence[StringSample] = (),
    ) -> None:
        classes = classes or STRIP_CLASSES
        self.metadata = ModelMetadata("strip", classes)
        # Four box edges follow the classes, then the orientation, which format 1 lacks.
        self.output_count = len(classes) + 4 + (classes == STRIP_CLASSES)
        self._teacher = _load_teacher(recipe.teacher, classes) if recipe.teacher else None
        create_generator = partial(StripGenerator, classes=classes)
        super().__init__(recipe, dataset, split, strings, create_generator, MAX_TEST_COUNT)

    def augment_batch(self, batch: Samples, rng: np.random.Generator) -> Samples:
        return augment_strips(batch, rng)

    def compute_loss(self, outputs: Any, labels: Any) -> Any:
        return compute_strip_loss(outputs, labels, self.metadata.classes)

    def compute_training_loss(self, inputs: Any, outputs: Any, labels: Any) -> Any:
        loss = self.compute_loss(outputs, labels)
        if self._teacher is None:
            return loss
        teacher_outputs = keras.ops.stop_gradient(self._teacher(inputs))
        class_count = len(self.metadata.classes)
        return (loss + compute_distillation_loss(outputs, teacher_outputs, class_count)) / 2


def _load_teacher(name: str, classes: str) -> Any:
    teacher = load_pretrained_model(name)
    if (teacher.recipe.kind, teacher.classes) != ("strip", classes):
        raise InkreadError(
            f"the teacher {name} is not a strip model with the classes {classes!r}. "
            'Set teacher = "strip" in the recipe'
        )
    return load_keras_model(teacher.keras_model_path)
