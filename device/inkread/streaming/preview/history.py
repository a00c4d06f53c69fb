"""The recent reading events, for the page and its CSV download."""

import threading
from collections import deque
from typing import NamedTuple

from inkread.output.csv_writer import format_csv
from inkread.streaming.events import ReadingEvent

MAX_ENTRY_COUNT = 10_000
CSV_COLUMNS = ("time", "region", "text", "state", "doubt")


class HistoryEntry(NamedTuple):
    sequence: int  # from 1
    time: str
    region: str
    text: str
    state: str
    doubt: str


class History:
    def __init__(self) -> None:
        self._entries: deque[HistoryEntry] = deque(maxlen=MAX_ENTRY_COUNT)
        self._lock = threading.Lock()

    def append_event(self, event: ReadingEvent) -> None:
        with self._lock:
            sequence = self._entries[-1].sequence + 1 if self._entries else 1
            fields = (event.time, event.region, event.text, str(event.state), event.doubt or "")
            self._entries.append(HistoryEntry(sequence, *fields))

    def get_latest_entries(self, after_sequence: int, max_count: int) -> list[HistoryEntry]:
        """Return the newest `max_count` entries that follow `after_sequence`, oldest first."""
        with self._lock:
            count = min(max_count, len(self._entries))
            latest = [self._entries[index] for index in range(-count, 0)]
        return [entry for entry in latest if entry.sequence > after_sequence]

    def format_csv(self) -> str:
        with self._lock:
            entries = list(self._entries)
        return format_csv([CSV_COLUMNS, *(entry[1:] for entry in entries)])
