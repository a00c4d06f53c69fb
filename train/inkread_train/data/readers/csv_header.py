"""Finding the header row and the delimiter of a CSV file."""

import csv
from collections.abc import Callable
from typing import NamedTuple

DELIMITERS = ",;\t| "
MAX_HEADER_SEARCH_CHARACTERS = 1_000_000
MAX_HEADER_SEARCH_LINES = 50


class CsvHeader(NamedTuple):
    skipped_line_count: int
    delimiter: str
    cells: list[str]


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> CsvHeader | None:
    """Return the first line whose cells `is_header` accepts, skipping titles and empty rows."""
    lines = text.split("\n", MAX_HEADER_SEARCH_LINES)[:MAX_HEADER_SEARCH_LINES]
    for line_index, line in enumerate(lines):
        for delimiter in sorted(
            DELIMITERS, key=lambda option: (option == " ", -line.count(option))
        ):
            row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:  # spreadsheets pad a title to the width of the table
                cells.pop()
            if is_header(cells):
                return CsvHeader(line_index, delimiter, cells)
    return None
