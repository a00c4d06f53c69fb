"""Batched inference with bounded memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

from inkread.array_types import Array, ImageArray

MAX_BATCH_PIXEL_COUNT = 400_000


def predict_in_batches(predict: Callable[[ImageArray], Any], images: ImageArray) -> Array:
    batch_size = max(1, MAX_BATCH_PIXEL_COUNT // images[0].size)
    starts = range(0, len(images), batch_size)
    return np.concatenate([predict(images[start : start + batch_size]) for start in starts])
