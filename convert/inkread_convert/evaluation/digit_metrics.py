"""Metrics on a dataset of single digits: accuracy, agreement and training overlap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from inkread.array_types import Array
from inkread.utils.console import format_table
from inkread_convert.evaluation.classifiers import DigitClassifier
from inkread_convert.latency import measure_latency
from inkread_train.data.dataset import GlyphDataset
from inkread_train.metrics import compute_wilson_interval

Summary = dict[str, Any]  # one object of `evaluate --json`


@dataclass(frozen=True)
class DigitPredictions:
    classifier: DigitClassifier
    dataset: GlyphDataset
    probabilities: Array

    @property
    def digits(self) -> Array:
        digits: Array = self.probabilities.argmax(axis=1)
        return digits


def summarize_predictions(predictions: DigitPredictions, baseline: DigitPredictions) -> Summary:
    """Return the metrics of `predictions`; `agreement` is with `baseline`."""
    classifier, dataset = predictions.classifier, predictions.dataset
    targets, is_trained_on = dataset.classes, classifier.mask_training_images(dataset)
    is_correct = predictions.digits == targets
    accuracy, unseen_accuracy = float(is_correct.mean()), None
    if is_trained_on is not None and not is_trained_on.all():
        unseen_accuracy = float(is_correct[~is_trained_on].mean())
    return {
        "model": classifier.name,
        "data": dataset.name,
        "accuracy": accuracy,
        "count": len(targets),
        "interval": compute_wilson_interval(accuracy, len(targets)),
        "per_class": {
            int(digit): float(is_correct[targets == digit].mean()) for digit in np.unique(targets)
        },
        "size": classifier.size_bytes,
        "seconds_per_digit": measure_latency(classifier.predict_probabilities, dataset.images),
        "agreement": float((predictions.digits == baseline.digits).mean()),
        "overlap": None if is_trained_on is None else int(is_trained_on.sum()),
        "accuracy_without_overlap": unseen_accuracy,
    }


def build_model_rows(summaries: Sequence[Summary]) -> list[list[str]]:
    rows = [["model", "accuracy", "95% interval", "size", "per digit", "agreement"]]
    rows += [
        [
            summary["model"],
            f"{summary['accuracy']:.2%}",
            "{:.2%} to {:.2%}".format(*summary["interval"]),
            f"{summary['size'] / 1000:.0f} KB",
            f"{summary['seconds_per_digit'] * 1e6:.0f} us",
            f"{summary['agreement']:.2%}",
        ]
        for summary in summaries
    ]
    return rows if len(summaries) > 1 else [row[:-1] for row in rows]


def format_summaries(summaries: Sequence[Summary]) -> str:
    class_rows = [["class", *summaries[0]["per_class"]]]
    class_rows += [
        [summary["model"], *(f"{accuracy:.1%}" for accuracy in summary["per_class"].values())]
        for summary in summaries
    ]
    return "\n".join(
        [
            f"{summaries[0]['count']:,} digits of {summaries[0]['data']}",
            format_table(build_model_rows(summaries)),
            "",
            format_table(class_rows),
            "",
            *map(format_summary_overlap, summaries),
        ]
    )


def format_overlap(model: str, overlap_count: int | None) -> str:
    if overlap_count is None:
        return f"{model}: the overlap with its training data is unknown"
    return f"{model}: {overlap_count or 'none'} of these digits are in its training data"


def format_summary_overlap(summary: Summary) -> str:
    text = format_overlap(summary["model"], summary["overlap"])
    if summary["overlap"] and summary["accuracy_without_overlap"] is not None:
        text += f"; the accuracy without them is {summary['accuracy_without_overlap']:.2%}"
    return text
