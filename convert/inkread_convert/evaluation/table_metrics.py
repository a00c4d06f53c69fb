"""Table metrics: the cells that Reader.read_tables returns against a labeled grid."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from tqdm import tqdm

from inkread.charset import UNREADABLE
from inkread.reader import Reader
from inkread.utils.console import format_table
from inkread_convert.evaluation.table_labels import UNSCORED, TableLabel
from inkread_train.metrics import compute_wilson_interval

MAX_OFFSET = 3  # rows and columns between the labeled grid and the table that is found


class CellScore(NamedTuple):
    row: int  # in the label, from 1
    column: int
    label: str
    text: str | None  # None if the table has no such cell

    @property
    def is_correct(self) -> bool:
        return self.text is not None and self.text.replace(",", ".") == self.label.replace(",", ".")

    @property
    def is_silently_wrong(self) -> bool:
        return bool(self.text) and UNREADABLE not in str(self.text) and not self.is_correct


class TableScore(NamedTuple):
    label: TableLabel
    cells: list[CellScore]


def score_grids(label: TableLabel, grids: Sequence[Sequence[Sequence[str]]]) -> TableScore:
    """Score the grid and offset with the most correct numbers; blanks break a tie."""
    expected = [
        (row, column, text)
        for row, texts in enumerate(label.rows)
        for column, text in enumerate(texts)
        if text != UNSCORED
    ]
    offsets = sorted(range(-MAX_OFFSET, MAX_OFFSET + 1), key=abs)
    candidates = []
    for grid in grids or [[]]:
        texts = {(i, j): text for i, row in enumerate(grid) for j, text in enumerate(row)}
        candidates += [
            [CellScore(i + 1, j + 1, text, texts.get((i + di, j + dj))) for i, j, text in expected]
            for di, dj in product(offsets, offsets)
        ]

    def rank_candidate(cells: list[CellScore]) -> tuple[int, int]:
        counts = count_metrics(cells)
        return counts["numbers_right"][0], counts["blanks_kept"][0]

    return TableScore(label, max(candidates, key=rank_candidate))


def score_tables(reader: Reader, labels: Sequence[TableLabel]) -> list[TableScore]:
    """Read and score each image, with a progress bar if standard error is a terminal."""
    scores = []
    for label in tqdm(
        labels, reader.recognition_model.name, leave=False, disable=None, unit="image"
    ):
        tables = reader.read_tables(label.path)
        grids = [[[cell.text for cell in row] for row in table.rows] for table in tables]
        scores.append(score_grids(label, grids))
    return scores


def count_metrics(cells: Sequence[CellScore]) -> dict[str, tuple[int, int]]:
    """Return, for each metric, the number of cells where it is True and where it applies."""
    numbers = [cell for cell in cells if cell.label]
    blanks = [cell for cell in cells if not cell.label]
    return {
        "numbers_right": (sum(cell.is_correct for cell in numbers), len(numbers)),
        "silently_wrong": (sum(cell.is_silently_wrong for cell in numbers), len(numbers)),
        "blanks_kept": (sum(cell.is_correct for cell in blanks), len(blanks)),
    }


def summarize_table_scores(scores: Sequence[TableScore]) -> dict[str, Any]:
    """Return the metrics of `evaluate --json`.

    `accuracy` is the fraction of correct numbers, or of correct blanks if no number is labeled.
    """
    metrics = _count_group(scores)
    correct_count, count = metrics[
        "numbers_right" if metrics["numbers_right"][1] else "blanks_kept"
    ]
    accuracy = correct_count / max(count, 1)
    tags = sorted({tag for score in scores for tag in score.label.tags})
    return {
        "accuracy": accuracy,
        "count": count,
        "interval": compute_wilson_interval(accuracy, count) if count else (0.0, 1.0),
        "pictures": len(scores),
        **metrics,
        "tags": {tag: _count_group([s for s in scores if tag in s.label.tags]) for tag in tags},
        "failures": [
            {"file": str(score.label.path), **cell._asdict()}
            for score in scores
            for cell in score.cells
            if not cell.is_correct
        ],
    }


def format_table_scores(scores: Sequence[TableScore]) -> str:
    """Return a text table with a row for all images, and a row for each image."""
    rows = [["", *(name.replace("_", " ") for name in count_metrics([]))]]
    for name, group in [("all", scores), *((score.label.path.name, [score]) for score in scores)]:
        counts = _count_group(group).values()
        rows.append(
            [name, *(f"{n}/{total} {n / total:6.1%}" if total else "" for n, total in counts)]
        )
    return format_table(rows)


def _count_group(scores: Sequence[TableScore]) -> dict[str, tuple[int, int]]:
    return count_metrics([cell for score in scores for cell in score.cells])
