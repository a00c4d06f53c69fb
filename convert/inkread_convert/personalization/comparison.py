"""The paired comparison of a base model and its fine-tuned version on held-out images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from inkread.utils.console import format_table
from inkread_convert.evaluation.image_metrics import ImageScore, sum_digit_errors
from inkread_train.metrics import compute_paired_margin, compute_wilson_interval


class ModelComparison(NamedTuple):
    text: str
    is_better: bool


def compare_scores(before: Sequence[ImageScore], after: Sequence[ImageScore]) -> ModelComparison:
    """The new model is better if it reads more images correctly."""
    changes = np.array([old.failed - new.failed for old, new in zip(before, after, strict=True)])
    change, margin = changes.mean(), compute_paired_margin(changes)
    columns = [
        [
            f"{len(changes):,} held-out images",
            "correct",
            "95% interval",
            "silently wrong",
            "digit error rate",
        ],
        ["before", *_format_metrics(before)],
        ["after", *_format_metrics(after)],
    ]
    low, high = max(change - margin, -1), min(change + margin, 1)
    if change <= 0:
        verdict = "The new model is no better on these images. Keep the model that you have"
    elif low <= 0:
        verdict = "The new model is better on these images, but the gain may be chance"
    else:
        verdict = "The new model is better on these images"
    lines = [
        format_table(list(zip(*columns, strict=True))),
        f"Change: {100 * change:+.1f} points (95% interval {100 * low:+.1f} to {100 * high:+.1f}); "
        f"{(changes > 0).sum():,} images gained, {(changes < 0).sum():,} lost",
        verdict + ("." if low > 0 else ". More labelled images would narrow the interval."),
    ]
    return ModelComparison("\n".join(lines), bool(change > 0))


def _format_metrics(scores: Sequence[ImageScore]) -> list[str]:
    correct_count = sum(not score.failed for score in scores)
    silent_count = sum(bool(score.silently_wrong or score.wrong_value) for score in scores)
    low, high = compute_wilson_interval(correct_count / len(scores), len(scores))
    error_rate = sum_digit_errors(scores).rate
    return [
        f"{correct_count:,} ({correct_count / len(scores):.1%})",
        f"{abs(low):.0%} to {high:.0%}",
        f"{silent_count:,} ({silent_count / len(scores):.1%})",
        "-" if error_rate is None else f"{error_rate:.1%}",
    ]
