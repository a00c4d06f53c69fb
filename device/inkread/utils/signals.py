"""Treating SIGTERM like Ctrl-C, so that a command cleans up in both cases."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from inkread.errors import Terminated


@contextmanager
def raise_on_sigterm() -> Iterator[None]:
    """Within the block, SIGTERM raises Terminated. Has no effect outside the main thread."""

    def handle_signal(*_: object) -> None:
        raise Terminated

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_handler = signal.signal(signal.SIGTERM, handle_signal)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
