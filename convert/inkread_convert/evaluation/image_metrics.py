"""Whole-image metrics: the text that a Reader returns against a labels.csv."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from inkread.charset import UNREADABLE
from inkread.reader import Reader
from inkread_train.data.readers.labels_csv import LabeledImage
from inkread_train.metrics import compute_wilson_interval

# The per-image metrics, in table order. The keys are ImageScore attributes and JSON keys.
METRIC_DEFINITIONS = {
    "exact": "every labeled digit is read, in order, with no extra digit and no question mark",
    "silently_wrong": "not exact, although the text is not empty and has no question mark",
    "clean": "an image without digits gives an empty text",
    "as_written": "the text equals the label's written column, with spaces, marks and line breaks",
    "wrong_value": "not as written, although the text is not empty and has no question mark",
    "failed": "not exact, not clean or not as written; each image counts once",
}
DIGIT_ERROR_RATE_DEFINITION = (
    "substituted, deleted and inserted digits over labeled digits; a digit read as ? is deleted"
)


class DigitErrors(NamedTuple):
    substitutions: int
    deletions: int
    insertions: int
    digit_count: int  # of the label

    @property
    def rate(self) -> float | None:
        """The digit error rate, or None if there is no labeled digit."""
        error_count = self.substitutions + self.deletions + self.insertions
        return error_count / self.digit_count if self.digit_count else None


class ImageScore(NamedTuple):
    """A metric is None if it does not apply to the image."""

    label: LabeledImage
    text: str
    digit_errors: DigitErrors
    exact: bool | None = None
    silently_wrong: bool | None = None
    clean: bool | None = None
    as_written: bool | None = None
    wrong_value: bool | None = None

    @property
    def failed(self) -> bool:
        return False in (self.exact, self.clean, self.as_written)


def count_digit_errors(expected: str, actual: str, ordered: bool = True) -> DigitErrors:
    """Count the fewest edits from the digits of `expected` to those of `actual`.

    If `ordered` is False, the digits are compared as multisets.
    """
    expected, actual = (re.sub("[^0-9]", "", text) for text in (expected, actual))
    if ordered:
        return _align_digits(expected, actual)
    missing_count = (Counter(expected) - Counter(actual)).total()
    extra_count = (Counter(actual) - Counter(expected)).total()
    paired_count = min(missing_count, extra_count)
    return DigitErrors(
        paired_count, missing_count - paired_count, extra_count - paired_count, len(expected)
    )


def _align_digits(expected: str, actual: str) -> DigitErrors:
    """Return the Levenshtein alignment; among equally short ones, that with the fewest gaps."""
    # A cost is edit_count * edit_cost + gap_count, where a gap is a deletion or an insertion.
    edit_cost = len(expected) + len(actual) + 1
    gap_costs = np.arange(len(actual) + 1, dtype=np.int64) * (edit_cost + 1)
    costs, actual_digits = gap_costs, np.array(list(actual), str)
    for digit in expected:
        diagonal = costs[:-1] + edit_cost * (actual_digits != digit)
        costs = costs + edit_cost + 1
        costs[1:] = np.minimum(costs[1:], diagonal)
        costs = np.minimum.accumulate(costs - gap_costs) + gap_costs
    edit_count, gap_count = divmod(int(costs[-1]), edit_cost)
    deletions = (gap_count + len(expected) - len(actual)) // 2
    return DigitErrors(edit_count - gap_count, deletions, gap_count - deletions, len(expected))


def score_text(label: LabeledImage, text: str) -> ImageScore:
    errors = count_digit_errors(label.text, text, label.ordered)
    if not errors.digit_count:
        return ImageScore(label, text, errors, clean=text == "")
    is_flagged = UNREADABLE in text
    is_confident = bool(text) and not is_flagged
    exact = errors.rate == 0 and (not is_flagged or "letters" in label.tags)
    score = ImageScore(label, text, errors, exact, is_confident and not exact)
    if not label.written:
        return score
    if not re.search("[/:]", label.written):
        text = re.sub("[/:]", " ", text)
    as_written = text.replace(",", ".") == label.written.replace(",", ".")
    return score._replace(as_written=as_written, wrong_value=is_confident and not as_written)


def score_images(reader: Reader, labels: Sequence[LabeledImage]) -> list[ImageScore]:
    """Read and score each image, with a progress bar if standard error is a terminal."""
    progress = tqdm(labels, reader.recognition_model.name, leave=False, disable=None, unit="image")
    return [
        score_text(
            label, reader.run_pipeline_on_file(label.read_bytes(), label.display_name).reading.text
        )
        for label in progress
    ]


def count_metrics(scores: Sequence[ImageScore]) -> dict[str, tuple[int, int]]:
    """Return, for each metric, the number of images where it is True and where it applies."""
    columns = {name: [getattr(score, name) for score in scores] for name in METRIC_DEFINITIONS}
    return {
        name: (values.count(True), len(values) - values.count(None))
        for name, values in columns.items()
    }


def sum_digit_errors(scores: Iterable[ImageScore]) -> DigitErrors:
    columns = zip(DigitErrors(0, 0, 0, 0), *(score.digit_errors for score in scores), strict=True)
    return DigitErrors(*map(sum, columns))


def summarize_scores(scores: Sequence[ImageScore]) -> dict[str, Any]:
    """Return the metrics of `evaluate --json`.

    `accuracy` is the fraction of exact readings, or of clean ones if no image has digits.
    """
    metrics = _summarize_group(scores)
    correct_count, count = metrics["exact"] if metrics["exact"][1] else metrics["clean"]
    return {
        "accuracy": correct_count / count,
        "count": count,
        "interval": compute_wilson_interval(correct_count / count, count),
        "pictures": len(scores),
        **metrics,
        "tags": {tag: _summarize_group(group) for tag, group in _group_by_tag(scores).items()},
        "failures": [
            {
                "file": score.label.display_name,
                "label": score.label.written or score.label.text,
                "text": score.text,
            }
            for score in scores
            if score.failed
        ],
    }


def list_applicable_metrics(scores: Sequence[ImageScore]) -> list[str]:
    return [name for name, (_, count) in count_metrics(scores).items() if count]


def build_metric_rows(scores: Sequence[ImageScore]) -> list[list[str]]:
    """Return a table with a header, a row for all images, and a row for each tag."""
    names = list_applicable_metrics(scores)
    rows = [["", *(name.replace("_", " ") for name in names), "digit error rate"]]
    for tag, group in [("all", scores), *_group_by_tag(scores).items()]:
        counts, rate = count_metrics(group), sum_digit_errors(group).rate
        cells = [_format_fraction(*counts[name]) for name in names]
        rows.append([tag, *cells, "" if rate is None else f"{rate:.1%}"])
    return rows if rows[1][-1] else [row[:-1] for row in rows]


def format_digit_errors(errors: DigitErrors) -> str:
    if errors.rate is None:
        return f"No digit is labeled; {errors.insertions:,} inserted"
    parts = (
        f"{count:,} {name} ({count / errors.digit_count:.2%})"
        for name, count in zip(("substituted", "deleted", "inserted"), errors, strict=False)
    )
    return f"Digit error rate {errors.rate:.2%} of {errors.digit_count:,}: {', '.join(parts)}"


def _summarize_group(scores: Sequence[ImageScore]) -> dict[str, Any]:
    errors = sum_digit_errors(scores)
    return {
        **count_metrics(scores),
        "digit_error_rate": errors.rate,
        "digit_errors": {
            "substitutions": errors.substitutions,
            "deletions": errors.deletions,
            "insertions": errors.insertions,
            "digits": errors.digit_count,
        },
    }


def _group_by_tag(scores: Sequence[ImageScore]) -> dict[str, list[ImageScore]]:
    groups: dict[str, list[ImageScore]] = {}
    for score in scores:
        for tag in set(score.label.tags):
            groups.setdefault(tag, []).append(score)
    return dict(sorted(groups.items()))


def _format_fraction(numerator: int, denominator: int) -> str:
    if not denominator:
        return ""
    return f"{numerator}/{denominator} " + f"({numerator / denominator:.1%})".rjust(8)
