"""Read the tables in images and PDFs, with their rows, columns and blank cells.

examples:
  inkread table marks.jpg
  inkread table logs/ --out logs.xlsx --annotate marked/
  inkread table scan.pdf --json
"""

import argparse
import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import cv2

from inkread.batch import InputFile, collect_inputs, process_inputs
from inkread.commands.common_options import (
    add_images_argument,
    add_reader_options,
    describe_model,
    get_reader_parameters,
    make_range_parser,
)
from inkread.errors import UsageError
from inkread.inference.paths import DEFAULT_MODEL
from inkread.output.csv_writer import format_csv
from inkread.output.workbook import build_workbook, is_unedited_workbook
from inkread.reader import Reader
from inkread.tables import formatters
from inkread.tables.formatters import PageTables
from inkread.tables.page_task import TablePageReader
from inkread.utils.atomic_write import write_file
from inkread.utils.console import log_message
from inkread.utils.output_path import Signature, check_output_path
from inkread.utils.platform_info import count_usable_cpus
from inkread.utils.signals import raise_on_sigterm

OUTPUT_SIGNATURES: dict[str, Signature] = {
    ".csv": formatters.TABLE_CSV_SIGNATURE,
    ".xlsx": is_unedited_workbook,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_images_argument(parser)
    add_argument = parser.add_argument
    add_argument(
        "--json", action="store_true", help="print one JSON object for each page (default: CSV)"
    )
    add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help="write the tables to a .csv file, or to an .xlsx workbook with a sheet for each table "
        "and uncertain cells highlighted (default: print CSV)",
    )
    add_argument(
        "--annotate",
        type=Path,
        metavar="DIR",
        help="save a copy of each page, with its grid and readings, in DIR (default: no copies)",
    )
    add_reader_options(parser)
    add_argument(
        "--jobs",
        type=make_range_parser(int, 1, 256),
        metavar="N",
        help="the number of processes for a large batch (default: one for each CPU)",
    )


def run(args: argparse.Namespace) -> int:
    cv2.setNumThreads(1)
    inputs, failure_count = collect_inputs(args.images)
    _check_outputs(args, inputs)
    reader = Reader(**get_reader_parameters(args))
    if args.model != DEFAULT_MODEL:
        log_message(describe_model(reader))
    has_many_files = len(inputs) > 1 or [each.name for each in inputs] != args.images
    task, process_count = TablePageReader(args.annotate), args.jobs or count_usable_cpus()
    pages: list[PageTables] = []
    csv_parts: list[str] = []
    with (
        raise_on_sigterm(),
        closing(process_inputs(inputs, task, reader, process_count)) as results,
    ):
        for result in results:
            page = PageTables(result.name, result.page, result.value or (), result.page_count)
            if args.json and not result.error:
                print(json.dumps(formatters.format_table_record(page)))
            if not page.tables:
                message = result.error or f"{page.label}: {formatters.NO_TABLE_MESSAGE}"
                log_message(f"inkread: {message}")
                failure_count += 1
                continue
            rows = formatters.build_csv_rows(page, has_many_files or page.page_count > 1)
            csv_parts.append(format_csv([[], *rows] if csv_parts else rows))
            if args.out:
                pages.append(page)
            elif not args.json:
                print(csv_parts[-1], end="")
    if pages:
        is_workbook = args.out.suffix.lower() == ".xlsx"
        write_file(args.out, build_workbook(pages) if is_workbook else "".join(csv_parts))
        log_message(f"Wrote {args.out}: {_summarize_tables(pages)}")
    return 1 if failure_count else 0


def _check_outputs(args: argparse.Namespace, inputs: Sequence[InputFile]) -> None:
    if args.annotate == Path("-") or (args.annotate and args.annotate.is_file()):
        raise UsageError(f"--annotate {args.annotate} is not a directory. Give a directory name")
    if args.out:
        if not (signature := OUTPUT_SIGNATURES.get(args.out.suffix.lower())):
            raise UsageError(f"--out {args.out} must end in .csv or .xlsx")
        input_paths = [each.source for each in inputs if isinstance(each.source, Path)]
        check_output_path(args.out, "--out", inputs=input_paths, signature=signature)


def _summarize_tables(pages: Sequence[PageTables]) -> str:
    tables = [table for page in pages for table in page.tables]
    cells = [cell for table in tables for row in table.rows for cell in row]
    return (
        f"{len(tables)} table{'s' * (len(tables) > 1)}, {len(cells):,} cells, "
        f"{sum(cell.is_uncertain for cell in cells):,} uncertain"
    )
