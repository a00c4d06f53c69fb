"""Score models on single digits, on images with a labels.csv, or on tables with a tables.csv.

Model kinds: glyph classifies one digit, strip reads a line of text, and ink detects text.

examples:
  inkread evaluate
  inkread evaluate runs/edge-1 runs/edge-1/model.tflite --report report.html
  inkread evaluate strip --data photos/ --sheet failures.png
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from inkread.commands.common_options import (
    add_confidence_option,
    add_input_format_options,
    parse_fraction,
)
from inkread.errors import UsageError
from inkread.imaging.codec import encode_image
from inkread.inference.input_format import InputFormatOverride
from inkread.inference.paths import DEFAULT_MODEL
from inkread.reader import Reader
from inkread.utils.atomic_write import write_file
from inkread.utils.console import format_table, log_message
from inkread.utils.output_path import check_output_path
from inkread_convert.evaluation import digit_metrics, image_metrics
from inkread_convert.evaluation.classifiers import load_classifier
from inkread_convert.evaluation.digit_metrics import DigitPredictions, Summary
from inkread_convert.evaluation.model_selection import (
    find_latest_model,
    is_keras_model,
    load_default_test_set,
)
from inkread_convert.evaluation.table_labels import find_table_index, load_table_labels
from inkread_convert.isolation import run_isolated
from inkread_train.data.loader import DATA_HELP, list_source_files, load_dataset
from inkread_train.data.readers.labels_csv import find_labels, read_labels

REPORT_SIGNATURE = rb"<title>Evaluation - inkread</title>"
SHEET_TAG = "inkread:sheet"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        metavar="MODEL",
        help="a .tflite, .keras or .h5 file, a run directory, or the bundled glyph or strip "
        "(default: the latest run's model; without a run, glyph for digits and strip for images)",
    )
    add(
        "--data",
        metavar="SRC",
        help="a directory or zip file with a labels.csv, a directory with a tables.csv, or single "
        f"digits: {DATA_HELP} (default: the test split of the run's data, or mnist)",
    )
    add("--json", action="store_true", help="print one JSON object for each model")
    add(
        "--min-accuracy",
        type=parse_fraction,
        metavar="P",
        help="exit with status 1 if a model's accuracy is below this fraction, from 0 to 1 "
        "(default: no minimum)",
    )
    add("--report", type=Path, metavar="FILE.html", help="also write a self-contained HTML report")
    add(
        "--sheet",
        type=Path,
        metavar="FILE.png",
        help="also draw the images of a labels.csv that the first model fails on",
    )
    add(
        "--ink-model",
        default="ink",
        metavar="MODEL",
        help="the text detection model for images and tables (default: the bundled ink)",
    )
    add_confidence_option(parser)
    add_input_format_options(parser)


def run(args: argparse.Namespace) -> int:
    if keras_models := list(filter(is_keras_model, args.models)):
        message = f"TensorFlow crashed on {', '.join(keras_models)}. Save the model again"
        return run_isolated(_evaluate, args, message)
    return _evaluate(args)


def _evaluate(args: argparse.Namespace) -> int:
    labels_path = find_labels(args.data) if args.data else None
    if args.sheet and (labels_path is None or args.sheet.suffix.lower() not in (".png", ".jpg")):
        raise UsageError("--sheet requires a .png or .jpg name, and --data with a labels.csv")
    if labels_path:
        summaries = _evaluate_images(args, labels_path)
    elif args.data and (index_path := find_table_index(args.data)):
        summaries = _evaluate_tables(args, index_path)
    else:
        summaries = _evaluate_digits(args)
    if args.json:
        print("\n".join(map(json.dumps, summaries)))
    failures = [summary for summary in summaries if summary["accuracy"] < (args.min_accuracy or 0)]
    for summary in failures:
        log_message(
            f"FAIL: the accuracy of {summary['model']} is {summary['accuracy']:.2%}, "
            f"below --min-accuracy {args.min_accuracy:.2%}"
        )
    return 1 if failures else 0


def _evaluate_digits(args: argparse.Namespace) -> list[Summary]:
    models = args.models or [find_latest_model(prefer_tflite=True) or "glyph"]
    _check_output_paths(args, list_source_files([args.data] if args.data else []))
    dataset = load_dataset(args.data, test=True) if args.data else load_default_test_set(models[0])
    dataset, results = dataset.select_labeled_digits(), []
    override = InputFormatOverride(args.scaling, args.polarity, args.classes)
    for model in models:
        classifier = load_classifier(model, override, dataset)
        if classifier.inferred_input_format:
            log_message(f"Input format of {model}: {classifier.inferred_input_format}")
        probabilities = classifier.predict_probabilities(dataset.images)
        results.append(DigitPredictions(classifier, dataset, probabilities))
    summaries = [digit_metrics.summarize_predictions(result, results[0]) for result in results]
    if not args.json:
        print(digit_metrics.format_summaries(summaries))
    if args.report:
        from inkread_convert.evaluation.html_report import write_digit_report

        write_digit_report(args.report, results, summaries)
        log_message(f"Wrote {args.report}")
    return summaries


def _evaluate_images(args: argparse.Namespace, labels_path: Path) -> list[Summary]:
    labels, results, summaries = read_labels(labels_path), [], []
    _check_output_paths(args, [labels_path, *{label.path for label in labels}])
    for model, reader in _load_readers(args):
        scores = image_metrics.score_images(reader, labels)
        results.append((reader, scores))
        summaries.append(
            {"model": model, "data": args.data, **image_metrics.summarize_scores(scores)}
        )
        if not args.json:
            print(f"{model} on {len(labels):,} images of {args.data}")
            print(format_table(image_metrics.build_metric_rows(scores)))
            print(image_metrics.format_digit_errors(image_metrics.sum_digit_errors(scores)))
    if args.sheet:
        from inkread_convert.evaluation.failure_grid import draw_failure_grid

        reader, scores = results[0]
        grid = draw_failure_grid(reader, [score for score in scores if score.failed])
        write_file(args.sheet, encode_image(grid, args.sheet.suffix.lower(), tag=SHEET_TAG))
        log_message(f"Wrote {args.sheet}")
    if args.report:
        from inkread_convert.evaluation.html_report import write_image_report

        write_image_report(args.report, args.data, results)
        log_message(f"Wrote {args.report}")
    return summaries


def _evaluate_tables(args: argparse.Namespace, index_path: Path) -> list[Summary]:
    from inkread_convert.evaluation import table_metrics

    if args.report:
        raise UsageError("--report is not available for tables. Use inkread table --annotate")
    labels, summaries = load_table_labels(index_path), []
    for model, reader in _load_readers(args):
        scores = table_metrics.score_tables(reader, labels)
        summaries.append(
            {"model": model, "data": args.data, **table_metrics.summarize_table_scores(scores)}
        )
        if not args.json:
            print(f"{model} on {len(labels):,} tables of {args.data}")
            print(table_metrics.format_table_scores(scores))
    return summaries


def _load_readers(args: argparse.Namespace) -> Iterator[tuple[str, Reader]]:
    latest = None if args.models else find_latest_model(prefer_tflite=True)
    for model in args.models or [
        latest if latest and not is_keras_model(latest) else DEFAULT_MODEL
    ]:
        if is_keras_model(model) and not Path(model).is_dir():
            raise UsageError(f"images require a .tflite model. Run: inkread convert {model}")
        reader = Reader(
            model,
            min_confidence=args.min_confidence,
            scaling=args.scaling,
            polarity=args.polarity,
            ink_model=args.ink_model,
            classes=args.classes,
        )
        yield model, reader


def _check_output_paths(args: argparse.Namespace, data_paths: list[Path]) -> None:
    inputs = [*data_paths, *map(Path, args.models)]
    if args.sheet:
        check_output_path(args.sheet, "--sheet", inputs=inputs, signature=SHEET_TAG.encode())
        inputs.append(args.sheet)
    if args.report:
        check_output_path(args.report, "--report", inputs=inputs, signature=REPORT_SIGNATURE)
