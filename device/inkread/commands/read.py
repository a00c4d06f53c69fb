"""Read the handwritten numbers in images and PDFs.

examples:
  inkread read photo.jpg
  inkread read scans/ --csv numbers.csv --annotate marked/
  inkread read form.png --roi total=410,620,200,80,decimals=2 --json
  inkread read sheets/ --template blank.jpg --roi score=450,260,160,90 --records scores.csv
"""

import argparse
import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from inkread.batch import InputFile, PageResult, collect_inputs, process_inputs
from inkread.commands.common_options import (
    READER_OPTIONS,
    add_images_argument,
    add_reader_options,
    describe_model,
    get_reader_parameters,
    make_range_parser,
)
from inkread.errors import UsageError
from inkread.forms import records
from inkread.output import formatters
from inkread.output.csv_writer import collect_csv_rows, format_csv
from inkread.page_reader import PageReader
from inkread.reader import Reader
from inkread.regions import NOT_THIS_FORM, REGION_SYNTAX, Region, RegionResult, parse_regions
from inkread.utils.console import log_message
from inkread.utils.output_path import check_output_path
from inkread.utils.platform_info import count_usable_cpus
from inkread.utils.signals import raise_on_sigterm

if TYPE_CHECKING:
    from inkread.forms.template import FormTemplate

# The settings that say how to read an image. The others are about the source and outputs of watch.
SHARED_SETTINGS = (*READER_OPTIONS, "roi", "rotate", "size", "template")
STANDARD_OUTPUT = Path("-")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_images_argument(parser)
    add_argument = parser.add_argument
    add_argument(
        "--json", action="store_true", help="print one JSON object for each page (default: text)"
    )
    add_argument(
        "--csv",
        type=Path,
        metavar="FILE",
        help="write one row for each number to FILE; - prints the rows in place of the text "
        "(default: no CSV)",
    )
    add_argument(
        "--annotate",
        type=Path,
        metavar="DIR",
        help="save a copy of each page, with its boxes and readings, in DIR (default: no copies)",
    )
    add_argument(
        "--roi",
        action="append",
        metavar="NAME=X,Y,W,H",
        help=f"read only this region, in pixels; repeatable. The full form is {REGION_SYNTAX} "
        "(default: the whole image)",
    )
    add_argument(
        "--template",
        type=Path,
        metavar="IMAGE",
        help="align each page to this photo or scan of a form, whose pixels --roi then refers to; "
        "a page of another form is flagged (default: no alignment)",
    )
    add_argument(
        "--records",
        type=Path,
        metavar="FILE",
        help="write a CSV file with one row for each page and one column for each region "
        "(default: none)",
    )
    add_argument(
        "--rotate",
        type=int,
        choices=(0, 90, 180, 270),
        help="rotate each image clockwise by this many degrees before reading; --roi refers to "
        "the rotated image (default: 0)",
    )
    add_argument(
        "--settings",
        type=Path,
        metavar="FILE",
        help="take the regions, template, rotation and model options from this TOML file of "
        "inkread watch; options given here override it (default: none)",
    )
    add_reader_options(parser)
    add_argument(
        "--jobs",
        type=make_range_parser(int, 1, 256),
        metavar="N",
        help="the number of processes for a large batch (default: one for each CPU)",
    )
    # None marks an option that was not given, which --settings may then set.
    parser.set_defaults(**dict.fromkeys(SHARED_SETTINGS))


def run(args: argparse.Namespace) -> int:
    cv2.setNumThreads(1)
    _apply_settings_file(args)
    regions = parse_regions(args.roi or ())
    parameters = get_reader_parameters(args)
    reader = Reader(**{name: value for name, value in parameters.items() if value is not None})
    inputs, failure_count = collect_inputs(args.images)
    _check_outputs(args, inputs)
    template = _load_template(args.template, regions) if args.template else None
    names = [region.name for region in regions]
    record_header = records.build_record_header(records.READ_COLUMNS, names) if args.records else ()
    log_message(describe_model(reader))

    size = args.size if regions else None
    task = PageReader(regions, args.rotate or 0, size, args.annotate, template)
    has_many_files = len(inputs) > 1 or [each.name for each in inputs] != args.images
    csv_header = formatters.build_csv_header(bool(regions))
    csv_path = None if args.csv == STANDARD_OUTPUT else args.csv
    if args.csv == STANDARD_OUTPUT:
        print(format_csv([csv_header]), end="")
    with (
        raise_on_sigterm(),
        collect_csv_rows(csv_path, csv_header) as csv_rows,
        collect_csv_rows(args.records, record_header) as record_rows,
        closing(process_inputs(inputs, task, reader, args.jobs or count_usable_cpus())) as pages,
    ):
        for page in pages:
            if page.value is None:
                log_message(f"inkread: {page.error}")
                failure_count += 1
                continue
            if csv_path:
                csv_rows += formatters.build_csv_rows(page.name, page.page, page.value)
            if args.records:
                record_rows.append(records.build_record_row((page.name, page.page), page.value))
            _print_page(args, page, page.value, has_many_files)
            if page.value[0].problem == NOT_THIS_FORM:
                label = f"{page.name} page {page.page}" if page.page_count > 1 else page.name
                log_message(f"inkread: {label} does not match the template {args.template}")
                failure_count += 1
    return 1 if failure_count else 0


def _apply_settings_file(args: argparse.Namespace) -> None:
    if args.settings:
        from inkread.streaming.settings import read_settings_file

        for name, value in read_settings_file(args.settings).items():
            if name in SHARED_SETTINGS and getattr(args, name) is None:
                setattr(args, name, value)


def _load_template(path: Path, regions: Sequence[Region]) -> "FormTemplate":
    from inkread.forms.template import FormTemplate

    template = FormTemplate.load(path)
    template.check_regions(regions)
    return template


def _check_outputs(args: argparse.Namespace, inputs: Sequence[InputFile]) -> None:
    if args.annotate == STANDARD_OUTPUT or (args.annotate and args.annotate.is_file()):
        raise UsageError(f"--annotate {args.annotate} is not a directory. Give a directory name")
    input_paths = [each.source for each in inputs if isinstance(each.source, Path)]
    if args.records:
        other_paths = [*input_paths, *filter(None, (args.csv, args.template, args.settings))]
        signature = records.RECORDS_SIGNATURE
        check_output_path(args.records, "--records", inputs=other_paths, signature=signature)
    if args.csv == STANDARD_OUTPUT:
        if args.json:
            raise UsageError("--csv - and --json both use standard output. Give --csv a file name")
    elif args.csv:
        signature = formatters.NUMBERS_CSV_SIGNATURE
        check_output_path(args.csv, "--csv", inputs=input_paths, signature=signature)


def _print_page(
    args: argparse.Namespace,
    page: PageResult[list[RegionResult]],
    results: Sequence[RegionResult],
    has_many_files: bool,
) -> None:
    if args.csv == STANDARD_OUTPUT:
        print(format_csv(formatters.build_csv_rows(page.name, page.page, results)), end="")
    elif args.json:
        print(json.dumps(formatters.format_page_record(page.name, page.page, results)))
    elif page.page_count > 1:
        print(formatters.format_page_text(results, f"{page.name} page {page.page}"))
    else:
        print(formatters.format_page_text(results, page.name if has_many_files else ""))
