"""Write a Kaggle submission from one model, or from the mean probabilities of several.

Model kinds: glyph classifies one digit, and strip reads a line of text.

examples:
  inkread predict test.csv
  inkread predict test.csv --model runs/edge-1 --model runs/edge-2 --preview grid.png
"""

import argparse
from pathlib import Path

import numpy as np

from inkread.array_types import Array
from inkread.commands.common_options import add_input_format_options
from inkread.errors import UsageError
from inkread.imaging.codec import encode_image
from inkread.inference.input_format import InputFormatOverride
from inkread.utils.atomic_write import write_file
from inkread.utils.console import log_message
from inkread.utils.output_path import check_output_path
from inkread_convert.evaluation.classifiers import load_classifier
from inkread_convert.evaluation.digit_metrics import format_overlap
from inkread_convert.evaluation.model_selection import find_latest_model, is_keras_model
from inkread_convert.isolation import run_isolated
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.loader import DATA_HELP, list_source_files, load_dataset
from inkread_train.reports.image_grid import draw_image_grid

SUBMISSION_HEADER = "ImageId,Label"
SUBMISSION_SIGNATURE = rb"\AImageId,Label\r?\n"
PREVIEW_COUNT, PREVIEW_WIDTH, PREVIEW_TAG = 100, 700, "inkread:preview"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="CSV", help=f"Kaggle's test.csv, or other single digits: {DATA_HELP}")
    add(
        "--model",
        action="append",
        help="a .tflite, .keras or .h5 file, a run directory, or the bundled glyph or strip; "
        "repeat it for an ensemble (default: the latest run, or glyph)",
    )
    add(
        "--out",
        type=Path,
        default=Path("submission.csv"),
        metavar="FILE",
        help="the submission file (default: %(default)s)",
    )
    add(
        "--preview",
        nargs="?",
        const="",
        metavar="FILE.png",
        help=f"also draw the first {PREVIEW_COUNT} predictions (default name: --out with .png)",
    )
    add_input_format_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.preview and not args.preview.lower().endswith(".png"):
        raise UsageError(f"--preview {args.preview} must end in .png")
    args.model = args.model or [find_latest_model(prefer_tflite=False) or "glyph"]
    inputs = [*list_source_files([args.data]), *map(Path, args.model)]
    check_output_path(args.out, "--out", inputs=inputs, signature=SUBMISSION_SIGNATURE)
    if args.preview is not None:
        args.preview = Path(args.preview) if args.preview else args.out.with_suffix(".png")
        inputs.append(args.out)
        check_output_path(args.preview, "--preview", inputs=inputs, signature=PREVIEW_TAG.encode())
    if keras_models := list(filter(is_keras_model, args.model)):
        message = f"TensorFlow crashed on {', '.join(keras_models)}. Save the model again"
        return run_isolated(_write_submission, args, message)
    return _write_submission(args)


def _write_submission(args: argparse.Namespace) -> int:
    dataset = load_dataset(args.data, test=True)
    probabilities = np.mean([_predict_digits(model, dataset, args) for model in args.model], axis=0)
    digits, confidences = probabilities.argmax(axis=1), probabilities.max(axis=1)
    rows = (f"{image_id},{digit}" for image_id, digit in enumerate(digits.tolist(), 1))
    write_file(args.out, "\n".join([SUBMISSION_HEADER, *rows, ""]))
    print(
        f"Wrote {args.out}: {len(dataset):,} digits of {dataset.name}, by {', '.join(args.model)}"
    )
    if dataset.is_digit.all():
        print(f"Accuracy on the file's labels: {(digits == dataset.classes).mean():.2%}")
    if args.preview:
        pairs = zip(digits[:PREVIEW_COUNT], confidences, strict=False)
        captions = [f"{digit} {confidence:.0%}" for digit, confidence in pairs]
        grid = draw_image_grid(dataset.images[:PREVIEW_COUNT], captions, PREVIEW_WIDTH)
        write_file(args.preview, encode_image(grid, ".png", tag=PREVIEW_TAG))
        print(f"Wrote {args.preview}")
    return 0


def _predict_digits(model: str, dataset: GlyphDataset, args: argparse.Namespace) -> Array:
    override = InputFormatOverride(args.scaling, args.polarity, args.classes)
    classifier = load_classifier(model, override, dataset)
    is_trained_on = classifier.mask_training_images(dataset)
    log_message(format_overlap(model, None if is_trained_on is None else int(is_trained_on.sum())))
    return classifier.predict_probabilities(dataset.images)
