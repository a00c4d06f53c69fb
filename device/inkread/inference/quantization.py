"""Scale and zero-point arithmetic, as 256-entry lookup tables."""

from typing import Any

import numpy as np

from inkread.array_types import Array
from inkread.inference.metadata import InputFormat


def build_quantization_table(tensor: dict[str, Any], input_format: InputFormat) -> Array:
    """Return the value that the input `tensor` takes for each of the 256 gray levels."""
    values = input_format.apply(np.arange(256))
    if np.issubdtype(tensor["dtype"], np.integer):
        scale, zero_point = tensor["quantization"]
        limits = np.iinfo(tensor["dtype"])
        values = np.clip(np.rint(values / (scale or 1)) + zero_point, limits.min, limits.max)
    return values.astype(tensor["dtype"])


def build_dequantization_table(tensor: dict[str, Any]) -> Array | None:
    """Return the real value of each byte value of `tensor`, or None if it is not 8-bit."""
    if np.dtype(tensor["dtype"]).itemsize != 1:
        return None
    scale, zero_point = tensor["quantization"]
    levels = np.arange(256, dtype=np.uint8).view(tensor["dtype"]).astype(np.float32)
    table: Array = (levels - np.float32(zero_point)) * np.float32(scale or 1)
    return table
