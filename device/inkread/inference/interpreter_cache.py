"""TFLite interpreters for one model, one for each input shape, within a memory budget."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from inkread.errors import InkreadError, summarize_error
from inkread.inference.runtime import NUMPY_REMEDY, import_interpreter_module
from inkread.utils.console import suppress_native_stderr

MAX_CACHE_BYTES = 24 * 2**20
# The runtime does not report XNNPACK's buffers, so an interpreter's memory is estimated. These
# figures are the measured growth of the resident set with the bundled models.
BASE_BYTES = 256 * 2**10
BYTES_PER_MODEL_BYTE = 2
BYTES_PER_INPUT_PIXEL = {"ink": 12, "strip": 70, "glyph": 0}  # a glyph model has one shape


class InterpreterCache:
    """A least-recently-used cache, so that a repeated input shape allocates no tensors."""

    _has_allocated = False  # process-wide: only the first allocation logs a line about XNNPACK

    def __init__(self, content: bytes, name: str, kind: str, threads: int) -> None:
        self._content, self._name, self._threads = content, name, threads
        self._fixed_bytes = BASE_BYTES + BYTES_PER_MODEL_BYTE * len(content)
        self._bytes_per_pixel = BYTES_PER_INPUT_PIXEL[kind]
        self._interpreters: dict[tuple[int, ...] | None, Any] = {}  # least recently used first

    def read_tensor_details(self) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """Return the details of the model's inputs and outputs, without allocating tensors."""
        with _translate_runtime_errors(self._name):
            interpreter = self._parse_model()
            return interpreter.get_input_details(), interpreter.get_output_details()

    def get_interpreter(self, shape: tuple[int, ...] | None) -> Any:
        """Return an interpreter for inputs of `shape`; None selects the model's own shape.

        An interpreter whose input makes it exceed MAX_CACHE_BYTES is used once and not cached.
        """
        interpreter = self._interpreters.pop(shape, None)
        if interpreter is None:
            free_bytes = MAX_CACHE_BYTES - self._estimate_bytes(shape)
            while self._interpreters and free_bytes < sum(
                map(self._estimate_bytes, self._interpreters)
            ):
                del self._interpreters[next(iter(self._interpreters))]
            interpreter = self._create_interpreter(shape)
            if free_bytes < 0 and self._fixed_bytes < MAX_CACHE_BYTES:
                return interpreter
        self._interpreters[shape] = interpreter
        return interpreter

    def _estimate_bytes(self, shape: tuple[int, ...] | None) -> int:
        return self._fixed_bytes + self._bytes_per_pixel * (math.prod(shape) if shape else 0)

    def _create_interpreter(self, shape: tuple[int, ...] | None) -> Any:
        with _translate_runtime_errors(self._name):
            interpreter = self._parse_model()
            if shape is not None:
                interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], shape)
            with nullcontext() if InterpreterCache._has_allocated else suppress_native_stderr():
                interpreter.allocate_tensors()
        InterpreterCache._has_allocated = True
        return interpreter

    def _parse_model(self) -> Any:
        interpreter_class = import_interpreter_module().Interpreter
        return interpreter_class(model_content=self._content, num_threads=self._threads)


@contextmanager
def _translate_runtime_errors(name: str) -> Iterator[None]:
    """Turn an error that the runtime raises for the model `name` into an InkreadError."""
    try:
        yield
    except SystemError as error:
        raise InkreadError(f"tflite-runtime does not support numpy 2. {NUMPY_REMEDY}") from error
    except (ValueError, RuntimeError) as error:
        raise InkreadError(describe_runtime_error(name, error)) from error


def describe_runtime_error(name: str, error: Exception) -> str:
    """Return the message for an `error` that the runtime raised for the model `name`."""
    if match := re.search(r"\((Flex\w+)\)|unresolved custom op: (\w+)", str(error)):
        return (
            f"{name} uses the operator {match[1] or match[2]}, which the TFLite runtime does not "
            "include. Rebuild the model with built-in operators only"
        )
    return f"cannot run {name}: {summarize_error(error)}. Copy or convert it again"
