"""A thread-safe least-recently-used cache whose limit is in bytes."""

import secrets
import threading
from collections import OrderedDict
from typing import Generic, TypeVar

from werkzeug.exceptions import Gone

Value = TypeVar("Value")
MAX_ENTRY_COUNT = 2000


class MemoryCache(Generic[Value]):
    """Holds values between requests under random keys. The newest value is always kept."""

    def __init__(self, max_byte_count: int) -> None:
        self._max_byte_count = max_byte_count
        self._entries: OrderedDict[str, tuple[Value, int]] = OrderedDict()
        self._byte_count = 0
        self._lock = threading.Lock()

    def add(self, value: Value, byte_count: int) -> str:
        key = secrets.token_hex(12)
        with self._lock:
            self._entries[key] = (value, byte_count)
            self._byte_count += byte_count
            while len(self._entries) > MAX_ENTRY_COUNT or (
                self._byte_count > self._max_byte_count and len(self._entries) > 1
            ):
                _, (_, evicted_byte_count) = self._entries.popitem(last=False)
                self._byte_count -= evicted_byte_count
        return key

    def get(self, key: str) -> Value:
        """Return the value of `key`, or raise the HTTP error 410 if it has been evicted."""
        with self._lock:
            if key not in self._entries:
                raise Gone("the image is no longer in memory. Select it again")
            self._entries.move_to_end(key)
            return self._entries[key][0]
