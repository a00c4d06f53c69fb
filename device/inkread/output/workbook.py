"""Tables -> an .xlsx workbook with one worksheet for each table."""

import io
import re
import zipfile
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from pathlib import Path, PurePath
from typing import Any

from inkread.tables.formatters import PageTables
from inkread.tables.results import Cell, Table

AUTHOR = "inkread table"
UNCERTAIN_COLOR = "#FFE699"
TEXT_FORMAT = "@"
MAX_DIGIT_COUNT = 15  # a spreadsheet rounds longer numbers
MAX_SHEET_NAME_LENGTH = 31  # UTF-16 code units


def build_workbook(pages: Iterable[PageTables]) -> bytes:
    """Return the file's content. Uncertain cells are highlighted, and no cell is a formula."""
    import xlsxwriter

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        workbook.set_properties({"author": AUTHOR, "created": datetime.now(UTC)})

        @cache
        def get_format(number_format: str, is_uncertain: bool) -> Any:
            fill = {"bg_color": UNCERTAIN_COLOR} if is_uncertain else {}
            return workbook.add_format({"num_format": number_format, "align": "right", **fill})

        used_names: set[str] = set()
        for page in pages:
            for table in page.tables:
                worksheet = workbook.add_worksheet(_reserve_sheet_name(page, used_names))
                decimal_marks = _find_decimal_marks(table)
                for row_index, row in enumerate(table.rows):
                    for column_index, cell in enumerate(row):
                        value, number_format = _convert_cell(cell, decimal_marks)
                        cell_format = get_format(number_format, cell.is_uncertain)
                        if value is not None:
                            worksheet.write_number(row_index, column_index, value, cell_format)
                        elif cell.text:
                            worksheet.write_string(row_index, column_index, cell.text, cell_format)
                        else:
                            worksheet.write_blank(row_index, column_index, None, cell_format)
                for index, column in enumerate(zip(*table.rows, strict=True)):
                    worksheet.set_column(index, index, max(6, *(len(c.text) for c in column)) + 2)
    return buffer.getvalue()


def is_unedited_workbook(path: Path) -> bool:
    """Return True if build_workbook wrote `path`, and no spreadsheet has saved it since."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("docProps/core.xml") as file:
            properties = file.read(64 * 1024)
    except (zipfile.BadZipFile, KeyError):
        return False
    timestamps = set(re.findall(rb"<dcterms:(?:created|modified)[^>]*>([^<]*)", properties))
    return f"<cp:lastModifiedBy>{AUTHOR}<".encode() in properties and len(timestamps) == 1


def _reserve_sheet_name(page: PageTables, used_names: set[str]) -> str:
    """Return a valid worksheet name for `page`, and add it to `used_names`."""
    stem = re.sub(r"[^\w .()-]", "_", PurePath(page.source).stem).strip() or "table"
    suffix = page_suffix = f" p{page.page}" if page.page_count > 1 else ""
    number = 1
    while True:
        truncated = stem.encode("utf-16-le")[: 2 * (MAX_SHEET_NAME_LENGTH - len(suffix))]
        name = truncated.decode("utf-16-le", "ignore") + suffix
        if name.lower() not in used_names and name.lower() != "history":  # reserved by Excel
            used_names.add(name.lower())
            return name
        number += 1
        suffix = f"{page_suffix} ({number})"


def _find_decimal_marks(table: Table) -> set[str]:
    """Return the marks that unambiguous cells of `table` use as their decimal separator."""
    texts = (cell.text for row in table.rows for cell in row if cell.value is not None)
    return {match[1] for text in texts if (match := re.fullmatch(r"-?\d*([.,])\d+", text))}


def _convert_cell(cell: Cell, decimal_marks: set[str]) -> tuple[float | None, str]:
    """Return the value (None for text) and the number format that shows the written decimals."""
    value = cell.value
    # "1.250" is ambiguous alone, but not in a table that also has "0.75".
    if value is None and (match := re.fullmatch(r"-?\d+([.,])\d+", cell.text)):
        value = Decimal(cell.text.replace(",", ".")) if decimal_marks == {match[1]} else None
    if not cell.text:
        return None, "General"
    if (
        value is None
        or re.match(r"-?0\d", cell.text)
        or len(value.as_tuple().digits) > MAX_DIGIT_COUNT
    ):
        return None, TEXT_FORMAT
    decimal_count = -int(value.as_tuple().exponent)
    return float(value), f"0.{'0' * decimal_count}" if decimal_count else "0"
