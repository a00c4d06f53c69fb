"""A clone of a model that trains about twice as fast on a CPU, with interchangeable weights."""

from pathlib import Path
from typing import Any

from inkread_train.backend import keras
from inkread_train.models.layers import FusedBatchNormalization


def clone_for_training(model: Any) -> Any:
    """Return `model` with fused batch normalization, in bfloat16 if the CPU supports it."""
    policy = "mixed_bfloat16" if _supports_bfloat16() else "float32"

    def clone_layer(layer: Any) -> Any:
        is_batch_norm = isinstance(layer, keras.layers.BatchNormalization)
        layer_type = FusedBatchNormalization if is_batch_norm else type(layer)
        dtype = "float32" if layer is model.layers[-1] else policy  # logits need full precision
        return layer_type.from_config({**layer.get_config(), "dtype": dtype})

    clone = keras.models.clone_model(model, clone_function=clone_layer)
    clone.set_weights(model.get_weights())
    return clone


def _supports_bfloat16() -> bool:
    """Without AVX-512 BF16, bfloat16 is emulated and slower than float32."""
    cpu_info = Path("/proc/cpuinfo")
    return cpu_info.exists() and "avx512_bf16" in cpu_info.read_text()
