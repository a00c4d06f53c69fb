"""Terminal output other than results: log messages and text tables."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

_stderr_lock = threading.RLock()


def log_message(message: str) -> None:
    """Write one line to standard error."""
    print(message, file=sys.stderr, flush=True)


def format_table(rows: Sequence[Sequence[object]]) -> str:
    """Return `rows` as text: the first column left-aligned, the others right-aligned."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    )


@contextmanager
def suppress_native_stderr() -> Iterator[None]:
    """Discard everything written to file descriptor 2, including by native libraries.

    The descriptor is process-wide, so keep the block short. Blocks in different threads run one
    at a time: if they overlapped, one would restore the other's null device.
    """
    with _stderr_lock:
        if sys.stderr is None:  # the process was started without standard error
            yield
            return
        sys.stderr.flush()
        saved_descriptor, null_descriptor = os.dup(2), os.open(os.devnull, os.O_WRONLY)
        try:
            os.dup2(null_descriptor, 2)
            yield
        finally:
            sys.stderr.flush()
            os.dup2(saved_descriptor, 2)
            os.close(saved_descriptor)
            os.close(null_descriptor)
