"""Write a .tflite file, if its accuracy matches that of the float model.

Model kinds: glyph classifies one digit, strip reads a line of text, and ink detects text.

examples:
  inkread convert --int8
  inkread convert runs/edge-1 --int8 --c-array
  inkread convert external.h5 --int8 --out external.tflite
"""

import argparse
import json
import os
from pathlib import Path

from inkread.commands.common_options import add_input_format_options, make_range_parser, parse_seed
from inkread.errors import InkreadError, UsageError
from inkread.inference.input_format import InputFormatOverride
from inkread.utils.atomic_write import write_file
from inkread.utils.console import log_message
from inkread.utils.output_path import TFLITE_SIGNATURE, check_output_path
from inkread_convert.conversion import summary
from inkread_convert.conversion.datasets import load_conversion_datasets
from inkread_convert.conversion.validation import DEFAULT_MAX_DROP, ConversionResult
from inkread_convert.evaluation.synthetic_photos import (
    compare_with_bundled_model,
    format_photo_comparison,
)
from inkread_convert.isolation import run_isolated
from inkread_convert.tflite.c_header import C_HEADER_SIGNATURE, format_c_header
from inkread_train.data.loader import DATA_HELP
from inkread_train.models.safe_loading import check_model_file
from inkread_train.runs.directory import RunDirectory
from inkread_train.runs.discovery import find_containing_run, list_runs

PRECISIONS = {
    "int8": "8-bit integer weights, activations, input and output (default)",
    "float16": "16-bit float weights, 32-bit float arithmetic",
    "float32": "no quantization",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        nargs="?",
        type=Path,
        metavar="MODEL",
        help="a run directory, or a .keras or .h5 file (default: the latest run)",
    )
    precision_group = parser.add_mutually_exclusive_group()
    for name, description in PRECISIONS.items():
        precision_group.add_argument(
            f"--{name}", dest="precision", action="store_const", const=name, help=description
        )
    parser.set_defaults(precision="int8")
    add(
        "--data",
        metavar="SRC",
        help=f"labeled digits on which both models are compared: {DATA_HELP} "
        "(default: a run's held-out samples, or mnist for a model file)",
    )
    add(
        "--calibrate",
        metavar="SRC",
        help="digits, or a directory of photos, that set the int8 activation ranges "
        "(default: a sample of the training data)",
    )
    add(
        "--out",
        type=Path,
        metavar="FILE.tflite",
        help="the output file (default: MODEL's name with .tflite, in the same directory)",
    )
    add(
        "--max-drop",
        type=make_range_parser(float, -100, 100),
        default=DEFAULT_MAX_DROP,
        metavar="POINTS",
        help="the largest accepted loss of accuracy, in percentage points (default: %(default)s)",
    )
    add(
        "--c-array",
        nargs="?",
        const="",
        metavar="FILE.h",
        help="also write a C header for TFLite Micro, and require its operator set "
        "(default name: the output file's, with .h)",
    )
    add_input_format_options(parser)
    add(
        "--seed",
        type=parse_seed,
        default=0,
        help="the random seed for sampling --data and --calibrate (default: %(default)s)",
    )
    add("--json", action="store_true", help="print the result as one JSON object")
    add("--verbose", action="store_true", help="show TensorFlow's log")


def run(args: argparse.Namespace) -> int:
    if args.c_array is not None and args.precision == "float16":
        raise UsageError("TFLite Micro has no float16. Use --c-array with --int8 or --float32")
    if args.c_array and Path(args.c_array).suffix not in (".h", ".hpp"):
        raise UsageError(f"--c-array {args.c_array} must end in .h. Put MODEL before --c-array")
    if args.verbose:
        os.environ["INKREAD_VERBOSE"] = "1"
    return run_isolated(
        _convert,
        args,
        f"TensorFlow crashed while converting {args.model or 'the latest run'}. The file is "
        "damaged or has an unsupported layer: save it again, or try --float32",
    )


def _convert(args: argparse.Namespace) -> int:
    model_path, source_run = _resolve_model(args.model)
    check_model_file(model_path)
    output_path, header_path = _resolve_output_paths(args, model_path)
    datasets = load_conversion_datasets(source_run, args.data, args.calibrate, args.seed)

    from inkread_convert.conversion.float_model import FloatModel
    from inkread_convert.conversion.pipeline import convert_model

    model = FloatModel.load(model_path, source_run)
    override = InputFormatOverride(args.scaling, args.polarity, args.classes)
    if model.metadata.kind == "glyph" and (source_run is None or any(override)):
        model.infer_metadata(datasets.tuning, override)
        log_message(f"Input format of {model_path}: {model.metadata.input_format}")
    if model.sigmoid_removed:
        log_message("The final sigmoid is removed, so the converted model outputs logits")
    result = convert_model(
        model, datasets, output_path, args.precision, args.max_drop, header_path is not None
    )
    if result.passed and header_path:
        header = format_c_header(output_path.read_bytes(), header_path.stem, result.metadata)
        write_file(header_path, header)
        log_message(f"Wrote {header_path}")
    _print_result(result, args.json)
    return 0 if result.passed else 1


def _print_result(result: ConversionResult, as_json: bool) -> None:
    if not as_json:
        print(summary.format_summary(result), flush=True)
    photo_counts = None
    if result.passed:
        photo_counts = compare_with_bundled_model(result.output_path, result.metadata.kind)
    if as_json:
        print(json.dumps({**summary.build_json_record(result), "synthetic_photos": photo_counts}))
    elif photo_counts:
        print(format_photo_comparison(photo_counts), summary.format_next_steps(result), sep="\n")


def _resolve_model(path: Path | None) -> tuple[Path, RunDirectory | None]:
    source_run = find_containing_run(path) if path else next(iter(list_runs()), None)
    if source_run:
        return source_run.keras_model_path, source_run
    if path is None:
        raise InkreadError(
            "no run was found under the current directory. Run inkread train, or pass MODEL"
        )
    return path, None


def _resolve_output_paths(args: argparse.Namespace, model_path: Path) -> tuple[Path, Path | None]:
    suffix = ".tflite" if args.precision == "int8" else f"-{args.precision}.tflite"
    output_path = args.out or model_path.with_name(model_path.stem + suffix)
    if output_path.suffix.lower() != ".tflite":
        raise InkreadError(f"--out {output_path} must end in .tflite")
    check_output_path(output_path, "--out", inputs=[model_path], signature=TFLITE_SIGNATURE)
    if args.c_array is None:
        return output_path, None
    header_path = Path(args.c_array) if args.c_array else output_path.with_suffix(".h")
    check_output_path(
        header_path, "--c-array", inputs=[model_path, output_path], signature=C_HEADER_SIGNATURE
    )
    return output_path, header_path
