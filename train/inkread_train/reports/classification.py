"""Error analysis of a digit classifier, shared by the training and evaluation reports."""

import numpy as np

from inkread.array_types import Array, ImageArray
from inkread_train.reports.charts import plot_confusion_matrix
from inkread_train.reports.html_page import Figure, Table
from inkread_train.reports.image_grid import draw_image_grid

MAX_DISPLAYED_ERROR_COUNT = 30


def build_classification_parts(
    images: ImageArray, labels: Array, probabilities: Array
) -> list[object]:
    """Return a confusion matrix, per-class precision and recall, and the most confident errors."""
    predictions = probabilities[:, :10].argmax(axis=1)
    counts = np.bincount(labels * 10 + predictions, minlength=100).reshape(10, 10)
    rows: list[list[object]] = [["class", "precision", "recall", "digits"]]
    for digit, correct_count in enumerate(counts.diagonal().tolist()):
        predicted_count, label_count = int(counts[:, digit].sum()), int(counts[digit].sum())
        precision = _format_fraction(correct_count, predicted_count)
        recall = _format_fraction(correct_count, label_count)
        rows.append([digit, precision, recall, f"{label_count:,}"])

    error_indices = np.flatnonzero(predictions != labels)
    confidences = probabilities[np.arange(len(predictions)), predictions]
    displayed = error_indices[np.argsort(-confidences[error_indices])][:MAX_DISPLAYED_ERROR_COUNT]
    captions = [
        f"{labels[index]} as {predictions[index]} {confidences[index]:.0%}" for index in displayed
    ]
    errors = Figure.from_image(
        draw_image_grid(images[displayed], captions),
        f"The most confident of {len(error_indices):,} errors: label, prediction and probability.",
    )
    confusion_matrix = Figure(plot_confusion_matrix(counts), "Confusion matrix")
    return [confusion_matrix, Table(rows), errors if len(error_indices) else "No errors."]


def _format_fraction(numerator: int, denominator: int) -> str:
    return f"{numerator / denominator:.2%}" if denominator else "-"
