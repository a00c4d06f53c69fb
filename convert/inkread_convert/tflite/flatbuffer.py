"""Unpacking, editing and packing the flatbuffer of a .tflite file."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from inkread.inference.metadata import ENTRY_NAME, ModelMetadata

ALIGNMENT = 16  # bytes
OPERATOR_NAMES = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}


class _AlignedBuffer(schema.BufferT):  # type: ignore[misc]
    """A buffer with the alignment that the schema specifies and ARM requires.

    The generated Python code ignores the schema's `force_align` attribute.
    """

    def Pack(self, builder: Any) -> Any:
        builder.Prep(ALIGNMENT, 0 if self.data is None else len(self.data))
        return super().Pack(builder)


def unpack_model(content: bytes) -> Any:
    return schema.ModelT.InitFromPackedBuf(bytearray(content), 0)


def pack_model(model: Any) -> bytes:
    for buffer in model.buffers:
        buffer.__class__ = _AlignedBuffer
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def embed_metadata(content: bytes, metadata: ModelMetadata) -> bytes:
    """Return `content` with `metadata` appended and with shortened tensor names."""
    model = unpack_model(content)
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = np.frombuffer(metadata.to_json(), np.uint8)
    entry.name, entry.buffer = ENTRY_NAME, len(model.buffers)
    model.buffers.append(buffer)
    model.metadata = [*(model.metadata or []), entry]
    for graph in model.subgraphs:
        # The name of a fused tensor lists every fused layer, which adds kilobytes to the file.
        for tensor in graph.tensors:
            tensor.name = tensor.name.partition(b";")[0]
    return pack_model(model)


def get_operator_versions(model: Any) -> dict[str, int]:
    """Return the highest version of each operator in `model`, by operator name."""
    versions: dict[str, int] = {}
    for code in model.operatorCodes:
        builtin_name = OPERATOR_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
        name = code.customCode.decode() if code.customCode else builtin_name
        versions[name] = max(code.version, versions.get(name, 0))
    return dict(sorted(versions.items()))
