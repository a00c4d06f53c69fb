"""CSV rows, escaped so that a spreadsheet runs no cell as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from inkread.results import Reading
from inkread.utils.atomic_write import write_file
from inkread.utils.console import log_message

NUMBER_COLUMNS = ("line", "text", "x", "y", "width", "height", "confidence")
_NEGATIVE_NUMBER = re.compile(r"-\d*([.,]\d+)*(?<=\d)")


def build_number_rows(reading: Reading) -> list[list[object]]:
    """Return one row of NUMBER_COLUMNS for each number of `reading`."""
    return [
        [number.line, number.text, *number.box, f"{number.confidence:.4f}"]
        for number in reading.numbers
    ]


def format_csv(rows: Iterable[Iterable[object]]) -> str:
    """Return `rows` as CSV text, with escape_formula applied to every cell."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([escape_formula(str(cell)) for cell in row] for row in rows)
    return buffer.getvalue()


def escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if is_formula and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


@contextmanager
def collect_csv_rows(path: Path | None, header: Iterable[object]) -> Iterator[list[list[object]]]:
    """Yield a list to append rows to, and write it to `path` at the end unless it is empty.

    If the block raises, the rows so far are saved without replacing any file: beside `path`, if
    that exists. With `path` None, nothing is written.
    """
    rows: list[list[object]] = []
    try:
        yield rows
    except BaseException:
        if path and rows:
            partial_path = _find_unused_path(path)
            write_file(partial_path, format_csv([header, *rows]))
            log_message(f"Stopped early: the {len(rows)} rows so far are in {partial_path}")
        raise
    if path and rows:
        write_file(path, format_csv([header, *rows]))


def _find_unused_path(path: Path) -> Path:
    candidate, numbers = path, count(1)
    while candidate.exists():
        number = next(numbers)
        candidate = path.with_stem(f"{path.stem}.partial{number if number > 1 else ''}")
    return candidate
