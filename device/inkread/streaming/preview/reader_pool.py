"""A fixed number of Readers, shared by the server's threads."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from queue import LifoQueue

from inkread.reader import Reader


class ReaderPool:
    """Bounds the number of pages that are decoded and read at once, and thereby the memory."""

    def __init__(self, readers: Sequence[Reader]) -> None:
        # Last in, first out: a single client always gets the Reader whose caches are warm.
        self._readers: LifoQueue[Reader] = LifoQueue()
        for reader in readers:
            self._readers.put(reader)

    @contextmanager
    def acquire_reader(self) -> Iterator[Reader]:
        """Block until a Reader is free."""
        reader = self._readers.get()
        try:
            yield reader
        finally:
            self._readers.put(reader)
