"""Tables -> CSV rows and JSON records."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from inkread.tables.results import Table

NO_TABLE_MESSAGE = "no table found. Photograph the whole table, sharply and from the front"
# Rows of numbers, and the headings of build_csv_rows. The last line may be cut off.
TABLE_CSV_SIGNATURE = rb"""\A(?:(?:[-\d?.,:/"']*|[^\r\n]* table \d+"?)\r\n)+[-\d?.,:/"']*\r?\Z"""


class PageTables(NamedTuple):
    """The tables of one page."""

    source: str
    page: int  # from 1
    tables: Sequence[Table]
    page_count: int = 1

    @property
    def label(self) -> str:
        return f"{self.source} page {self.page}" if self.page_count > 1 else self.source


def format_table_record(page: PageTables) -> dict[str, Any]:
    """Return the object of `table --json`."""
    tables = [table.to_dict() for table in page.tables]
    return {"source": page.source, "page": page.page, "tables": tables}


def build_csv_rows(page: PageTables, has_headings: bool = False) -> list[list[str]]:
    """Return the texts of the cells, with an empty row between tables.

    With `has_headings`, a row above each table names its source.
    """
    rows: list[list[str]] = []
    for number, table in enumerate(page.tables, 1):
        if rows:
            rows.append([])
        if has_headings:
            rows.append([f"{page.label} table {number}"])
        rows += [[cell.text for cell in row] for row in table.rows]
    return rows
