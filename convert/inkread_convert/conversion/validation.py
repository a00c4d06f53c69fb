"""Quantization validation: a converted model against its float model, on a labeled test set."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from inkread.array_types import Array
from inkread.inference.metadata import ModelMetadata
from inkread_train.metrics import (
    compute_paired_margin,
    decode_predictions,
    decode_targets,
    score_matches,
)

DEFAULT_MAX_DROP = 0.5  # percentage points


@dataclass(frozen=True)
class Comparison:
    """Accuracies and agreement are fractions; `change` and `margin` are percentage points."""

    sample_count: int
    float_accuracy: float
    accuracy: float
    agreement: float
    change: float
    margin: float  # half the width of the paired 95% interval of `change`
    regressions: list[dict[str, Any]]  # correct in the float model only
    improvements: list[dict[str, Any]]  # correct in the converted model only
    worst_class: tuple[int, float] | None  # the digit with the lowest change, and that change


@dataclass(frozen=True)
class ConversionResult:
    source_path: Path
    output_path: Path
    precision: str
    max_drop: float
    metadata: ModelMetadata
    test_set_name: str
    is_overlap_known: bool  # whether the model's training data was excluded from the test set
    comparison: Comparison
    sizes: tuple[int, int]  # bytes: float, converted
    latencies: tuple[float, float]  # seconds per sample: float, converted
    operator_versions: dict[str, int]
    compatibility_errors: list[str]
    highest_error_layer: str | None = None
    clip_percentile: float | None = None

    @property
    def passed(self) -> bool:
        return not self.compatibility_errors and round(-self.comparison.change, 9) <= self.max_drop

    @property
    def is_conclusive(self) -> bool:
        """Whether the 95% interval of the change excludes a drop of `max_drop`."""
        return abs(self.comparison.change + self.max_drop) > self.comparison.margin


def compare_outputs(
    metadata: ModelMetadata, float_outputs: Array, quantized_outputs: Array, labels: Array
) -> Comparison:
    targets = decode_targets(metadata, labels)
    float_predictions = decode_predictions(metadata, float_outputs)
    predictions = decode_predictions(metadata, quantized_outputs)
    float_scores = score_matches(float_predictions, targets)
    scores = score_matches(predictions, targets)
    changes = scores - float_scores

    def list_changed_samples(mask: Array) -> list[dict[str, Any]]:
        """The keys are those of `convert --json`. A detection map has no text to list."""
        return [
            {
                "index": int(index),
                "label": str(targets[index]),
                "float": str(float_predictions[index]),
                "now": str(predictions[index]),
            }
            for index in np.flatnonzero(mask & (metadata.kind != "ink"))
        ]

    worst_class = None
    if metadata.kind == "glyph":
        class_changes = [
            (int(digit), 100 * float(changes[targets == digit].mean()))
            for digit in np.unique(targets)
        ]
        worst_class = min(class_changes, key=lambda pair: pair[1])
    return Comparison(
        sample_count=len(targets),
        float_accuracy=float(float_scores.mean()),
        accuracy=float(scores.mean()),
        agreement=float(score_matches(float_predictions, predictions).mean()),
        change=100 * float(changes.mean()),
        margin=100 * compute_paired_margin(changes),
        regressions=list_changed_samples(changes < 0),
        improvements=list_changed_samples(changes > 0),
        worst_class=worst_class,
    )
