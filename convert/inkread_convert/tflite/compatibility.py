"""Checks that a .tflite file runs on a Raspberry Pi or a microcontroller."""

from ai_edge_litert.schema_py_generated import TensorType

from inkread_convert.tflite.flatbuffer import get_operator_versions, unpack_model
from inkread_convert.tflite.supported_operators import MAX_OPERATOR_VERSIONS, MICRO_RESOLVER_METHODS

FLOAT_TYPES = (TensorType.FLOAT16, TensorType.FLOAT32, TensorType.FLOAT64)


def find_compatibility_errors(content: bytes, precision: str, for_micro: bool = False) -> list[str]:
    """Return a message for each operator or tensor that the target runtime does not support.

    The target is tflite-runtime 2.14, and also TFLite Micro if `for_micro` is True.
    """
    model, errors = unpack_model(content), []
    for name, version in get_operator_versions(model).items():
        if name.startswith("Flex"):
            errors.append(f"{name} is a Flex operator, which requires the TensorFlow runtime")
        elif version > MAX_OPERATOR_VERSIONS.get(name, 0):
            errors.append(f"tflite-runtime 2.14 does not support {name} version {version}")
        elif for_micro and name not in MICRO_RESOLVER_METHODS:
            errors.append(f"TFLite Micro (--c-array) has no {name} operator")
    tensors = [tensor for graph in model.subgraphs for tensor in graph.tensors]
    float_names = [tensor.name.decode() for tensor in tensors if tensor.type in FLOAT_TYPES]
    if precision == "int8" and float_names:
        errors.append(f"{len(float_names)} tensors are still float, such as {float_names[0]}")
    return errors
