"""Model outputs to class probabilities."""

import numpy as np

from inkread.array_types import Array
from inkread.charset import DIGITS
from inkread.inference.metadata import ModelMetadata


def compute_probabilities(outputs: Array, metadata: ModelMetadata) -> Array:
    """Return the temperature-scaled softmax of `outputs` along the last axis."""
    logits = np.log(np.maximum(outputs, 1e-4)) if metadata.output == "probabilities" else outputs
    weights = np.exp((logits - logits.max(axis=-1, keepdims=True)) / metadata.temperature)
    probabilities: Array = weights / weights.sum(axis=-1, keepdims=True)
    return probabilities


def select_digit_columns(values: Array, classes: str) -> Array:
    """Return the entries of the digits 0 to 9 from `values`, whose last axis follows `classes`."""
    return values[..., [classes.index(digit) for digit in DIGITS]]
