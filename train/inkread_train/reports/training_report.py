"""report.html of a run directory."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inkread.array_types import Array
from inkread.inference.softmax import compute_probabilities
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.splits import select_balanced_indices
from inkread_train.metrics import decode_predictions, decode_targets, score_matches
from inkread_train.models.builder import count_macs
from inkread_train.recipes.schema import Recipe
from inkread_train.reports.charts import plot_bars, plot_lines
from inkread_train.reports.classification import build_classification_parts
from inkread_train.reports.html_page import Figure, Section, Table, write_page
from inkread_train.reports.image_grid import draw_image_grid
from inkread_train.runs.directory import RunDirectory
from inkread_train.tasks.base import Task

DISPLAYED_GLYPH_COUNT = 48
DISPLAYED_STRIP_COUNT = 24
DISPLAYED_STRIP_ERROR_COUNT = 40
DISPLAYED_SCENE_COUNT = 6
WIDE_GRID_WIDTH = 1050  # pixels


@dataclass(frozen=True)
class TrainingResult:
    recipe: Recipe
    task: Task
    model: Any
    history: list[dict[str, float]]
    validation_outputs: Array


def write_training_report(
    run: RunDirectory, result: TrainingResult, training_set: GlyphDataset
) -> None:
    recipe, task = result.recipe, result.task
    predictions = decode_predictions(task.metadata, result.validation_outputs)
    targets = decode_targets(task.metadata, task.validation.labels)
    scores = score_matches(predictions, targets)
    minutes = sum(record["seconds"] for record in result.history) / 60
    sections = [
        _build_data_section(training_set),
        Section("Model inputs", [_draw_inputs(result)]),
        Section("Layers", [_build_layer_table(result.model)]),
        Section("Training", _plot_history(result.history)),
        Section("Validation errors", _build_error_parts(result, predictions, targets)),
    ]
    subtitle = (
        f"Recipe {recipe.name}, seed {recipe.seed}: {scores.mean():.2%} on {len(scores):,} "
        f"validation samples, after {len(result.history)} epochs in {minutes:.1f} minutes."
    )
    write_page(run.report_path, f"Run {run.path.name}", subtitle, sections)


def _build_data_section(dataset: GlyphDataset) -> Section:
    classes = dataset.classes
    indices = select_balanced_indices(classes, DISPLAYED_GLYPH_COUNT, np.random.default_rng(0))
    class_counts = {
        str(index) if index < 10 else "other": count
        for index, count in sorted(Counter(classes.tolist()).items())
    }
    images = dataset.images[:: max(len(dataset) // 10_000, 1)]
    statistics = [
        ["pixels, 0 to 255", ""],
        ["mean", f"{images.mean():.1f}"],
        ["standard deviation", f"{images.std():.1f}"],
        ["zero", f"{(images == 0).mean():.1%}"],
        ["zero in every image", f"{(images.max(axis=0) == 0).sum()} of {images[0].size}"],
    ]
    grid = draw_image_grid(dataset.images[indices], dataset.labels[indices].tolist())
    return Section(
        "Data",
        [
            f"{len(dataset):,} training images from {dataset.name}",
            Figure.from_image(grid, "Samples"),
            Figure(plot_bars(class_counts, "class", "images"), "Class balance"),
            Table(statistics),
        ],
    )


def _draw_inputs(result: TrainingResult) -> Figure:
    task = result.task
    if task.metadata.kind == "glyph":
        stage = replace(result.recipe.get_stages()[-1], batch_size=DISPLAYED_GLYPH_COUNT)
        batch = next(task.iterate_batches(stage, len(result.history) - 1)[1])
        captions = [task.metadata.classes[label] for label in batch.labels]
        grid = draw_image_grid(batch.images, captions)
        return Figure.from_image(grid, 'Augmented samples; x is the class "not a digit"')
    is_strip = task.metadata.kind == "strip"
    count = DISPLAYED_STRIP_COUNT if is_strip else DISPLAYED_SCENE_COUNT
    indices = np.random.default_rng(0).permutation(task.representative.size)[:count]
    images, labels = task.representative.select(indices)
    captions = decode_targets(task.metadata, labels).tolist() if is_strip else [""] * len(images)
    return Figure.from_image(draw_image_grid(images, captions, WIDE_GRID_WIDTH), "Training samples")


def _build_layer_table(model: Any) -> Table:
    has_static_shape = None not in model.input_shape[1:]
    rows = [["layer", "output", "parameters", "MACs" if has_static_shape else "MACs per position"]]
    for layer in model.layers:
        shape = " x ".join(str(size or "any") for size in layer.output.shape[1:])
        counts = (
            f"{count:,}" if count else "" for count in (layer.count_params(), count_macs(layer))
        )
        rows.append([type(layer).__name__, shape, *counts])
    total_macs = f"{sum(map(count_macs, model.layers)):,}" if has_static_shape else ""
    return Table([*rows, ["total", "", f"{model.count_params():,}", total_macs]])


def _plot_history(history: list[dict[str, float]]) -> list[Figure]:
    def plot_curves(title: str, *keys: str) -> Figure:
        series = {
            key.replace("_", " "): [(epoch, record[key]) for epoch, record in enumerate(history, 1)]
            for key in keys
        }
        return Figure(plot_lines(series, "epoch", title.lower()), title)

    return [
        plot_curves("Loss", "loss", "validation_loss"),
        plot_curves("Validation accuracy", "validation_accuracy"),
        plot_curves("Learning rate", "rate"),
    ]


def _build_error_parts(result: TrainingResult, predictions: Array, targets: Array) -> list[object]:
    metadata, (images, labels) = result.task.metadata, result.task.validation
    if metadata.kind == "glyph":
        probabilities = compute_probabilities(result.validation_outputs, metadata)
        return build_classification_parts(images, labels, probabilities)
    if metadata.kind == "strip":
        indices = np.random.default_rng(0).permutation(np.flatnonzero(predictions != targets))
        indices = indices[:DISPLAYED_STRIP_ERROR_COUNT]
        captions = [f"'{targets[index]}' as '{predictions[index]}'" for index in indices]
        grid = draw_image_grid(images[indices], captions, WIDE_GRID_WIDTH)
        return [Figure.from_image(grid, "Errors")]
    indices = np.argsort(score_matches(predictions, targets))[:DISPLAYED_SCENE_COUNT]
    cells = [
        cell
        for index in indices
        for cell in (images[index], targets[index] * 127, predictions[index] * 127)
    ]
    grid = draw_image_grid(cells, ["input", "target", "prediction"] * len(indices), WIDE_GRID_WIDTH)
    return [Figure.from_image(grid, "Scenes with the lowest Dice coefficient")]
