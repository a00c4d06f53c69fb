"""The hyperparameters of `tune`, their recipe, and the limits on size and MACs."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from inkread_train.recipes.loader import load_recipe
from inkread_train.recipes.schema import LayerConfig, Recipe

BASE_RECIPE = "edge"
WIDTHS = (4, 6, 8, 12, 16, 24, 32)
DEPTHS = (2, 3, 4, 5)
# An int8 file has one byte for each weight, and these overheads in bytes.
CHANNEL_OVERHEAD = 24  # bias, scale and zero point
LAYER_OVERHEAD = 600


@dataclass(frozen=True)
class SearchConfig:
    """Field names are the keys of search.json."""

    data: list[str]
    max_kb: float | None
    max_macs: int | None
    epochs: int
    seed: int

    def is_within_limits(self, size_bytes: int, mac_count: int) -> bool:
        max_bytes, max_macs = (self.max_kb or math.inf) * 1000, self.max_macs or math.inf
        return size_bytes <= max_bytes and mac_count <= max_macs


class Hyperparameters(NamedTuple):
    width: int  # filters of the first convolution
    depth: int  # number of convolutions
    dropout: float = 0.0
    learning_rate: float = 0.01


def build_recipe(hyperparameters: Hyperparameters, seed: int) -> Recipe:
    width, depth, dropout, learning_rate = hyperparameters
    layers = (
        LayerConfig("conv", width, kernel=5, stride=2, norm="before"),
        LayerConfig("conv", 2 * width, stride=2, norm="before"),
        *(
            LayerConfig("conv", min(3 + index, 4) * width, padding="valid", norm="before")
            for index in range(depth - 2)
        ),
        LayerConfig("dropout", rate=round(dropout, 2)),
    )
    return replace(
        load_recipe(BASE_RECIPE),
        name="tuned",
        summary="found by inkread tune",
        layers=layers,
        rate=float(f"{learning_rate:.2g}"),
        seed=seed,
    )


def estimate_int8_size(model: Any) -> int:
    """Return the approximate size in bytes of the Keras `model` after int8 conversion."""
    shapes = [layer.kernel.shape for layer in model.layers if hasattr(layer, "kernel")]
    return sum(math.prod(shape) + CHANNEL_OVERHEAD * shape[-1] + LAYER_OVERHEAD for shape in shapes)
