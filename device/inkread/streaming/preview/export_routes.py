"""HTTP routes that turn the page's corrected JSON records into the files of the commands."""

from collections import Counter
from collections.abc import Callable

from flask import Blueprint, Response, abort

from inkread.geometry import Box
from inkread.output import formatters
from inkread.output.csv_writer import format_csv
from inkread.regions import RegionResult
from inkread.results import Number, Reading
from inkread.streaming.preview.api_routes import Record, format_json_lines
from inkread.streaming.preview.application import get_json_field, make_download_response
from inkread.tables.formatters import PageTables, build_csv_rows
from inkread.tables.results import Cell, Table

CONTENT_TYPES = {
    "csv": "text/csv",
    "json": "application/json",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def create_export_routes() -> Blueprint:
    routes = Blueprint("exports", __name__)
    exporters: dict[str, Callable[[list[Record]], str | bytes]] = {
        "numbers.csv": _export_numbers_csv,
        "numbers.json": format_json_lines,
        "tables.csv": _export_tables_csv,
        "tables.json": format_json_lines,
        "tables.xlsx": _export_workbook,
    }

    @routes.post("/exports/<name>")
    def export_records(name: str) -> Response:
        export = exporters.get(name) or abort(404)
        try:
            content = export(get_json_field("records", list))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            abort(400, 'the JSON field "records" must hold objects of /read or /table')
        return make_download_response(content, name, CONTENT_TYPES[name.partition(".")[2]])

    return routes


def _export_numbers_csv(records: list[Record]) -> str:
    rows = [formatters.build_csv_header(has_regions=False)]
    for record in records:
        numbers = tuple(
            Number(each["text"], Box(*each["box"]), each["confidence"], (), each["line"])
            for each in record["numbers"]
        )
        results = [RegionResult(None, Reading(numbers))]
        rows += formatters.build_csv_rows(record["source"], record["page"], results)
    return format_csv(rows)


def _export_tables_csv(records: list[Record]) -> str:
    parts = [format_csv(build_csv_rows(page, len(records) > 1)) for page in _parse_pages(records)]
    return "\r\n".join(parts)


def _export_workbook(records: list[Record]) -> bytes:
    from inkread.output.workbook import build_workbook

    return build_workbook(_parse_pages(records))


def _parse_pages(records: list[Record]) -> list[PageTables]:
    page_counts = Counter(record["source"] for record in records)
    pages = [
        PageTables(
            record["source"],
            record["page"],
            [_parse_table(table) for table in record["tables"]],
            page_counts[record["source"]],
        )
        for record in records
        if record["tables"]
    ]
    return pages or abort(400, "no page has a table to download")


def _parse_table(table: Record) -> Table:
    rows = tuple(tuple(map(_parse_cell, row)) for row in table["rows"])
    return Table(Box(*table["box"]), rows)


def _parse_cell(cell: Record) -> Cell:
    return Cell(
        cell["text"],
        cell["kind"],
        cell["confidence"],
        Box(*cell["box"]),
        row_span=cell["row_span"],
        column_span=cell["column_span"],
        is_uncertain=cell["uncertain"],
    )
