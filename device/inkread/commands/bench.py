"""Time each stage of reading on this device, on the bundled image or on your own.

examples:
  inkread bench
  inkread bench --json > my-pi.json
"""

import argparse
import json
from pathlib import Path
from typing import Any

import cv2

from inkread.assets import SAMPLE_PATH
from inkread.commands.common_options import add_model_option, make_range_parser
from inkread.reader import Reader
from inkread.timing import build_timing_report
from inkread.utils.console import format_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "image",
        nargs="?",
        type=Path,
        default=SAMPLE_PATH,
        metavar="IMAGE",
        help="the image to read (default: the bundled 640x480 JPEG)",
    )
    add_model_option(parser)
    parser.add_argument(
        "--frames",
        type=make_range_parser(int, 1, 10**6),
        default=300,
        metavar="N",
        help="the number of timed repetitions (default: %(default)s)",
    )
    parser.add_argument(
        "--threads",
        type=make_range_parser(int, 1, 64),
        default=1,
        metavar="N",
        help="the thread count of the interpreter and of OpenCV (default: %(default)s)",
    )
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object (default: a table)"
    )


def run(args: argparse.Namespace) -> int:
    cv2.setNumThreads(args.threads)
    reader = Reader(args.model, threads=args.threads)
    report = build_timing_report(reader, args.threads, args.image, args.frames)
    print(json.dumps(report) if args.json else _format_report(report))
    return 0


def _format_report(report: dict[str, Any]) -> str:
    rows = [["stage", "median ms", "95% ms"]]
    for stage, milliseconds in report["milliseconds"].items():
        rows.append([stage, f"{milliseconds['median']:.3f}", f"{milliseconds['p95']:.3f}"])
    memory = f", peak memory {report['memory_mb']:.0f} MB" if report["memory_mb"] else ""
    return (
        "{board}; {runtime}, OpenCV {opencv}, Python {python}, threads: {threads}\n"
        "Model {model} on {picture} ({size[0]}x{size[1]}), {frames} times".format(**report)
        + f"\n{format_table(rows)}\n{report['fps']:.0f} new frames a second{memory}"
    )
