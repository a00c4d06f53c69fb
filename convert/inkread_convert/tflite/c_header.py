"""A converted model as a C header for TFLite Micro."""

import math
import re
import textwrap
from typing import Any

from ai_edge_litert.schema_py_generated import TensorType

from inkread.inference.metadata import ModelMetadata
from inkread_convert.tflite.flatbuffer import ALIGNMENT, get_operator_versions, unpack_model
from inkread_convert.tflite.supported_operators import MICRO_RESOLVER_METHODS

C_HEADER_SIGNATURE = rb"\A/\* Written by inkread convert\."
# Upper bounds on the arena memory that TFLite Micro uses besides activations, on a 64-bit target.
INTERPRETER_BYTES, BYTES_PER_TENSOR, BYTES_PER_OPERATOR, BYTES_PER_CHANNEL = 2048, 64, 256, 24
FRAGMENTATION_FACTOR = 1.25  # the memory planner leaves gaps between activations


def format_c_header(content: bytes, name: str, metadata: ModelMetadata) -> str:
    """Return a header that defines `content` as an array, with identifiers derived from `name`."""
    model = unpack_model(content)
    symbol = re.sub(r"[^a-z0-9]+", "_", f"inkread_{name}".lower(), flags=re.ASCII).strip("_")
    prefix, operators = symbol.upper(), list(get_operator_versions(model))
    graph = model.subgraphs[0]
    tensor_macros = _format_tensor_macros(f"{prefix}_INPUT", graph.tensors[graph.inputs[0]])
    tensor_macros += _format_tensor_macros(f"{prefix}_OUTPUT", graph.tensors[graph.outputs[0]])
    calls = " ".join(f"(resolver).{MICRO_RESOLVER_METHODS[operator]}();" for operator in operators)
    array_body = textwrap.indent(
        textwrap.fill(" ".join(f"0x{byte:02x}," for byte in content), 96), "  "
    )
    return f"""\
/* Written by inkread convert. Input: {metadata.input_format}. Output: {metadata.output}.
 * Operators: {", ".join(operators)} */
#ifndef {prefix}_H
#define {prefix}_H

#ifndef __cplusplus
#include <stdalign.h>
#endif

#define {prefix}_ARENA_SIZE {estimate_arena_size(model)}
#define {prefix}_OPERATOR_COUNT {len(operators)}
#define {prefix}_ADD_OPERATORS(resolver) do {{ {calls} }} while (0)
{tensor_macros}
/* One character for each class, in output order (UTF-8). */
#define {prefix}_CLASSES {_format_string_literal(metadata.classes)}
#define {prefix}_CLASS_COUNT {len(metadata.classes)}

static const unsigned int {symbol}_len = {len(content)};
alignas({ALIGNMENT}) static const unsigned char {symbol}[] = {{
{array_body}
}};

#endif
"""


def estimate_arena_size(model: Any) -> int:
    """Return an upper estimate in bytes: the peak of live activations plus interpreter overhead."""
    graph = model.subgraphs[0]
    first_step = dict.fromkeys(graph.inputs, 0)
    last_step = dict.fromkeys(graph.outputs, len(graph.operators))
    for step, operator in enumerate(graph.operators):
        first_step.update(dict.fromkeys(operator.outputs, step))
        last_step.update({index: max(step, last_step.get(index, 0)) for index in operator.inputs})

    peak_bytes = max(
        sum(
            _count_tensor_bytes(graph.tensors[index])
            for index, start in first_step.items()
            if start <= step <= last_step.get(index, start)
        )
        for step in range(len(graph.operators))
    )
    channel_count = sum(
        int(math.prod(graph.tensors[operator.outputs[0]].shape[-1:]))
        for operator in graph.operators
    )
    overhead_bytes = (
        INTERPRETER_BYTES
        + BYTES_PER_TENSOR * len(graph.tensors)
        + BYTES_PER_OPERATOR * len(graph.operators)
        + BYTES_PER_CHANNEL * channel_count
    )
    return math.ceil((FRAGMENTATION_FACTOR * peak_bytes + overhead_bytes) / 1024) * 1024


def _count_tensor_bytes(tensor: Any) -> int:
    item_size = 1 if tensor.type == TensorType.INT8 else 4
    return int(math.prod(tensor.shape)) * item_size + ALIGNMENT


def _format_tensor_macros(prefix: str, tensor: Any) -> str:
    macros = {"RANK": str(len(tensor.shape)), "SHAPE": f"{{{', '.join(map(str, tensor.shape))}}}"}
    if (quantization := tensor.quantization) and quantization.scale is not None:
        macros["SCALE"] = f"{float(quantization.scale[0]):.9e}f"
        macros["ZERO_POINT"] = f"({quantization.zeroPoint[0]})"
    return "".join(f"#define {prefix}_{name} {value}\n" for name, value in macros.items())


def _format_string_literal(text: str) -> str:
    """Return `text` as a C string literal, with octal escapes for all but letters and digits."""
    escaped = re.sub(rb"[^0-9A-Za-z]", lambda match: b"\\%03o" % match[0][0], text.encode())
    return f'"{escaped.decode()}"'
