"""Building a Keras model from a recipe. Its input is pixels from 0 to 1; its output is logits."""

import math
from typing import Any

from inkread.array_types import ImageArray
from inkread.errors import InkreadError, summarize_error
from inkread_train.backend import keras
from inkread_train.models.layers import SpaceToDepth
from inkread_train.recipes.schema import LayerConfig, Recipe

layers = keras.layers
# Border pixels are constant; dividing by their standard deviation would break int8 calibration.
MIN_STANDARD_DEVIATION = 0.2
# With the default of 0.99, the moving statistics lag far behind the weights in a short run.
BATCH_NORM_MOMENTUM = 0.9


def build_model(
    recipe: Recipe, input_shape: tuple[int | None, ...], output_count: int, images: ImageArray
) -> Any:
    """Return the untrained model. A `standardise` layer takes its statistics from `images`."""
    x = inputs = layers.Input((*input_shape, 1))
    skip_connections: list[Any] = []
    for layer_number, config in enumerate(recipe.layers, 1):
        try:
            x = _apply_layer(config, x, skip_connections, images)
            if any(size is not None and size < 1 for size in x.shape):
                raise ValueError(f"its output shape {x.shape[1:]} is empty")
        except (ValueError, IndexError, TypeError, ZeroDivisionError) as error:
            raise InkreadError(
                f"layer {layer_number} of recipe {recipe.name} is invalid: "
                f"{summarize_error(error)}. See docs/recipes.md"
            ) from error
    if recipe.kind == "glyph":
        x = layers.Dense(output_count, kernel_regularizer=_build_l2(recipe.output_l2))(_flatten(x))
    elif recipe.kind == "strip":
        x = layers.Conv2D(output_count, 1)(x)
    else:
        x = _upsample(x, output_count)
    return keras.Model(inputs, x)


def count_macs(layer: Any) -> int:
    """Return the multiply-accumulates of `layer` for one input; a dynamic axis counts as 1."""
    if not hasattr(layer, "kernel"):
        return 0
    position_count = math.prod(size or 1 for size in layer.output.shape[1:-1])
    return int(position_count * math.prod(layer.kernel.shape))


def _apply_layer(
    config: LayerConfig, x: Any, skip_connections: list[Any], images: ImageArray
) -> Any:
    options = {
        "use_bias": config.bias or config.norm != "before",
        "kernel_regularizer": _build_l2(config.l2),
    }
    match config.type:
        case "conv":
            convolution = layers.Conv2D(
                config.size,
                config.kernel,
                config.stride,
                config.padding,
                dilation_rate=config.dilation,
                **options,
            )
            y = _apply_activation(config, convolution(x))
            return layers.Add()([x, y]) if config.residual else y
        case "dense":
            return _apply_activation(config, layers.Dense(config.size, **options)(_flatten(x)))
        case "pool":
            y = layers.MaxPool2D(config.kernel, config.stride)(x)
            return _apply_activation(config, y) if config.norm != "none" else y
        case "dropout":
            return layers.Dropout(config.rate)(x)
        case "standardise":
            pixels = images.reshape(len(images), -1).astype("float32") / 255
            variance = pixels.var(axis=0).clip(MIN_STANDARD_DEVIATION**2).tolist()
            normalization = layers.Normalization(
                mean=pixels.mean(axis=0).tolist(), variance=variance
            )
            return normalization(_flatten(x))
        case "fold":
            if not isinstance(config.stride, int) or config.stride < 2:
                raise ValueError(f"stride must be one integer of at least 2, got {config.stride}")
            return SpaceToDepth(config.stride)(x)
        case "keep":
            skip_connections.append(x)
            return x
        case "merge":
            if not skip_connections:
                raise ValueError("merge has no matching keep layer before it")
            skip = skip_connections.pop()
            return layers.Add()([skip, _upsample(x, skip.shape[-1])])


def _apply_activation(config: LayerConfig, x: Any) -> Any:
    """Apply `config.activation`, with batch normalization before or after it."""
    if config.norm == "before":
        x = layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM)(x)
    if config.activation != "none":
        x = (layers.PReLU() if config.activation == "prelu" else layers.ReLU())(x)
    if config.norm == "after":
        x = layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM)(x)
    return x


def _upsample(x: Any, channel_count: int) -> Any:
    """Double the height and width of `x` by sub-pixel convolution."""
    return SpaceToDepth(2, undo=True)(layers.Conv2D(4 * channel_count, 1)(x))


def _flatten(x: Any) -> Any:
    return layers.Flatten()(x) if len(x.shape) > 2 else x


def _build_l2(factor: float) -> Any:
    return keras.regularizers.L2(factor) if factor else None
