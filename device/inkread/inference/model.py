"""A .tflite model as a function from uint8 images to float outputs."""

import math
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.charset import DIGITS
from inkread.errors import InkreadError, summarize_error
from inkread.inference.glyph_layout import GlyphLayout
from inkread.inference.interpreter_cache import InterpreterCache, describe_runtime_error
from inkread.inference.metadata import ModelMetadata, read_metadata
from inkread.inference.paths import resolve_model_path
from inkread.inference.quantization import build_dequantization_table, build_quantization_table
from inkread.inference.softmax import compute_probabilities, select_digit_columns

MAX_MODEL_BYTES = 256 * 2**20


class TFLiteModel:
    """A model with one input and one output. An instance is not thread-safe."""

    def __init__(self, content: bytes, name: str, threads: int = 1) -> None:
        if content[4:8] != b"TFL3":
            raise InkreadError(f"{name} is not a .tflite model. Make one with inkread convert")
        self.name, self.content = name, content
        stored_metadata = read_metadata(content, name)
        self.is_external = stored_metadata is None  # not written by inkread
        metadata = stored_metadata or ModelMetadata()
        self._interpreters = InterpreterCache(content, name, metadata.kind, threads)
        inputs, outputs = self._interpreters.read_tensor_details()
        if len(inputs) != 1 or len(outputs) != 1:
            raise InkreadError(
                f"{name} has {len(inputs)} inputs and {len(outputs)} outputs. "
                "Give a model with one of each"
            )
        self._input, self._output = inputs[0], outputs[0]
        self.input_shape = tuple(int(size) for size in self._input["shape"])
        self.output_size = math.prod(int(size) for size in self._output["shape"][1:])
        self._output_table = build_dequantization_table(self._output)
        self.set_metadata(metadata)

    @classmethod
    def load(cls, model: str | Path, threads: int = 1) -> "TFLiteModel":
        """Load a bundled model by name, a .tflite file, or a run directory's converted model."""
        path = resolve_model_path(model)
        try:
            if path.stat().st_size > MAX_MODEL_BYTES:
                raise InkreadError(f"{model} is over the limit of 256 MB. Give a digit model")
            return cls(path.read_bytes(), str(model), threads)
        except OSError as error:
            if path.parent == Path(model) and not path.exists():
                raise InkreadError(
                    f"{model} has no {path.name}. If it is a run directory, "
                    f"run: inkread convert {model} --int8"
                ) from error
            raise InkreadError(
                f"cannot open the model {model}: {summarize_error(error)}. "
                "Give a .tflite file, a run directory, or a bundled model's name"
            ) from error

    def set_metadata(self, metadata: ModelMetadata) -> None:
        """Replace `self.metadata`, and with it the input format that is applied to images."""
        self.metadata = metadata
        table = self._input_table = build_quantization_table(self._input, metadata.input_format)
        # The usual int8 input is pixel - 128. Flipping the sign bit is faster than a lookup.
        self._is_sign_flip = table.dtype == np.int8 and np.array_equal(table, np.arange(-128, 128))

    def get_input_range(self) -> tuple[float, float] | None:
        """Return the real range that a quantized input represents, or None for a float input."""
        table = build_dequantization_table(self._input)
        return None if table is None else (float(table.min()), float(table.max()))

    @cached_property
    def glyph_layout(self) -> GlyphLayout:
        """The input layout of a glyph model."""
        return GlyphLayout.from_shape(self.name, self.input_shape)

    @property
    def has_non_digit_classes(self) -> bool:
        """Whether the model can predict anything other than the ten digits."""
        return len(self.metadata.classes) > len(DIGITS)

    def predict_image(self, image: ImageArray) -> Array:
        """Return the output for one image. Strip and ink models accept variable sizes."""
        return self._dequantize_output(self._invoke_interpreter(self._quantize_input(image)))

    def predict_batch(self, images: ImageArray) -> Array:
        """Return the stacked outputs for a non-empty batch of images of one size."""
        inputs = self._quantize_input(images.reshape(len(images), -1)).reshape(images.shape)
        return self._dequantize_output(np.stack(list(map(self._invoke_interpreter, inputs))))

    def predict_glyphs(self, glyphs: ImageArray) -> Array:
        """Return a glyph model's outputs, (count, output_size), for a batch of 28x28 glyphs."""
        return self.predict_batch(self.glyph_layout.arrange(glyphs)).reshape(len(glyphs), -1)

    def predict_digit_probabilities(self, glyphs: ImageArray) -> Array:
        """Return a glyph model's calibrated probabilities of 0 to 9, (count, 10).

        One minus the sum of a row is the probability that the glyph is not a digit.
        """
        probabilities = compute_probabilities(self.predict_glyphs(glyphs), self.metadata)
        return select_digit_columns(probabilities, self.metadata.classes)

    def _quantize_input(self, image: ImageArray) -> Array:
        values: Array = (
            (image ^ 128).view(np.int8) if self._is_sign_flip else cv2.LUT(image, self._input_table)
        )
        return values

    def _invoke_interpreter(self, values: Array) -> Array:
        has_fixed_shape = self.metadata.kind == "glyph"
        shape = self.input_shape if has_fixed_shape else (1, *values.shape, 1)
        interpreter = self._interpreters.get_interpreter(None if has_fixed_shape else shape)
        try:
            interpreter.set_tensor(self._input["index"], values.reshape(shape))
            interpreter.invoke()
            output: Array = interpreter.get_tensor(self._output["index"])[0]
        except (ValueError, RuntimeError) as error:
            raise InkreadError(describe_runtime_error(self.name, error)) from error
        return output

    def _dequantize_output(self, output: Array) -> Array:
        if self._output_table is None:
            return output
        values: Array = cv2.LUT(output.view(np.uint8).reshape(1, -1), self._output_table)
        return values.reshape(output.shape)
