"""Options and range-checked argument types that several verbs share. Imports no numpy."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from inkread.inference.metadata import POLARITIES, SCALINGS
from inkread.inference.paths import DEFAULT_DETECTION_MODEL, DEFAULT_MODEL
from inkread.results import DEFAULT_MIN_CONFIDENCE

if TYPE_CHECKING:
    from inkread.reader import Reader

NumberT = TypeVar("NumberT", int, float)

READER_OPTIONS = ("model", "min_confidence", "scaling", "polarity", "classes", "ink_model")


def make_range_parser(
    number_type: type[NumberT], minimum: float, maximum: float
) -> Callable[[str], NumberT]:
    """Return an argparse type that accepts a `number_type` from `minimum` to `maximum`."""

    def parse_number(text: str) -> NumberT:
        try:
            if minimum <= (value := number_type(text)) <= maximum:
                return value
        except ValueError:
            pass
        description = "an integer" if number_type is int else "a number"
        raise ArgumentTypeError(f"{text!r} is not {description} from {minimum} to {maximum}")

    return parse_number


parse_fraction = make_range_parser(float, 0, 1)
parse_seed = make_range_parser(int, 0, 2**31 - 1)


def add_model_option(parser: ArgumentParser) -> None:
    """Add --model."""
    parser.add_argument(
        "--model",
        default=DEFAULT_MODEL,
        help="the recognition model: strip (bundled; reads a whole line of text), strip-fast (its "
        "first stage alone), glyph (bundled; classifies one digit at a time), "
        "a .tflite file, or a converted run directory "
        f"(default: {DEFAULT_MODEL})",
    )


def add_confidence_option(parser: ArgumentParser) -> None:
    """Add --min-confidence."""
    parser.add_argument(
        "--min-confidence",
        type=parse_fraction,
        default=DEFAULT_MIN_CONFIDENCE,
        metavar="P",
        help="show a character as ? if its probability, from 0 to 1, is below P "
        f"(default: {DEFAULT_MIN_CONFIDENCE})",
    )


def add_input_format_options(parser: ArgumentParser) -> None:
    """Add --scaling, --polarity and --classes, which describe an external digit classifier."""
    parser.add_argument(
        "--scaling",
        choices=SCALINGS,
        help="the range of pixel values that an external classifier takes (default: inferred)",
    )
    parser.add_argument(
        "--polarity",
        choices=POLARITIES,
        help="the contrast of the digits that an external classifier takes (default: inferred)",
    )
    parser.add_argument(
        "--classes",
        metavar="CHARACTERS",
        help="one character for each output of an external classifier, in order, such as "
        "0123456789+- (default: 0 to 9 first, if it has 10, 11, 36, 47 or 62 outputs)",
    )


def add_reader_options(parser: ArgumentParser) -> None:
    """Add the options in READER_OPTIONS."""
    add_model_option(parser)
    add_confidence_option(parser)
    add_input_format_options(parser)
    parser.add_argument(
        "--ink-model",
        default=DEFAULT_DETECTION_MODEL,
        metavar="MODEL",
        help="the text detection model, which locates the writing: a .tflite file or run "
        f"directory of kind ink (default: {DEFAULT_DETECTION_MODEL}, the bundled one)",
    )


def get_reader_parameters(args: Namespace) -> dict[str, Any]:
    """Return the keyword arguments of Reader from the options of add_reader_options."""
    return {name: getattr(args, name) for name in READER_OPTIONS}


def describe_model(reader: "Reader") -> str:
    """Return the log line that names the recognition model and any inferred input format."""
    model = reader.recognition_model
    suffix = f", which takes pixels as {model.metadata.input_format}" if model.is_external else ""
    return f"Model: {model.name}{suffix}"


def add_images_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "images",
        nargs="+",
        metavar="IMAGE",
        help="an image or PDF file, a directory of them, or - for standard input",
    )
