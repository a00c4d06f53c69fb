"""Strip samples from real images of one text line each, located by the real detector."""

import re
from collections.abc import Sequence
from itertools import islice

import cv2

from inkread.array_types import Array, ImageArray
from inkread.charset import STRIP_CLASSES
from inkread.detection.detector import TextDetector
from inkread.detection.multiscale import detect_text
from inkread.geometry import RotatedBox
from inkread.imaging.resize import ImagePyramid
from inkread.inference.model import TFLiteModel
from inkread.inference.paths import DEFAULT_DETECTION_MODEL
from inkread.recognition.line_crop import crop_text_line
from inkread_train.data.samples import Samples
from inkread_train.data.strings import StringSample
from inkread_train.data.strip_labels import (
    MAX_CHARACTER_COUNT,
    MAX_CROP_WIDTH,
    LabelMode,
    LabelRow,
    encode_label,
    stack_by_width,
)
from inkread_train.synth.corpus import compute_cumulative_weights, contains_digit, decode_sample
from inkread_train.synth.sampler import RandomSampler

MAX_ATTEMPT_FACTOR = 20
MIN_DIGIT_WIDTH = 0.22  # line heights; a shorter region cannot hold all digits of its label


class RealStringGenerator:
    """`mark_probability` is how often a label's punctuation is enforced, and not optional."""

    def __init__(
        self,
        strings: Sequence[StringSample],
        mark_probability: float = 0.5,
        classes: str = STRIP_CLASSES,
    ) -> None:
        self._strings, self._mark_probability, self._classes = strings, mark_probability, classes
        self._detector = TextDetector(TFLiteModel.load(DEFAULT_DETECTION_MODEL))
        self._weights = compute_cumulative_weights([sample.writer for sample in strings])
        self._regions: dict[int, RotatedBox | None] = {}

    def generate(self, sampler: RandomSampler, count: int) -> list[Samples]:
        attempts = (self.sample_example(sampler) for _ in range(MAX_ATTEMPT_FACTOR * count))
        return stack_by_width(islice(filter(None, attempts), count))

    def sample_example(self, sampler: RandomSampler) -> tuple[ImageArray, Array] | None:
        """Return a jittered crop of a random string and its label, or None if it has no line."""
        index = sampler.choices(range(len(self._strings)), cum_weights=self._weights)[0]
        if (region := self.locate_line(index)) is None:
            return None
        sample = self._strings[index]
        pyramid = ImagePyramid(decode_sample(sample))
        pixels = crop_text_line(pyramid, jitter_region(sampler, region)).pixels
        width = min(round(pixels.shape[1] * sampler.sample_log_uniform(0.85, 1.2)), MAX_CROP_WIDTH)
        pixels = cv2.resize(pixels, (max(width, 1), len(pixels)), interpolation=cv2.INTER_AREA)
        has_marks = sampler.sample_bernoulli(self._mark_probability)
        return pixels, encode_transcript(sample.text, has_marks, self._classes)

    def locate_line(self, index: int) -> RotatedBox | None:
        """Return the region nearest the image's center, extended over the rest of its row."""
        if index not in self._regions:
            sample = self._strings[index]
            pyramid = ImagePyramid(decode_sample(sample))
            regions, line = detect_text(self._detector, pyramid)[0], None
            if regions := [region for region in regions if region.score > 0]:
                line = max(
                    regions,
                    key=lambda r: r.length * r.height * (1 - abs(2 * r.y / pyramid.height - 1)),
                )
                for region in regions:
                    if abs(line.project_point(region.x, region.y)[1]) < line.height / 3:
                        line = line.extend_to_include(region)
                min_length = MIN_DIGIT_WIDTH * line.height * sum(map(str.isdigit, sample.text))
                if line.length < min_length or len(sample.text) > MAX_CHARACTER_COUNT:
                    line = None
            self._regions[index] = line
        return self._regions[index]


def jitter_region(sampler: RandomSampler, region: RotatedBox) -> RotatedBox:
    """Return `region` with errors of the size that the detector makes."""
    x, y, length, height, angle = region[:5]
    return region._replace(
        x=x + sampler.gauss(0, 0.05) * height,
        y=y + sampler.gauss(0, 0.04) * height,
        height=height * sampler.sample_log_uniform(0.88, 1.22),
        angle=angle + sampler.gauss(0, 0.1) * height / max(length, height),
    )


def encode_transcript(text: str, has_marks: bool, classes: str) -> Array:
    """Return the label of a crop for which only `text` is known."""
    has_marks = has_marks and contains_digit(text)
    pattern = "[-0-9.:/]" if has_marks else "[0-9]"
    rows = [LabelRow(c) for c in re.findall(pattern, text.replace(",", ".")) if c in classes]
    return encode_label(rows, LabelMode.MARKS if has_marks else LabelMode.DIGITS, classes)
