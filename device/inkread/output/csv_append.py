"""Appending rows to a CSV log."""

import os
from pathlib import Path

from inkread.errors import InkreadError, summarize_error


def append_csv_rows(path: Path, header: bytes, rows: bytes, option: str) -> None:
    """Append all of `rows` or none, after `header` if the file is new or empty.

    The file is opened each time, so it can be rotated. `option` is named in the error message.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            # An editor or a power cut may have left the last line unterminated.
            prefix = b"\r\n" * bool(rows and file.read(1) != b"\n") if size else header
            if file.write(prefix + rows) < len(prefix + rows):
                file.truncate(size)
                raise OSError("No space left on device")
    except OSError as error:
        raise InkreadError(
            f"cannot write {path}: {summarize_error(error)}. Free some space or move {option}"
        ) from error
