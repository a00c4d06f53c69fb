"""The check that every output path passes before a command starts its work."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeAlias

from inkread.errors import UsageError, summarize_error

# A regular expression to search for in the first HEADER_BYTE_COUNT bytes, or a predicate.
Signature: TypeAlias = bytes | Callable[[Path], bool]

HEADER_BYTE_COUNT = 64 * 1024
TFLITE_SIGNATURE = rb"(?s)\A.{4}TFL3"


def check_output_path(
    path: Path, option: str, *, inputs: Iterable[Path] = (), signature: Signature | None = None
) -> None:
    """Raise UsageError unless writing `path` would destroy nothing but an earlier output.

    `option` names the command-line option in the message. `inputs` are the files that the command
    reads, and its other outputs. An existing non-empty file may be replaced only if it matches
    `signature`, which identifies the command's own output.
    """
    if os.fspath(path) == "-":
        raise UsageError(f"{option} cannot write to standard output. Give a file name")
    try:
        problem = _find_problem(path, inputs, signature)
    except OSError as error:
        problem = f"cannot be used: {summarize_error(error)}"
    if problem:
        raise UsageError(f"{option} {path} {problem}. Choose another path")


def matches_signature(path: Path, signature: Signature) -> bool:
    """Return True if the existing file `path` matches `signature`."""
    if callable(signature):
        return signature(path)
    with path.open("rb") as file:
        return re.search(signature, file.read(HEADER_BYTE_COUNT)) is not None


def _find_problem(path: Path, inputs: Iterable[Path], signature: Signature | None) -> str | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        target = os.path.realpath(path)
        # Only a missing path can name the same missing file, such as another output.
        is_shared = any(
            not other.exists() and os.path.realpath(other) == target for other in inputs
        )
        return "is also given as another file of this command" if is_shared else None
    if not path.is_file():
        return "is not a regular file"
    if any(other.exists() and os.path.samestat(status, other.stat()) for other in inputs):
        return "would overwrite an input or another output of this command"
    if status.st_size and not (signature and matches_signature(path, signature)):
        return "would overwrite a file that is not an earlier output of this option"
    return None
