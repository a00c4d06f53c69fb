"""Fine-tune the recognizer on your own handwriting, and convert it to int8.

With --data, it trains on 20 to 100,000 labelled images, cropped fields or whole photos, and
compares the old and the new model on a held-out part of them. With IMAGE and --text, it trains on
the single digits of a sheet on which each digit is written about five times.

examples:
  inkread teach --data corrections/
  inkread teach sheet.jpg --text "0123456789 0123456789 0123456789 0123456789 0123456789"
"""

import argparse
from pathlib import Path
from shlex import quote

from inkread.commands.common_options import make_range_parser, parse_seed
from inkread.errors import UsageError
from inkread.inference.paths import DEFAULT_MODEL
from inkread_convert.conversion.summary import format_summary
from inkread_convert.personalization.fine_tuning import (
    DEFAULT_GENERAL_DATA,
    DEFAULT_MAX_DROP,
    FineTuningConfig,
    load_base_model,
)
from inkread_convert.personalization.labeled_dataset import teach_labeled_images
from inkread_convert.personalization.sheets import teach_sheets
from inkread_train.data.loader import DATA_HELP
from inkread_train.data.readers.labels_csv import find_labels
from inkread_train.data.strings import extract_digits
from inkread_train.runs.directory import (
    DEFAULT_RUNS_DIRECTORY,
    check_output_directory,
    find_unused_directory,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", nargs="*", type=Path, metavar="IMAGE", help="photos of sheets of digits")
    add(
        "--text",
        nargs="+",
        action="extend",
        default=[],
        help="the transcript of each IMAGE, or one for all",
    )
    add(
        "--data",
        action="append",
        default=[],
        metavar="SOURCE",
        help="without IMAGE, a directory or zip with a labels.csv (columns file and text) to learn "
        f"from. Any other source is general data to mix in: {DATA_HELP}; repeatable "
        f"(default general data: {DEFAULT_GENERAL_DATA})",
    )
    add(
        "--model",
        default=DEFAULT_MODEL,
        help="the model to fine-tune: strip (recognizes whole lines), glyph (classifies single "
        "digits), or a converted run directory (default: %(default)s)",
    )
    add("--out", type=Path, metavar="RUN", help="a new run directory (default: runs/taught-N)")
    add(
        "--max-drop",
        type=make_range_parser(float, -100, 100),
        default=DEFAULT_MAX_DROP,
        metavar="POINTS",
        help="accuracy that int8 conversion may lose, in percentage points (default: %(default)s)",
    )
    add("--seed", type=parse_seed, default=0, help="random seed (default: %(default)s)")


def run(args: argparse.Namespace) -> int:
    labels_paths = {} if args.images else {source: find_labels(source) for source in args.data}
    if args.images or args.text:
        is_paired = args.images and len(args.text) in (1, len(args.images))
        if not is_paired or not all(map(extract_digits, args.text)):
            raise UsageError("pass one --text with digits for each image, or one for all")
    elif not any(labels_paths.values()):
        cause = f"no labels.csv is in {', '.join(args.data)}" if args.data else "no input"
        raise UsageError(f"{cause}. Pass --data DIR with a labels.csv, or IMAGE and --text")
    check_output_directory(args.out)
    config = FineTuningConfig(
        load_base_model(args.model),
        [source for source in args.data if not labels_paths.get(source)] or [DEFAULT_GENERAL_DATA],
        args.out or find_unused_directory(DEFAULT_RUNS_DIRECTORY, "taught"),
        args.max_drop,
        args.seed,
    )
    if args.images:
        transcripts = args.text * (len(args.images) // len(args.text))
        result = teach_sheets(config, list(zip(args.images, transcripts, strict=True)))
    else:
        result = teach_labeled_images(config, list(filter(None, labels_paths.values())))
    print(format_summary(result.conversion))
    if not result.conversion.passed:
        return 1
    print(f"\n{result.comparison}")
    if result.is_recommended:
        print(f"Next: inkread read --model {quote(str(result.conversion.output_path))} IMAGE")
    return 0
