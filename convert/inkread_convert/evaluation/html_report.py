"""The HTML reports of `evaluate --report`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from inkread.reader import Reader
from inkread_convert.evaluation import digit_metrics, image_metrics
from inkread_convert.evaluation.digit_metrics import DigitPredictions, Summary
from inkread_convert.evaluation.failure_grid import MAX_FAILURE_COUNT, draw_failure
from inkread_convert.evaluation.image_metrics import ImageScore
from inkread_train.augmentation.corruptions import CORRUPTIONS, apply_corruption
from inkread_train.reports.html_page import Figure, Section, Table, write_page
from inkread_train.reports.image_grid import draw_image_grid

TITLE = "Evaluation"
MAX_CORRUPTED_COUNT = 2000
MAX_DISAGREEMENT_COUNT = 60
CONFIDENCE_BIN_EDGES = (0.5, 0.7, 0.8, 0.9, 0.97, 0.995)
MODEL_TABLE_LEGEND = (
    "Accuracy: the fraction of digits whose most probable class is the label. "
    "95% interval: the Wilson interval of that fraction. "
    "Per digit: the median inference time on this machine."
)
AGREEMENT_LEGEND = " Agreement: the fraction of predictions that equal the first model's."
CLASS_TABLE_LEGEND = (
    "Precision: of the digits predicted as a class, the fraction labeled so. "
    "Recall: of the digits labeled as a class, the fraction predicted so."
)


def write_digit_report(
    path: Path, results: Sequence[DigitPredictions], summaries: Sequence[Summary]
) -> None:
    from inkread_train.reports.classification import build_classification_parts

    dataset, is_comparison = results[0].dataset, len(results) > 1
    overview = [
        Table(digit_metrics.build_model_rows(summaries)),
        MODEL_TABLE_LEGEND + (AGREEMENT_LEGEND if is_comparison else ""),
        *map(digit_metrics.format_summary_overlap, summaries),
    ]
    sections = [Section("Models", overview)]
    if is_comparison:
        sections.append(_build_disagreement_section(results))
    sections += [_build_calibration_section(results), _build_corruption_section(results)]
    for result in results:
        parts = build_classification_parts(dataset.images, dataset.classes, result.probabilities)
        sections.append(Section(result.classifier.name, [CLASS_TABLE_LEGEND, *parts]))
    write_page(path, TITLE, f"{len(dataset):,} digits of {dataset.name}", sections)


def write_image_report(
    path: Path, dataset_name: str, results: Sequence[tuple[Reader, list[ImageScore]]]
) -> None:
    sections = []
    for reader, scores in results:
        model_name = reader.recognition_model.name
        sections.append(Section(model_name, _build_metric_parts(scores)))
        if failures := [score for score in scores if score.failed]:
            title = f"Failed: {len(failures):,} of {len(scores):,} images, with {model_name}"
            sections.append(Section(title, _build_failure_parts(reader, failures)))
    write_page(path, TITLE, f"{len(results[0][1]):,} images of {dataset_name}", sections)


def _build_metric_parts(scores: Sequence[ImageScore]) -> list[object]:
    errors = image_metrics.sum_digit_errors(scores)
    definitions = {
        name.replace("_", " ").capitalize(): image_metrics.METRIC_DEFINITIONS[name]
        for name in image_metrics.list_applicable_metrics(scores)
    }
    if errors.digit_count:
        definitions["Digit error rate"] = image_metrics.DIGIT_ERROR_RATE_DEFINITION
    return [
        "Each cell counts the images where its measure holds, out of those where it applies. "
        "Rows below the first are the tags of labels.csv.",
        *(f"{name}: {definition}." for name, definition in definitions.items()),
        Table(image_metrics.build_metric_rows(scores)),
        f"{image_metrics.format_digit_errors(errors)}.",
    ]


def _build_failure_parts(reader: Reader, failures: Sequence[ImageScore]) -> list[object]:
    legend = "Left: the image with its reading. Right: the detection map."
    if len(failures) > MAX_FAILURE_COUNT:
        legend += f" The first {MAX_FAILURE_COUNT} are shown."
    parts: list[object] = [legend]
    for failure in failures[:MAX_FAILURE_COUNT]:
        label = failure.label
        reasons = ", ".join(
            f"not {name.replace('_', ' ')}"
            for name in ("exact", "clean", "as_written")
            if getattr(failure, name) is False
        )
        caption = f"{label.name}: {label.written or label.text!r} read as {failure.text!r}"
        parts.append(Figure.from_image(draw_failure(reader, failure), f"{caption} ({reasons})"))
    return parts


def _build_disagreement_section(results: Sequence[DigitPredictions]) -> Section:
    dataset = results[0].dataset
    digits = np.stack([result.digits for result in results], axis=1)
    disagreements = np.flatnonzero((digits != digits[:, :1]).any(axis=1))
    indices = disagreements[:MAX_DISAGREEMENT_COUNT]
    if not len(indices):
        return Section("Disagreements", ["The models agree on every digit."])
    captions = [f"{dataset.labels[i]}: {' '.join(map(str, digits[i]))}" for i in indices]
    figure = Figure.from_image(
        draw_image_grid(dataset.images[indices], captions),
        f"{len(indices)} of {len(disagreements):,}. The label, then each model's prediction.",
    )
    return Section("Disagreements", [figure])


def _build_calibration_section(results: Sequence[DigitPredictions]) -> Section:
    from inkread_train.reports.charts import plot_lines

    series = {}
    for result in results:
        confidences = result.probabilities.max(axis=1)
        is_correct = result.digits == result.dataset.classes
        bin_indices = np.digitize(confidences, CONFIDENCE_BIN_EDGES)
        masks = [bin_indices == index for index in np.unique(bin_indices)]
        series[result.classifier.name] = [
            (confidences[mask].mean(), is_correct[mask].mean()) for mask in masks
        ]
    series["calibrated"] = [(0.3, 0.3), (1, 1)]
    figure = Figure(
        plot_lines(series, "confidence", "accuracy"),
        "Digits are binned by confidence. A model below the diagonal is overconfident.",
    )
    return Section("Confidence against accuracy", [figure])


def _build_corruption_section(results: Sequence[DigitPredictions]) -> Section:
    rng, dataset = np.random.default_rng(0), results[0].dataset
    dataset = dataset.select_samples(rng.permutation(len(dataset))[:MAX_CORRUPTED_COUNT])
    variants = {"original": dataset.images}
    variants |= {name: apply_corruption(name, dataset.images, rng) for name in CORRUPTIONS}
    rows = [["", *variants]]
    for result in results:
        predict = result.classifier.predict_probabilities
        accuracies = [
            (predict(images).argmax(axis=1) == dataset.classes).mean()
            for images in variants.values()
        ]
        rows.append([result.classifier.name, *(f"{accuracy:.1%}" for accuracy in accuracies)])
    examples = draw_image_grid([images[0] for images in variants.values()], list(variants))
    parts = [
        f"Accuracy on {len(dataset):,} digits after each corruption and glyph normalization.",
        Table(rows),
        Figure.from_image(examples, "One digit under each corruption."),
    ]
    return Section("Camera corruptions", parts)
