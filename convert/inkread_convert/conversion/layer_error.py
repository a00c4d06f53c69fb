"""Per-layer quantization error."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from inkread.array_types import Array
from inkread_convert.conversion.exporter import capture_converter_errors, export_tflite
from inkread_convert.conversion.float_model import FloatModel, list_layers
from inkread_convert.conversion.tracing import trace_activations
from inkread_convert.tflite.flatbuffer import unpack_model

MAX_SAMPLE_COUNT = 50
# Error propagates to later layers, so the cause is the first layer above this fraction of the peak.
MIN_PEAK_FRACTION = 1 / 3


def find_highest_error_layer(model: FloatModel, quantized_content: bytes, inputs: Array) -> str:
    """Return the name of the Keras layer where `quantized_content` diverges from `model`."""
    inputs, errors = inputs[:MAX_SAMPLE_COUNT], defaultdict(list)
    float_content = export_tflite(model, "float32", inputs)
    with capture_converter_errors(model):
        traces = (_trace_by_name(content, inputs) for content in (float_content, quantized_content))
        for expected, actual in zip(*traces, strict=True):
            for name, values in expected.items():
                if name in actual and actual[name].shape == values.shape:
                    errors[name].append(_compute_relative_error(values, actual[name]))
    if model.metadata.output == "probabilities" and errors:
        errors.popitem()  # the median of a softmax is near 0, so its relative error is always high
    mean_errors = {name: float(np.mean(values)) for name, values in errors.items()}
    threshold = MIN_PEAK_FRACTION * max(mean_errors.values(), default=0)
    tensor_name = next((name for name, error in mean_errors.items() if error >= threshold), "")
    return _find_layer_name(model, tensor_name)


def _trace_by_name(content: bytes, inputs: Array) -> Iterator[dict[str, Array]]:
    tensors = unpack_model(content).subgraphs[0].tensors
    for activations in trace_activations(content, inputs):
        yield {tensors[index].name.decode(): values for index, values in activations.items()}


def _compute_relative_error(expected: Array, actual: Array) -> float:
    # The denominator is a median, so that the outliers that cause the error do not inflate it.
    magnitudes = np.abs(expected[expected != 0])
    if not magnitudes.size:
        return 0.0
    return float(np.abs(actual.astype(float) - expected).mean() / np.median(magnitudes))


def _find_layer_name(model: FloatModel, tensor_name: str) -> str:
    """Map a tensor name such as "model_1/dense_1/Relu;fused..." to a layer; default to the last."""
    layer_names = [layer.name for layer in list_layers(model.keras_model)]
    scopes = tensor_name.partition(";")[0].split("/")[-2::-1]
    candidates = (name for scope in scopes for name in (scope, scope.rpartition("_")[0]))
    return str(next((name for name in candidates if name in layer_names), layer_names[-1]))
