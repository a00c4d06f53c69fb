"""Labeled tables: a tables.csv that lists each image with the CSV file of its grid."""

import csv
import io
import os
import re
from pathlib import Path
from typing import NamedTuple

from inkread.errors import InkreadError
from inkread_train.data.readers.archive import report_decoding_errors
from inkread_train.data.readers.csv_header import find_header

FILE_NAME = "tables.csv"
REQUIRED_COLUMNS = {"file", "grid"}
MAX_FILE_BYTES = 10 * 2**20
UNSCORED = "*"
NUMBER_PATTERN = re.compile(r"-?[.,]?[0-9]+(?:[-.,:/][0-9]+)*")


class TableLabel(NamedTuple):
    path: Path
    rows: list[list[str]]  # a number, "" for a blank cell, or UNSCORED
    tags: tuple[str, ...] = ()


def find_table_index(data: str) -> Path | None:
    """Return the tables.csv that `data` is or contains."""
    with report_decoding_errors(data):
        paths = sorted(Path(data).iterdir()) if os.path.isdir(data) else [Path(data)]  # noqa: PTH112
    return next((path for path in paths if path.name.lower() == FILE_NAME and path.is_file()), None)


def load_table_labels(index_path: Path) -> list[TableLabel]:
    """Return the rows of `index_path`, each with its grid. Raises InkreadError."""
    text = _read_text(index_path)
    with report_decoding_errors(index_path):
        header = find_header(text, lambda cells: set(map(str.lower, cells)) >= REQUIRED_COLUMNS)
    if header is None:
        raise InkreadError(
            f"{index_path} must have a header with the columns file and grid, in UTF-8"
        )
    columns = [cell.lower() for cell in header.cells]
    body = "\n".join(text.split("\n")[header.skipped_line_count + 1 :])
    labels = []
    for cells in filter(any, _parse_rows(index_path, body, header.delimiter)):
        fields = dict(zip(columns, cells, strict=False))
        names = [fields.get(column, "").replace("\\", "/") for column in ("file", "grid")]
        for name in names:
            if not os.path.isfile(index_path.parent / name):  # noqa: PTH113 (overlong names)
                raise InkreadError(
                    f"{index_path}: the file {name[:200]!r} does not exist. Correct its row"
                )
        rows = _load_grid(index_path.parent / names[1])
        tags = tuple(fields.get("tags", "").lower().split())
        labels.append(TableLabel(index_path.parent / names[0], rows, tags))
    if not labels:
        raise InkreadError(f"{index_path} has no rows. Add one for each image")
    return labels


def _load_grid(path: Path) -> list[list[str]]:
    text = re.sub(r"\Asep=.\n", "", _read_text(path)).strip("\n")
    # A comma may be a decimal mark, so any other delimiter takes precedence.
    delimiter = next((option for option in ";\t|" if option in text), ",")
    rows = _parse_rows(path, text, delimiter)
    for row_number, row in enumerate(rows, 1):
        for cell in row:
            if cell not in ("", UNSCORED) and not NUMBER_PATTERN.fullmatch(cell):
                raise InkreadError(
                    f"{path}, row {row_number}: {cell[:50]!r} is not a number. "
                    f"Write {UNSCORED} for a cell that is not scored"
                )
    if not rows:
        raise InkreadError(f"{path} is empty. Add a row for each row of the table")
    return rows


def _parse_rows(path: Path, text: str, delimiter: str) -> list[list[str]]:
    try:
        rows = csv.reader(
            io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error as error:
        raise InkreadError(f"{path} is not valid CSV ({error}). Check its quotes") from error


def _read_text(path: Path) -> str:
    with report_decoding_errors(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InkreadError(f"{path} exceeds the limit of 10 MB. Split the dataset")
        return path.read_text("utf-8-sig", errors="replace")
