"""Type aliases for the arrays that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
ImageArray: TypeAlias = NDArray[Any]  # uint8: one image, or a batch of images


def to_float32(values: ArrayLike) -> Array:
    """Return `values` as float32, the floating-point type that OpenCV expects."""
    return np.asarray(values, np.float32)
