"""Custom Keras layers."""

from typing import Any

from inkread_train.backend import keras, tf


# The registered name, and the config keys `block` and `undo`, are stored in .keras files.
@keras.saving.register_keras_serializable("inkread", name="Fold")
class SpaceToDepth(keras.layers.Layer):  # type: ignore[misc]
    """Space-to-depth, or depth-to-space if `undo`. Unlike Resizing, it converts at any size."""

    def __init__(self, block: int, undo: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.block_size, self.is_inverse = block, undo

    def call(self, inputs: Any) -> Any:
        operation = tf.nn.depth_to_space if self.is_inverse else tf.nn.space_to_depth
        return operation(inputs, self.block_size)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "block": self.block_size, "undo": self.is_inverse}


class FusedBatchNormalization(keras.layers.BatchNormalization):  # type: ignore[misc]
    """Trains with TensorFlow's fused kernel; Keras 3 makes about a dozen passes over the data."""

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if not training or len(inputs.shape) != 4:
            return super().call(inputs, training)
        outputs, *statistics = tf.compat.v1.nn.fused_batch_norm(
            inputs, self.gamma, self.beta, epsilon=self.epsilon
        )
        for moving, value in zip((self.moving_mean, self.moving_variance), statistics, strict=True):
            moving.assign(moving * self.momentum + value * (1 - self.momentum))
        return outputs
