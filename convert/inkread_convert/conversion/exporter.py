"""Calls to TensorFlow's TFLiteConverter."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from inkread.array_types import Array
from inkread.errors import InkreadError, summarize_error
from inkread.utils.console import suppress_native_stderr
from inkread_convert.conversion.float_model import FloatModel
from inkread_train.backend import VERBOSE, tf


def export_tflite(model: FloatModel, precision: str, calibration_inputs: Array) -> bytes:
    """Return the flatbuffer of `model`, without metadata, at int8, float16 or float32 precision."""
    with capture_converter_errors(model):
        return bytes(create_converter(model, precision, calibration_inputs).convert())


def create_converter(model: FloatModel, precision: str, calibration_inputs: Array) -> Any:
    # A fixed batch size of 1 avoids the SHAPE, STRIDED_SLICE and PACK operators.
    input_spec = tf.TensorSpec((1, *calibration_inputs.shape[1:]), name="pixels")
    function = tf.function(model.call_model, autograph=False).get_concrete_function(input_spec)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    if precision != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if precision == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if precision == "int8":
        converter.representative_dataset = lambda: ([sample[None]] for sample in calibration_inputs)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter


@contextmanager
def capture_converter_errors(model: FloatModel) -> Iterator[None]:
    """Suppress the converter's log, and raise its exceptions as a one-line InkreadError."""
    try:
        if VERBOSE:
            yield
        else:
            with (
                suppress_native_stderr(),
                redirect_stdout(io.StringIO()),
                warnings.catch_warnings(action="ignore"),
            ):
                yield
    except Exception as error:  # the converter raises many undocumented exception types
        raise InkreadError(
            f"TensorFlow cannot convert {model.path}: {summarize_error(error)}. "
            "Replace unsupported layers, or pass --verbose for the full log"
        ) from error
