"""The metadata embedded in a .tflite file: kind, classes, input format and measured figures."""

import json
import math
import struct
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from inkread.charset import DIGITS, OTHER
from inkread.errors import InkreadError

if TYPE_CHECKING:
    from inkread.array_types import Array

FORMAT_VERSION = 2  # the version written; every version from 1 is read
ENTRY_NAME = b"inkread"
MODEL_KINDS = ("glyph", "strip", "ink")
OUTPUT_TYPES = ("logits", "probabilities")

# The input values of a black and a white pixel.
SCALINGS = {
    "0..1": (0.0, 1.0),
    "0..255": (0.0, 255.0),
    "-1..1": (-1.0, 1.0),
    "standardised": (-0.1307 / 0.3081, 0.8693 / 0.3081),  # MNIST's mean and standard deviation
}
POLARITIES = ("light-on-dark", "dark-on-light")

# MNIST; MNIST with a non-digit class; digits and A to Z; EMNIST Balanced; EMNIST ByClass.
_DIGITS_FIRST_OUTPUT_COUNTS = (10, 11, 36, 47, 62)


@dataclass(frozen=True)
class InputFormat:
    """The mapping from light-on-dark uint8 pixels to a model's input values."""

    scaling: str = "0..1"
    polarity: str = "light-on-dark"

    def apply(self, images: "Array") -> "Array":
        """Return `images` as float32 input values."""
        background, foreground = SCALINGS[self.scaling]
        if self.polarity == "dark-on-light":
            background, foreground = foreground, background
        values: Array = images.astype("float32") * ((foreground - background) / 255) + background
        return values

    def __str__(self) -> str:
        return f"{self.scaling}, {self.polarity}"


@dataclass(frozen=True)
class ModelMetadata:
    """What is needed to prepare a model's input and to decode its output."""

    kind: str = "glyph"
    classes: str = DIGITS  # one character for each output class, in order
    input_format: InputFormat = InputFormat()
    output: str = "logits"  # one of OUTPUT_TYPES
    temperature: float = 1.0  # logits are divided by it to give calibrated confidence
    run_id: str = ""
    measured: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> bytes:
        """Return the stored form, which read_metadata parses."""
        fields = {"format": FORMAT_VERSION, **asdict(self)}
        fields["convention"] = fields.pop("input_format")
        return json.dumps(fields, sort_keys=True).encode()


def get_default_classes(output_count: int) -> str | None:
    """Return the usual classes of a glyph model with `output_count` outputs, or None."""
    is_usual = output_count in _DIGITS_FIRST_OUTPUT_COUNTS
    return DIGITS.ljust(output_count, OTHER) if is_usual else None


def read_metadata(content: bytes, name: str) -> ModelMetadata | None:
    """Return the metadata of the .tflite file `content`, or None if inkread did not write it."""
    try:
        entry = _find_entry(content)
        if entry is None:
            return None
        fields = json.loads(entry)
        if (version := fields.pop("format")) > FORMAT_VERSION:
            raise InkreadError(
                f"{name} has format version {version}, from a newer inkread. Upgrade inkread"
            )
        input_format = InputFormat(**fields.pop("convention"))
        metadata = ModelMetadata(**fields, input_format=input_format)
        if not _is_valid(metadata):
            raise ValueError(metadata)
    except (struct.error, ValueError, TypeError, LookupError, AttributeError) as error:
        raise InkreadError(f"{name} is damaged or truncated. Copy or convert it again") from error
    return metadata


def _is_valid(metadata: ModelMetadata) -> bool:
    return (
        metadata.kind in MODEL_KINDS
        and isinstance(metadata.classes, str)
        and metadata.input_format.scaling in SCALINGS
        and metadata.input_format.polarity in POLARITIES
        and metadata.output in OUTPUT_TYPES
        and 0 < metadata.temperature < math.inf
    )


def _find_entry(content: bytes) -> bytes | None:
    from inkread.inference.runtime import describe_import_error

    try:
        from flatbuffers.table import Table
    except ImportError as error:
        raise InkreadError(describe_import_error("flatbuffers", error)) from error

    # These are field offsets of the TFLite schema. Its generated module takes longer to import
    # than an image takes to read, and tflite-runtime does not include it.
    model_buffers, model_metadata, entry_name, entry_buffer, buffer_data = 12, 16, 4, 6, 4
    model = Table(content, struct.unpack_from("<I", content)[0])

    def read_table(field_offset: int, index: int) -> Any:
        return Table(content, model.Indirect(model.Vector(model.Offset(field_offset)) + 4 * index))

    slot = model.Offset(model_metadata)
    for index in range(model.VectorLen(slot) if slot else 0):
        entry = read_table(model_metadata, index)
        if entry.String(entry.Pos + entry.Offset(entry_name)) == ENTRY_NAME:
            position = entry.Pos + entry.Offset(entry_buffer)
            buffer = read_table(model_buffers, struct.unpack_from("<I", content, position)[0])
            return bytes(buffer.String(buffer.Pos + buffer.Offset(buffer_data)))
    return None
