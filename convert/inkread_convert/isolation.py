"""Running a command in a worker process, so that a native crash becomes an error message.

TensorFlow's converter and the HDF5 library can end the process with a segmentation fault on an
unusual or damaged model file. Python cannot catch that in the process where it happens.
"""

import argparse
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

from inkread.errors import InkreadError

Command = Callable[[argparse.Namespace], int]


def run_isolated(command: Command, args: argparse.Namespace, crash_message: str) -> int:
    """Return `command(args)`, or raise InkreadError(`crash_message`) if its process crashes.

    Only the worker imports TensorFlow, so isolation costs one Python start-up. A program that has
    already imported TensorFlow runs `command` itself, instead of importing it a second time.
    """
    if "tensorflow" in sys.modules:
        return command(args)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        try:
            return executor.submit(_run_in_worker, command, args).result()
        except BrokenProcessPool as error:
            raise InkreadError(crash_message) from error
        except KeyboardInterrupt:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


def _run_in_worker(command: Command, args: argparse.Namespace) -> int:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        return command(args)
    finally:
        sys.stdout.flush()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
