"""Charts, encoded as PNG."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from inkread.array_types import Array

Series = Mapping[str, Sequence[tuple[float, float]]]


def plot_lines(series: Series, x_label: str, y_label: str) -> bytes:
    axes = _create_axes(x_label, y_label)
    for name, points in series.items():
        axes.plot(*zip(*points, strict=True), marker=".", label=name.replace("$", r"\$"))
    if x_label == "epoch":
        axes.xaxis.get_major_locator().set_params(integer=True)
    if len(series) > 1:
        axes.legend(frameon=False)
    return _encode_png(axes)


def plot_scatter(series: Series, x_label: str, y_label: str) -> bytes:
    axes = _create_axes(x_label, y_label)
    for name, points in series.items():
        axes.scatter(*zip(*points, strict=True), label=name)
    axes.set_xscale("log")
    axes.legend(frameon=False)
    return _encode_png(axes)


def plot_bars(heights: Mapping[str, float], x_label: str, y_label: str) -> bytes:
    axes = _create_axes(x_label, y_label)
    axes.bar(list(heights), list(heights.values()))
    return _encode_png(axes)


def plot_confusion_matrix(counts: Array) -> bytes:
    """The color scale excludes the diagonal, whose counts would saturate it."""
    axes = _create_axes("prediction", "label", height=4.4)
    errors = counts.astype(float)
    errors[range(len(counts)), range(len(counts))] = float("nan")
    axes.imshow(errors, cmap="Oranges", vmin=0, vmax=max(errors[errors >= 0].max(), 1) * 1.5)
    axes.set(xticks=range(len(counts)), yticks=range(len(counts)), facecolor="#dbeadb")
    for label, row in enumerate(counts.tolist()):
        for prediction, count in enumerate(row):
            if count:
                axes.text(prediction, label, count, ha="center", va="center", size=7)
    return _encode_png(axes)


def _create_axes(x_label: str, y_label: str, height: float = 3.0) -> Any:
    from matplotlib.figure import Figure

    axes = Figure((4.8, height), dpi=100, layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _encode_png(axes: Any) -> bytes:
    buffer = io.BytesIO()
    axes.figure.savefig(buffer, format="png", metadata={"Software": None})
    return buffer.getvalue()
