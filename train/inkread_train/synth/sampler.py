"""Seeded random sampling. Scalars come from `random`, which is ten times faster than numpy."""

import math
import random
from collections.abc import Mapping
from functools import cache
from typing import TypeVar

import cv2
import numpy as np

from inkread.array_types import Array

Option = TypeVar("Option")
NOISE_TABLE_SIDE = 1024


@cache
def _get_noise_table() -> Array:
    return np.random.default_rng(0).standard_normal((NOISE_TABLE_SIDE,) * 2, np.float32)


class RandomSampler(random.Random):
    def sample_bernoulli(self, probability: float) -> bool:
        return self.random() < probability

    def sample_log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def sample_weighted(self, weights: Mapping[Option, float]) -> Option:
        return self.choices(list(weights), list(weights.values()))[0]

    def sample_white_noise(self, height: int, width: int) -> Array:
        """Return standard normal values, as a view of a shared table that must not be modified."""
        if max(height, width) > NOISE_TABLE_SIDE:
            rng = np.random.default_rng(self.getrandbits(32))
            return rng.standard_normal((height, width), np.float32)
        top = int(self.random() * (NOISE_TABLE_SIDE - height))
        left = int(self.random() * (NOISE_TABLE_SIDE - width))
        return _get_noise_table()[top : top + height, left : left + width]

    def sample_smooth_noise(
        self, shape: tuple[int, ...], feature_height: float, aspect_ratio: float = 1.0
    ) -> Array:
        """Return noise with features `feature_height` pixels high and `aspect_ratio` as wide."""
        height, width = shape
        coarse = self.sample_white_noise(
            int(height / max(feature_height, 1)) + 2,
            int(width / max(feature_height * aspect_ratio, 1)) + 2,
        )
        smooth: Array = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
        return smooth
