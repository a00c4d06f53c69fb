"""Stroke-end and offset perturbations, which carefully written training sets lack."""

import math

import numpy as np

from inkread.array_types import Array, to_float32
from inkread_train.synth.sampler import RandomSampler

JUNCTION_DISTANCE = 0.12  # digit heights; an end nearer than this to other ink is a junction


def perturb_strokes(paths: list[Array], sampler: RandomSampler, probability: float) -> list[Array]:
    """Return `paths`, which are one unit high, with each perturbation applied at `probability`."""
    points = np.concatenate(paths)
    changed = []
    for path in paths:
        for _ in range(2):  # each end in turn
            path = path[::-1]
            if len(path) > 3 and sampler.sample_bernoulli(probability):
                path = _perturb_stroke_end(_rotate_to_endpoint(path, sampler), points, sampler)
        if len(paths) > 1 and sampler.sample_bernoulli(probability):  # offset the whole stroke
            path = path + sampler.sample_white_noise(1, 2).clip(-2, 2) * np.float32(0.04)
        changed.append(path)
    return changed


def _rotate_to_endpoint(path: Array, sampler: RandomSampler) -> Array:
    """Rotate a closed skeleton path, which may start anywhere, to end at a stroke endpoint."""
    if np.hypot(*(path[0] - path[-1])) > JUNCTION_DISTANCE:
        return path
    tips = np.flatnonzero(np.hypot(*(path[4:] - path[:-4]).T) < JUNCTION_DISTANCE / 4) + 2
    return np.roll(path, -1 - sampler.choice(tips.tolist()), axis=0) if len(tips) else path


def _perturb_stroke_end(path: Array, points: Array, sampler: RandomSampler) -> Array:
    """Return `path` with its last end shortened, extended or hooked."""
    distances = np.hypot(*(path - path[-1]).T)
    back = len(path) - 1 - int((distances[::-1] > JUNCTION_DISTANCE).argmax())
    if distances[back] <= JUNCTION_DISTANCE:
        return path
    perturbation = sampler.sample_weighted({"short": 2, "long": 3, "hook": 3})
    if perturbation == "short":
        return path[: back + 1] if back > 0.7 * len(path) else path
    is_junction = (np.hypot(*(points - path[-1]).T) < JUNCTION_DISTANCE).sum() > len(path) - back
    x, y = (path[-1] - path[back]).tolist()
    turn = (
        sampler.gauss(0, 0.25) if perturbation == "long" or is_junction else sampler.gauss(0, 0.9)
    )
    headings = math.atan2(y, x) + turn * np.arange(1, 4)
    step = sampler.uniform(0.02, 0.09 if perturbation == "long" else 0.06)
    steps = to_float32(np.stack([np.cos(headings), np.sin(headings)], axis=1) * step)
    return np.concatenate([path, path[-1] + steps.cumsum(axis=0)])
