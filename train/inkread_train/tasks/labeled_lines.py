"""Fine-tuning a strip model on a user's labeled lines, shuffled among a general task's batches."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.imaging.codec import decode_image
from inkread.imaging.resize import ImagePyramid
from inkread.recognition.line_crop import crop_text_line
from inkread_train.augmentation.strip import augment_strips
from inkread_train.data.samples import Samples, pad_and_concatenate
from inkread_train.data.strings import LabeledLine
from inkread_train.data.strip_labels import stack_by_width
from inkread_train.recipes.schema import Recipe
from inkread_train.synth.generators.real_strings import encode_transcript, jitter_region
from inkread_train.synth.sampler import RandomSampler
from inkread_train.tasks.base import Task
from inkread_train.tasks.personalization import FineTuningTask

USER_SAMPLE_RATIO = 4  # user samples in an epoch, relative to the recipe's `synthetic`
CALIBRATION_LINE_COUNT = 100
WIDTH_SCALE_RANGE = (0.8, 1.25)
STROKE_WIDTH_PROBABILITY = 0.4


class LabeledLineTask(FineTuningTask):
    def __init__(self, general_task: Task, lines: Sequence[LabeledLine]) -> None:
        super().__init__(general_task)
        self._lines = lines
        # The int8 ranges must also cover the activations of the user's images.
        buckets = self._generate_buckets(RandomSampler("calibration"), CALIBRATION_LINE_COUNT)
        self.representative = pad_and_concatenate([self.representative, *buckets])

    def iterate_batches(self, stage: Recipe, epoch: int) -> tuple[int, Iterator[Samples]]:
        rng = np.random.default_rng([stage.seed, epoch, 1])
        sampler = RandomSampler(f"{stage.seed}/{epoch}/lines")
        user_batches = [
            bucket.select(indices)
            for bucket in self._generate_buckets(sampler, USER_SAMPLE_RATIO * stage.synthetic)
            for indices in np.array_split(
                np.arange(bucket.size), -(-bucket.size // stage.batch_size)
            )
        ]
        general_count, general_batches = self._general_task.iterate_batches(stage, epoch)
        order = rng.permutation(len(user_batches) + general_count)
        return len(order), (
            augment_strips(user_batches[index], rng)
            if index < len(user_batches)
            else next(general_batches)
            for index in order
        )

    def _generate_buckets(self, sampler: RandomSampler, count: int) -> list[Samples]:
        """Return `count` perturbed crops, which use all lines about equally often."""
        indices = sampler.sample(range(len(self._lines)), min(count, len(self._lines)))
        lines = (self._lines[indices[position % len(indices)]] for position in range(count))
        return stack_by_width(self._sample_example(sampler, line) for line in lines)

    def _sample_example(
        self, sampler: RandomSampler, line: LabeledLine
    ) -> tuple[ImageArray, Array]:
        gray_image = decode_image(line.image, f"the line {line.text!r}").gray_image
        if sampler.sample_bernoulli(STROKE_WIDTH_PROBABILITY):
            operation = sampler.choice([cv2.erode, cv2.dilate])
            changed, weight = (
                operation(gray_image, np.ones((2, 2), np.uint8)),
                sampler.uniform(0.3, 0.8),
            )
            gray_image = cv2.addWeighted(changed, weight, gray_image, 1 - weight, 0)
        pixels = crop_text_line(
            ImagePyramid(gray_image), jitter_region(sampler, line.region)
        ).pixels
        width = max(round(pixels.shape[1] * sampler.sample_log_uniform(*WIDTH_SCALE_RANGE)), 1)
        pixels = cv2.resize(pixels, (width, len(pixels)), interpolation=cv2.INTER_AREA)
        return pixels, encode_transcript(line.text, line.has_marks, self.metadata.classes)
