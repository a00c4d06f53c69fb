"""Int8 quantization with activation ranges that are traced and clipped at a percentile.

TensorFlow has no public interface for setting ranges, so this module uses two private ones:
`_experimental_calibrate_only` and `mlir_quantize`. ai-edge-quantizer 0.10 does not replace them:
it leaves DEPTH_TO_SPACE and LEAKY_RELU in float, and it labels every int8 operator as version 1,
which defeats the operator version check.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from tensorflow.lite.python.convert import mlir_quantize

from inkread.array_types import Array
from inkread_convert.conversion.exporter import capture_converter_errors, create_converter
from inkread_convert.conversion.float_model import FloatModel
from inkread_convert.conversion.tracing import trace_activations
from inkread_convert.tflite.flatbuffer import pack_model, unpack_model
from inkread_train.backend import tf

CLIP_PERCENTILES = (99.99, 99.9, 99.0, 95.0)
MAX_TRACED_SAMPLE_COUNT = 200
MAX_VALUES_PER_SAMPLE = 4096


def quantize_with_clipped_ranges(
    model: FloatModel, calibration_inputs: Array, percentiles: Sequence[float] = CLIP_PERCENTILES
) -> Iterator[tuple[float, bytes]]:
    """Yield each of `percentiles` with an int8 model whose activation ranges end there."""
    with capture_converter_errors(model):
        converter = create_converter(model, "int8", calibration_inputs)
        # The converter then returns a float model whose tensors hold their calibrated ranges.
        converter._experimental_calibrate_only = True
        calibrated_content = bytes(converter.convert())
        activations = _sample_activations(calibrated_content, calibration_inputs)
    for percentile in percentiles:
        calibrated_model = unpack_model(calibrated_content)
        graph = calibrated_model.subgraphs[0]
        for index, values in activations.items():
            quantization = graph.tensors[index].quantization
            if quantization is None or quantization.min is None:
                continue
            # The largest values of the output are predictions, not outliers.
            upper_percentile = percentiles[0] if index in graph.outputs else percentile
            low, high = np.percentile(values, [100 - upper_percentile, upper_percentile])
            if high > low:
                quantization.min, quantization.max = [min(low, 0)], [max(high, 0)]
        with capture_converter_errors(model):
            content = mlir_quantize(
                pack_model(calibrated_model),
                fully_quantize=True,
                input_data_type=tf.int8,
                output_data_type=tf.int8,
            )
        yield percentile, bytes(content)


def _sample_activations(content: bytes, inputs: Array) -> dict[int, Array]:
    rng, samples = np.random.default_rng(0), defaultdict(list)
    for tensors in trace_activations(content, inputs[:MAX_TRACED_SAMPLE_COUNT]):
        for index, tensor in tensors.items():
            values = tensor.ravel()
            is_small = values.size < MAX_VALUES_PER_SAMPLE
            samples[index].append(values if is_small else rng.choice(values, MAX_VALUES_PER_SAMPLE))
    return {index: np.concatenate(parts) for index, parts in samples.items()}
