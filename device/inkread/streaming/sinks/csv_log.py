"""An append-only CSV file of events."""

import codecs
import csv
from pathlib import Path

from inkread.array_types import ImageArray
from inkread.errors import InkreadError
from inkread.output.csv_append import append_csv_rows
from inkread.output.csv_writer import NUMBER_COLUMNS, build_number_rows, format_csv
from inkread.streaming.events import ReadingEvent, ReadingState
from inkread.streaming.sinks.base import Sink
from inkread.utils.atomic_write import write_atomically
from inkread.utils.console import log_message

VERSION_1_COLUMNS = ["time", "source", "region", *NUMBER_COLUMNS, "doubt"]
COLUMNS = [*VERSION_1_COLUMNS, "state"]
HEADER = format_csv([COLUMNS]).encode()


class CsvLogSink(Sink):
    def __init__(self, path: Path) -> None:
        self._path = path
        append_csv_rows(path, HEADER, b"", "--csv")  # fail at start-up, not at the first event
        with path.open("rb") as file:
            header = file.readline(2 * len(HEADER)).removeprefix(codecs.BOM_UTF8)
            self._has_earlier_rows = bool(file.read(1))
        columns = header.decode(errors="replace").strip().split(",")
        if columns == VERSION_1_COLUMNS:
            migrate_version_1_log(path)
        elif columns != COLUMNS:
            raise InkreadError(f"{path} has other columns than watch writes. Give a new --csv")

    def send(self, event: ReadingEvent, frame: ImageArray | None) -> None:
        if event.is_initial and not self._has_earlier_rows:
            return
        rows = build_number_rows(event.result.reading) or [[""] * len(NUMBER_COLUMNS)]
        origin = (event.time, event.source, event.region)
        text = format_csv([*origin, *row, event.doubt or "", event.state] for row in rows)
        append_csv_rows(self._path, HEADER, text.encode(errors="backslashreplace"), "--csv")


def migrate_version_1_log(path: Path) -> None:
    """Append the `state` column. Every other byte is kept, and an incomplete row is unchanged."""
    with (
        write_atomically(path) as temporary_path,
        path.open("rb") as old_file,
        temporary_path.open("wb") as new_file,
    ):
        for index, line in enumerate(old_file):
            row = line.rstrip(b"\r\n")
            cell = f",{ReadingState.CURRENT if index else COLUMNS[-1]}".encode()
            is_complete = _count_cells(row) == len(VERSION_1_COLUMNS)
            new_file.write(row + cell + line[len(row) :] if is_complete else line)
    log_message(f"Added the column {COLUMNS[-1]} to {path}")


def _count_cells(row: bytes) -> int:
    try:
        return len(next(csv.reader([row.decode(errors="replace")], strict=True)))
    except csv.Error:
        return 0
