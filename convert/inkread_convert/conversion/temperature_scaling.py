"""Confidence calibration: predictions with confidence 0.8 should be correct 80% of the time."""

from dataclasses import replace

import numpy as np

from inkread.array_types import Array
from inkread.inference.metadata import ModelMetadata
from inkread.inference.softmax import compute_probabilities, select_digit_columns
from inkread_train.metrics import (
    collect_strip_confidences,
    decode_predictions,
    decode_targets,
    score_matches,
)

TEMPERATURES = np.geomspace(0.4, 2.5, 21).round(3).tolist()  # includes 1.0
MAX_ACCURACY_LOSS = 0.005  # as a fraction, against temperature 1.0


def fit_temperature(metadata: ModelMetadata, outputs: Array, labels: Array) -> float:
    """Return the temperature that minimizes the log loss of confidence against correctness.

    A strip model's decoded text depends on the temperature, and text that is always wrong at low
    confidence has a low log loss. Temperatures that reduce accuracy are therefore excluded.
    """
    if metadata.kind == "ink":
        return 1.0

    def compute_log_loss(temperature: float) -> float:
        candidate = replace(metadata, temperature=temperature)
        if metadata.kind == "glyph":
            probabilities = select_digit_columns(
                compute_probabilities(outputs.reshape(len(outputs), -1), candidate),
                metadata.classes,
            )
            confidences, is_correct = probabilities.max(axis=1), probabilities.argmax(1) == labels
        else:
            confidences, is_correct = collect_strip_confidences(candidate, outputs, labels)
        return -float(np.log(np.where(is_correct, confidences, 1 - confidences).clip(1e-4)).sum())

    def compute_accuracy(temperature: float) -> float:
        predictions = decode_predictions(replace(metadata, temperature=temperature), outputs)
        return float(score_matches(predictions, decode_targets(metadata, labels)).mean())

    min_accuracy = compute_accuracy(1.0) - MAX_ACCURACY_LOSS
    ranked = sorted(TEMPERATURES, key=compute_log_loss)
    return float(next(value for value in ranked if compute_accuracy(value) >= min_accuracy))
