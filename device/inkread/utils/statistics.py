"""Statistics of short lists. The standard library's module adds 4 ms to the start-up time."""

from collections.abc import Iterable, Sequence


def compute_mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def compute_median(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
