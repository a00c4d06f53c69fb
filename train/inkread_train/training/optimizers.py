"""Adam, and Muon, with which a small CNN converges in fewer steps."""

import math
from typing import Any

from inkread_train.backend import keras, tf
from inkread_train.recipes.schema import Recipe

# Jordan et al., "Muon: an optimizer for hidden layers in neural networks", 2024.
MOMENTUM = 0.95
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
NEWTON_SCHULZ_ITERATIONS = 5
ADAM_UPDATE_RMS = 0.2  # at a learning rate of 1; matching it lets both share one learning rate


class Muon(keras.optimizers.Adam):  # type: ignore[misc]
    """Orthogonalized updates for hidden kernels, Adam for the rest. Keras's skips convolutions."""

    def build(self, variables: list[Any]) -> None:
        super().build(variables)
        indices = [index for index, variable in enumerate(variables) if variable.name == "kernel"]
        self._hidden_kernel_indices = indices[1:-1]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index = self._get_variable_index(variable)
        if index not in self._hidden_kernel_indices:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = MOMENTUM * self._momentums[index] + gradient
        self.assign(self._momentums[index], momentum)
        matrix = tf.reshape(gradient + MOMENTUM * momentum, (-1, variable.shape[-1]))
        step_size = learning_rate * ADAM_UPDATE_RMS * math.sqrt(max(matrix.shape))
        self.assign_sub(variable, tf.reshape(_orthogonalize(matrix) * step_size, variable.shape))


def _orthogonalize(matrix: Any) -> Any:
    """Return `matrix` with its singular values moved close to 1, by Newton-Schulz iteration."""
    if matrix.shape[0] < matrix.shape[1]:
        return tf.transpose(_orthogonalize(tf.transpose(matrix)))
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrix /= tf.norm(matrix) + 1e-7
    for _ in range(NEWTON_SCHULZ_ITERATIONS):
        gram = tf.matmul(matrix, matrix, transpose_a=True)
        matrix = linear * matrix + matrix @ (cubic * gram + quintic * (gram @ gram))
    return matrix


def build_optimizer(recipe: Recipe, variables: list[Any]) -> Any:
    optimizer_type = Muon if recipe.optimizer == "muon" else keras.optimizers.Adam
    optimizer = optimizer_type(float(recipe.rate), weight_decay=recipe.weight_decay or None)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta", "alpha"])
    optimizer.build(variables)
    return optimizer
