"""Inference latency of a model."""

from collections.abc import Callable
from time import perf_counter

import numpy as np

from inkread.array_types import ImageArray

MIN_SAMPLE_COUNT, MAX_SAMPLE_COUNT = 5, 100
TIME_BUDGET_SECONDS = 0.3


def measure_latency(
    predict_batch: Callable[[ImageArray], object], images: ImageArray, batch_size: int = 1
) -> float:
    """Return the median seconds of `predict_batch` for one image. A device has batch size 1."""
    durations = []
    for index in range(min(MAX_SAMPLE_COUNT, len(images))):
        start_time = perf_counter()
        predict_batch(images[[index] * batch_size])
        durations.append(perf_counter() - start_time)
        if len(durations) >= MIN_SAMPLE_COUNT and sum(durations) > TIME_BUDGET_SECONDS:
            break
    return float(np.median(durations)) / batch_size
