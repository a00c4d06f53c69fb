"""Inferring the scaling, polarity and output type of an external glyph model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.assets import PROBE_PATH
from inkread.charset import DIGITS
from inkread.errors import InkreadError, UsageError
from inkread.inference.metadata import (
    POLARITIES,
    SCALINGS,
    InputFormat,
    ModelMetadata,
    get_default_classes,
)
from inkread.inference.softmax import compute_probabilities, select_digit_columns

MAX_PROBE_COUNT = 500  # labeled glyphs that each candidate format is scored on
MIN_PROBE_ACCURACY = 0.5
ACCURACY_TOLERANCE = 0.03  # candidates this close to the best accuracy are compared by log loss


class InputFormatOverride(NamedTuple):
    """What the user specified about a glyph model. A field that is None is inferred."""

    scaling: str | None = None
    polarity: str | None = None
    classes: str | None = None


class _Candidate(NamedTuple):
    accuracy: float
    log_loss: float
    metadata: ModelMetadata


def resolve_classes(name: str, output_count: int, classes: str | None) -> str:
    """Return `classes`, validated, or the default classes for `output_count` outputs."""
    if output_count < len(DIGITS):
        raise InkreadError(
            f"{name} has {output_count} outputs. Give a classifier with an output for each digit"
        )
    if classes is None:
        if (classes := get_default_classes(output_count)) is None:
            raise InkreadError(
                f"{name} has {output_count} outputs. Name them with --classes, one character "
                "for each output, such as 0123456789+-"
            )
    elif len(classes) != output_count or any(classes.count(digit) != 1 for digit in DIGITS):
        raise UsageError(
            f"--classes must have one character for each of the {output_count} outputs of {name}, "
            f"and each digit once; got {classes!r}"
        )
    return classes


def infer_input_format(
    name: str,
    predict: Callable[[InputFormat], Array],
    labels: Array,
    override: InputFormatOverride,
) -> ModelMetadata:
    """Return metadata with the input format under which `predict` best matches `labels`.

    `predict` returns the model's outputs, in the given format, for the glyphs that `labels` (0 to
    9) belong to.
    """
    candidates = []
    for polarity in [override.polarity] if override.polarity else POLARITIES:
        for scaling in [override.scaling] if override.scaling else SCALINGS:
            input_format = InputFormat(scaling, polarity)
            outputs = np.nan_to_num(predict(input_format)).reshape(len(labels), -1)
            classes = resolve_classes(name, outputs.shape[1], override.classes)
            output_type = "probabilities" if 0 <= outputs.min() <= outputs.max() <= 1 else "logits"
            metadata = ModelMetadata("glyph", classes, input_format, output_type)
            candidates.append(_score_candidate(outputs, labels, metadata))
    best_accuracy = max(candidate.accuracy for candidate in candidates)
    if best_accuracy < MIN_PROBE_ACCURACY:
        raise InkreadError(
            f"{name} classifies at most {best_accuracy:.0%} of digits correctly in any input "
            "format. Check that it is trained, and give the order of its outputs with --classes"
        )
    # A ReLU network ranks classes alike at any input gain, but is calibrated only at its own.
    finalists = [each for each in candidates if each.accuracy >= best_accuracy - ACCURACY_TOLERANCE]
    return min(finalists, key=lambda candidate: candidate.log_loss).metadata


def load_probe_digits() -> tuple[ImageArray, Array]:
    """Return the bundled synthetic 28x28 glyphs and their labels."""
    with np.load(PROBE_PATH) as arrays:
        return arrays["images"].reshape(-1, 28, 28), arrays["labels"]


def _score_candidate(outputs: Array, labels: Array, metadata: ModelMetadata) -> _Candidate:
    predictions = select_digit_columns(outputs, metadata.classes).argmax(axis=1)
    probabilities = select_digit_columns(compute_probabilities(outputs, metadata), metadata.classes)
    log_loss = -np.log(probabilities[np.arange(len(labels)), labels] + 1e-4).mean()
    return _Candidate(float((predictions == labels).mean()), float(log_loss), metadata)
