"""The loss of an ink model. synth/generators/ink_targets.py defines its targets."""

from typing import Any

from inkread.detection import channels
from inkread_train.backend import keras
from inkread_train.synth.generators import ink_targets

ops = keras.ops
SMOOTHING = 8.0  # output pixels, added to each per-image ratio
MAX_LOGIT = 9.0  # larger outputs are penalized, because they would coarsen the int8 scale
# The weight and the exponent of each channel's error. Most lines are level, so an absolute error
# would be minimized by a constant angle.
GEOMETRY_TERMS = {
    channels.LOG_HEIGHT: (0.8, 1),
    channels.CENTER_OFFSET: (0.4, 1),
    channels.ANGLE_COS: (0.8, 2),
    channels.ANGLE_SIN: (1.6, 2),
}


def compute_ink_loss(outputs: Any, labels: Any) -> Any:
    """`labels` without a channel axis are those of a format-1 model, which has no geometry."""
    has_geometry = len(labels.shape) == 4
    maps = _split_channels(outputs)
    targets = _split_channels(labels) if has_geometry else [labels]
    targets = [ops.cast(target, "float32") for target in targets]
    kernel, is_light = (
        ops.minimum(targets[channels.TEXT], 1.0),
        ops.relu(targets[channels.TEXT] - 1),
    )
    weights = targets[ink_targets.WEIGHT] / ink_targets.WEIGHT_SCALE if has_geometry else kernel
    pixel_weights = ops.where(weights > 0, weights, 1.0)

    def compute_cross_entropy(target: Any, channel: int) -> Any:
        return ops.binary_crossentropy(target, maps[channel], from_logits=True)

    def sum_per_image(values: Any) -> Any:
        return ops.sum(values, axis=(1, 2))

    # Dice overlap and geometry are averaged per image, so small text weighs as much as large.
    probabilities = ops.sigmoid(maps[channels.TEXT])
    intersection = sum_per_image(pixel_weights * probabilities * kernel)
    total = sum_per_image(pixel_weights * (probabilities + kernel))
    dice_loss = 1 - (2 * intersection + SMOOTHING) / (total + SMOOTHING)
    pixel_loss = 12 * pixel_weights * compute_cross_entropy(kernel, channels.TEXT)
    text_loss = 0.3 * kernel * compute_cross_entropy(is_light, channels.POLARITY)
    if has_geometry:
        for channel, (weight, exponent) in GEOMETRY_TERMS.items():
            target = (targets[channel] - ink_targets.GEOMETRY_ZERO) / ink_targets.GEOMETRY_SCALE
            error = maps[channel] / channels.GEOMETRY_GAIN - target
            text_loss += weight * (ops.abs(error) if exponent == 1 else ops.square(error))
        digit_loss = compute_cross_entropy(targets[channels.DIGIT_CENTER], channels.DIGIT_CENTER)
        text_loss += 0.5 * digit_loss
        pixel_loss += digit_loss
    text_loss = sum_per_image(weights * text_loss) / (sum_per_image(weights) + SMOOTHING)
    range_loss = ops.mean(ops.square(ops.relu(ops.abs(outputs) - MAX_LOGIT)))
    return ops.mean(pixel_loss) + ops.mean(0.7 * dice_loss + text_loss) + 0.01 * range_loss


def _split_channels(tensor: Any) -> list[Any]:
    # One transposition is several times faster than a strided slice for each channel.
    return list(ops.unstack(ops.transpose(tensor, (3, 0, 1, 2)), tensor.shape[3]))
