"""Loading a model for a role in the pipeline, and checking that it suits that role."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.errors import InkreadError
from inkread.inference.input_format import (
    MAX_PROBE_COUNT,
    InputFormatOverride,
    infer_input_format,
    load_probe_digits,
    resolve_classes,
)
from inkread.inference.metadata import SCALINGS, InputFormat, ModelMetadata
from inkread.inference.model import TFLiteModel
from inkread.inference.paths import BUNDLED_MODEL_NAMES

TRIAL_INPUT_SHAPE = (32, 64)  # valid for both a strip and an ink model


def load_detection_model(model: str | Path, threads: int = 1) -> TFLiteModel:
    """Load a text detection model, which has the kind "ink"."""
    loaded = TFLiteModel.load(model, threads)
    if loaded.metadata.kind != "ink":
        raise InkreadError(
            f"{model} is not a text detection model. Give --ink-model a model of kind ink, "
            "and --model a model that recognizes digits"
        )
    _run_trial_inference(loaded)
    return loaded


def load_recognition_model(
    model: str | Path,
    override: InputFormatOverride | None = None,
    digits: tuple[ImageArray, Array] | None = None,
    threads: int = 1,
) -> TFLiteModel:
    """Load a strip or glyph model, with complete metadata.

    An external model's input format is inferred from `digits`, a pair of 28x28 glyphs and their
    labels, or from the bundled probe digits.
    """
    loaded, override = TFLiteModel.load(model, threads), override or InputFormatOverride()
    metadata = loaded.metadata
    if metadata.kind == "ink":
        raise InkreadError(
            f"{model} is a text detection model (kind ink). Give a glyph or strip model"
        )
    if metadata.kind == "strip":
        _run_trial_inference(loaded)
        return loaded
    if loaded.is_external:
        metadata = _infer_metadata(loaded, override, *(digits or load_probe_digits()))
    else:
        input_format = InputFormat(
            override.scaling or metadata.input_format.scaling,
            override.polarity or metadata.input_format.polarity,
        )
        classes = override.classes or metadata.classes
        classes = resolve_classes(loaded.name, loaded.output_size, classes)
        metadata = replace(metadata, input_format=input_format, classes=classes)
    loaded.set_metadata(metadata)
    _run_trial_inference(loaded)
    return loaded


def _run_trial_inference(model: TFLiteModel) -> None:
    """Raise InkreadError now, rather than for every image, if a user's `model` cannot run."""
    if model.name in BUNDLED_MODEL_NAMES:
        return
    if model.metadata.kind == "glyph":
        model.predict_glyphs(np.zeros((1, 28, 28), np.uint8))
    else:
        model.predict_image(np.zeros(TRIAL_INPUT_SHAPE, np.uint8))


def _infer_metadata(
    model: TFLiteModel, override: InputFormatOverride, glyphs: ImageArray, labels: Array
) -> ModelMetadata:
    def predict_outputs(input_format: InputFormat) -> Array:
        model.set_metadata(ModelMetadata(input_format=input_format))
        return model.predict_glyphs(glyphs[:MAX_PROBE_COUNT])

    if override.scaling is None and (input_range := model.get_input_range()):
        # A quantized input's scale and zero point give the range that it was calibrated on.
        matches = (
            scaling
            for scaling, limits in SCALINGS.items()
            if np.allclose(limits, input_range, rtol=0.02, atol=0.02)
        )
        override = override._replace(scaling=next(matches, None))
    return infer_input_format(model.name, predict_outputs, labels[:MAX_PROBE_COUNT], override)
