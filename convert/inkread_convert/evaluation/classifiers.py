"""Any model as a single-digit classifier: a .tflite file, a Keras file or a run directory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.charset import DIGITS
from inkread.errors import InkreadError
from inkread.geometry import RotatedBox
from inkread.imaging.resize import ImagePyramid
from inkread.inference.input_format import MAX_PROBE_COUNT, InputFormatOverride, load_probe_digits
from inkread.inference.loader import load_recognition_model
from inkread.inference.metadata import InputFormat
from inkread.inference.model import TFLiteModel
from inkread.inference.softmax import compute_probabilities, select_digit_columns
from inkread.recognition.strip_recognizer import StripRecognizer
from inkread_convert.evaluation.model_selection import find_model_run, is_keras_model
from inkread_train.data.dataset import GlyphDataset, compute_image_hashes
from inkread_train.data.samples import Samples
from inkread_train.models.safe_loading import check_model_file
from inkread_train.runs.directory import RunDirectory
from inkread_train.runs.discovery import load_complete_image_hashes

MIN_PROBE_COUNT = 50  # with fewer labeled digits, the bundled probe digits are used


@dataclass(frozen=True)
class DigitClassifier:
    name: str
    size_bytes: int
    run: RunDirectory | None
    predict_probabilities: Callable[[ImageArray], Array]  # glyphs -> (count, 10); rows sum to 1
    inferred_input_format: InputFormat | None = None  # of an external model

    def mask_training_images(self, dataset: GlyphDataset) -> Array | None:
        """Return which images of `dataset` the model was trained on, or None if that is unknown."""
        hashes = load_complete_image_hashes(self.run) if self.run else None
        return None if hashes is None else np.isin(compute_image_hashes(dataset.images), hashes)


def load_classifier(
    model: str, override: InputFormatOverride, dataset: GlyphDataset
) -> DigitClassifier:
    """Load `model`. The labeled digits of `dataset` determine an external model's input format."""
    run = find_model_run(model)
    labeled_indices = np.flatnonzero(dataset.is_digit)
    subset = dataset.select_samples(
        np.random.default_rng(0).permutation(labeled_indices)[:MAX_PROBE_COUNT]
    )
    probe = Samples(subset.images, subset.classes) if len(subset) >= MIN_PROBE_COUNT else None
    if is_keras_model(model):
        return _load_keras_classifier(model, run, override, probe)
    loaded = load_recognition_model(model, override, probe)
    predict = _predict_with_strip if loaded.metadata.kind == "strip" else _predict_with_glyph
    input_format = loaded.metadata.input_format if loaded.is_external else None
    return DigitClassifier(model, len(loaded.content), run, partial(predict, loaded), input_format)


def _load_keras_classifier(
    name: str,
    run: RunDirectory | None,
    override: InputFormatOverride,
    probe: Samples | None,
) -> DigitClassifier:
    path = run.keras_model_path if run else Path(name)
    check_model_file(path)
    if run and run.read_metadata().kind != "glyph":
        raise InkreadError(f"{name} is not a glyph model. Convert it, and pass the .tflite file")
    from inkread_convert.conversion.float_model import FloatModel

    model = FloatModel.load(path, run)
    if run is None or any(override):
        model.infer_metadata(probe or Samples(*load_probe_digits()), override)
    if run:
        model.calibrate_confidence(run.load_samples("validation"))

    def predict_probabilities(images: ImageArray) -> Array:
        outputs = model.predict_batch(images).reshape(len(images), -1)
        probabilities = compute_probabilities(outputs, model.metadata)
        return _normalize_rows(select_digit_columns(probabilities, model.metadata.classes))

    input_format = None if run else model.metadata.input_format
    return DigitClassifier(name, model.size_bytes, run, predict_probabilities, input_format)


def _predict_with_glyph(model: TFLiteModel, images: ImageArray) -> Array:
    return _normalize_rows(model.predict_digit_probabilities(images))


def _predict_with_strip(model: TFLiteModel, images: ImageArray) -> Array:
    """Recognize each glyph as a text line; a digit's probability is its peak over characters."""
    recognizer, peaks = StripRecognizer(model), np.zeros((len(images), len(DIGITS)))
    for peak, image in zip(peaks, images, strict=True):
        x, y, width, height = cv2.boundingRect(image)
        region = RotatedBox(
            x + width / 2, y + height / 2, width, max(height, 12) * 1.15, is_light_on_dark=True
        )
        for character in recognizer.recognize_region(ImagePyramid(image), region).characters:
            np.maximum(peak, character.probabilities or 0, out=peak)
    return _normalize_rows(peaks)


def _normalize_rows(probabilities: Array) -> Array:
    positive = probabilities.astype(float) + 1e-30
    normalized: Array = positive / positive.sum(axis=1, keepdims=True)
    return normalized
