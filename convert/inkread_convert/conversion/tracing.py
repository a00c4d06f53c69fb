"""The intermediate tensors of a .tflite model."""

from collections.abc import Iterator

import numpy as np

from inkread.array_types import Array
from inkread.inference.runtime import import_interpreter_module
from inkread_convert.tflite.flatbuffer import unpack_model


def trace_activations(content: bytes, inputs: Array) -> Iterator[dict[int, Array]]:
    """For each float sample in `inputs`, yield every operator output by tensor index.

    The outputs are in execution order, and those of a quantized model are dequantized.
    """
    runtime = import_interpreter_module()
    interpreter = runtime.Interpreter(
        model_content=content,
        experimental_preserve_all_tensors=True,
        # XNNPACK does not store the tensors inside the subgraphs that it runs.
        experimental_op_resolver_type=runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    operators = unpack_model(content).subgraphs[0].operators
    indices = [int(index) for operator in operators for index in operator.outputs]
    quantization = {
        tensor["index"]: tensor["quantization"] for tensor in interpreter.get_tensor_details()
    }
    input_index = interpreter.get_input_details()[0]["index"]

    def read_tensor(index: int) -> Array:
        values: Array = interpreter.get_tensor(index)
        scale, zero_point = quantization[index]
        return (values.astype(np.float32) - zero_point) * scale if scale else values

    for sample in inputs:
        scale, zero_point = quantization[input_index]
        if scale:
            sample = (np.rint(sample / scale) + zero_point).clip(-128, 127).astype(np.int8)
        interpreter.set_tensor(input_index, sample[None])
        interpreter.invoke()
        yield {index: read_tensor(index) for index in indices}
