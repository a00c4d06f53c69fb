"""Reader: the public entry point, which validates arguments, loads models and runs the pipeline."""

import numbers
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from inkread.array_types import ImageArray
from inkread.charset import UNREADABLE
from inkread.detection.detector import TextDetector
from inkread.errors import UsageError
from inkread.geometry import RotatedBox
from inkread.imaging.codec import DraftImage, convert_to_gray
from inkread.imaging.pages import ImageSource, Page, iterate_pages, open_page
from inkread.imaging.resize import ImagePyramid
from inkread.inference.input_format import InputFormatOverride
from inkread.inference.loader import (
    load_detection_model,
    load_recognition_model,
)
from inkread.inference.metadata import POLARITIES, SCALINGS
from inkread.inference.model import TFLiteModel
from inkread.inference.paths import DEFAULT_DETECTION_MODEL, DEFAULT_MODEL, FIRST_STAGE_MODEL
from inkread.pipeline import Pipeline, PipelineResult
from inkread.recognition.base import Character, Recognizer
from inkread.recognition.strip_recognizer import StripRecognizer
from inkread.results import DEFAULT_MIN_CONFIDENCE, Reading

if TYPE_CHECKING:
    from inkread.regions import Region, RegionResult
    from inkread.tables.results import Table

REDUCED_DECODE_PIXEL_COUNT = 640 * 480 * 3 // 5  # a large JPEG is first decoded to at least this
MIN_DECODED_DIGIT_HEIGHT = 20  # pixels; with smaller digits, a reduced JPEG is decoded in full
MAX_THREAD_COUNT = 256


class Reader:
    """Reads handwritten numbers. Keep one between images, and create one for each thread.

    `model` is the recognition model: "strip" (the default), another bundled one, a .tflite file or
    a run directory. `ink_model` is the text detection model. A character whose probability is below
    `min_confidence` is shown as "?". `threads` is the interpreter's thread count. `scaling`,
    `polarity` and `classes` override what is inferred about an external digit classifier.

    Every method raises InkreadError for bad input. An `image` is a path, a file's bytes, a binary
    file object, a PIL image, or a uint8 gray or BGR array. `page` selects a page of a TIFF or PDF,
    from 1; without it the first is read, with a warning if there are more.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        min_confidence: float = DEFAULT_MIN_CONFIDENCE,
        threads: int = 1,
        scaling: str | None = None,
        polarity: str | None = None,
        classes: str | None = None,
        ink_model: str | os.PathLike[str] = DEFAULT_DETECTION_MODEL,
    ) -> None:
        model = _parse_model_argument("model", DEFAULT_MODEL if model is None else model)
        ink_model = _parse_model_argument("ink_model", ink_model)
        _check_range("min_confidence", min_confidence, numbers.Real, 0, 1)
        _check_range("threads", threads, numbers.Integral, 1, MAX_THREAD_COUNT)
        _check_choice("scaling", scaling, tuple(SCALINGS))
        _check_choice("polarity", polarity, POLARITIES)
        if not isinstance(classes, str | None):
            raise UsageError(f"classes must be a string, one character per output, got {classes!r}")
        self.min_confidence = float(min_confidence)
        override = InputFormatOverride(scaling, polarity, classes)
        self.recognition_model = load_recognition_model(model, override, threads=int(threads))
        self.detection_model = load_detection_model(ink_model, int(threads))
        recognizer = _create_recognizer(
            self.recognition_model, model == DEFAULT_MODEL, int(threads)
        )
        self._pipeline = Pipeline(TextDetector(self.detection_model), recognizer)
        self._recreate = partial(
            Reader, model, threads=threads, ink_model=ink_model, **override._asdict()
        )

    def __reduce__(self) -> tuple[Callable[..., "Reader"], tuple[()]]:
        # Interpreters cannot be pickled, so a copy or another process loads the models again.
        return partial(self._recreate, min_confidence=self.min_confidence), ()

    def read(self, image: ImageSource, page: int | None = None) -> Reading:
        """Return the numbers in `image`."""
        if isinstance(image, np.ndarray) and page is None:
            return self.run_pipeline(convert_to_gray(image)).reading
        with _select_page(image, page) as selected:
            return self.run_pipeline_on_page(selected).reading

    def read_pages(self, image: ImageSource) -> list[Reading]:
        """Return one Reading for each page of a TIFF or PDF, or one for any other image."""
        with closing(iterate_pages(image)) as pages:
            return [self.read(page) for page in pages]

    def read_batch(self, images: Iterable[ImageSource]) -> list[Reading]:
        """Return one Reading for each of `images`, in order."""
        is_one_array = isinstance(images, np.ndarray) and (
            images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4)
        )
        is_one_file = isinstance(images, str | bytes) or hasattr(images, "read")
        if is_one_array or is_one_file or not isinstance(images, Iterable):
            raise UsageError(
                f"read_batch takes a sequence of images, got one {type(images).__name__}. Use read"
            )
        return [self.read(image) for image in images]

    def read_regions(
        self, image: ImageSource, regions: Iterable["Region"], page: int | None = None
    ) -> dict[str, "RegionResult"]:
        """Return the result of each of `regions`, by name. Boxes are in the pixels of `image`."""
        from inkread.forms.region_reader import read_region_crop
        from inkread.regions import RegionResult, check_regions

        regions = list(regions) if isinstance(regions, Iterable) else [regions]
        check_regions(regions)
        with _select_page(image, page) as selected:
            gray_image = selected.decode_gray().gray_image
        results = {}
        for region in regions:
            reading = read_region_crop(self, region, region.crop(gray_image)).reading
            results[region.name] = RegionResult.from_crop(region, reading, gray_image)
        return results

    def read_tables(self, image: ImageSource, page: int | None = None) -> list["Table"]:
        """Return the tables in `image`, each with rows of cells."""
        from inkread.tables.extraction import extract_tables

        with _select_page(image, page) as selected:
            return extract_tables(self, selected.decode_gray().gray_image)

    def run_pipeline(
        self, gray_image: ImageArray, detect_orientation: bool = True
    ) -> PipelineResult:
        """Read a 2-D uint8 array, and return the reading with its intermediate results."""
        return self._pipeline.read_image(gray_image, self.min_confidence, detect_orientation)

    def recognize_region(self, gray_image: ImageArray, region: RotatedBox) -> list[Character]:
        """Return the unfiltered characters of a `region` that the caller has located.

        If the text is probably rotated, their confidences are reduced accordingly.
        """
        segment = self._pipeline.recognizer.recognize_region(ImagePyramid(gray_image), region)
        factor = min(2 * (1 - segment.rotation_probability), 1.0)
        return [c._replace(confidence=c.confidence * factor) for c in segment.characters]

    def run_pipeline_on_file(self, source: Path | bytes, name: str) -> PipelineResult:
        """Return run_pipeline_on_page of the first page. `name` is used in error messages."""
        with closing(iterate_pages(source, name)) as pages:
            return self.run_pipeline_on_page(next(pages))

    def run_pipeline_on_page(self, page: Page) -> PipelineResult:
        """Decode and read `page`. A JPEG is read from a faster draft decode if that suffices.

        The boxes of `.reading` are in full-size pixels; the other fields are in decoded pixels.
        """
        decoded = page.decode_gray(REDUCED_DECODE_PIXEL_COUNT)
        result = self.run_pipeline(decoded.gray_image)
        if not isinstance(decoded, DraftImage):
            return result
        reduction = decoded.size[0] / decoded.gray_image.shape[1]
        if _is_draft_sufficient(result.reading, is_reduced=reduction != 1):
            return replace(result, reading=result.reading.transform_boxes(decoded.size, reduction))
        gray_image = page.decode_gray().gray_image
        is_unchanged = np.array_equal(gray_image, decoded.gray_image)
        return result if is_unchanged else self.run_pipeline(gray_image)


def _is_draft_sufficient(reading: Reading, is_reduced: bool) -> bool:
    """Return False if more resolution, or the color channels, may change `reading`."""
    digits = [digit for number in reading.numbers for digit in number.digits]
    if all(digit.text == UNREADABLE for digit in digits):
        return False
    heights = sorted(digit.box.height for digit in digits)
    return not is_reduced or heights[len(heights) // 2] >= MIN_DECODED_DIGIT_HEIGHT


def _create_recognizer(model: TFLiteModel, is_default: bool, threads: int) -> Recognizer:
    if model.metadata.kind == "glyph":
        from inkread.recognition.glyph_recognizer import GlyphRecognizer

        locator = TFLiteModel.load(DEFAULT_MODEL, threads)
        first_stage = TFLiteModel.load(FIRST_STAGE_MODEL, threads)
        return GlyphRecognizer(model, StripRecognizer(locator, first_stage))
    # A user's strip model reads alone: a first stage would overrule what it was taught.
    return StripRecognizer(
        model, TFLiteModel.load(FIRST_STAGE_MODEL, threads) if is_default else None
    )


@contextmanager
def _select_page(image: ImageSource, number: int | None) -> Iterator[Page]:
    with open_page(image, 1 if number is None else number) as page:
        if number is None and page.count > 1 and page is not image:
            warnings.warn(
                f"{page.name} has {page.count} pages, and only the first is read. "
                "Pass page=, or use Reader.read_pages",
                stacklevel=4,
            )
        yield page


def _parse_model_argument(parameter: str, value: object) -> str | Path:
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"{parameter} must be a path or a bundled model's name, got {value!r}")
    return value if isinstance(value, str) else Path(value)


def _check_range(parameter: str, value: Any, value_type: type, minimum: int, maximum: int) -> None:
    is_number = isinstance(value, value_type)
    if not (is_number and minimum <= value <= maximum):
        description = "an integer" if value_type is numbers.Integral else "a number"
        raise UsageError(
            f"{parameter} must be {description} from {minimum} to {maximum}, got {value!r}"
        )


def _check_choice(parameter: str, value: object, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise UsageError(f"{parameter} must be one of {', '.join(choices)}; got {value!r}")
