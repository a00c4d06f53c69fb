"""Processing every page of many inputs: in order, in a process pool, and past bad files."""

import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import cv2

from inkread.errors import InkreadError, summarize_error
from inkread.imaging.discovery import IMAGE_SUFFIXES, scan_directory
from inkread.imaging.pages import Page, iterate_pages, read_stream
from inkread.output.annotation import ANNOTATION_SUFFIX
from inkread.reader import Reader
from inkread.utils.console import log_message, suppress_native_stderr

INPUT_SUFFIXES = IMAGE_SUFFIXES | {".pdf"}
MIN_POOL_INPUT_COUNT = 48  # fewer files are read before the workers would have started
CHUNK_SIZE = 8  # files per message to a worker
MIN_PROGRESS_INPUT_COUNT = 20

ValueT = TypeVar("ValueT")


class InputFile(NamedTuple):
    """A file to read, or the bytes of standard input."""

    name: str
    source: Path | bytes


@dataclass(frozen=True)
class PageResult(Generic[ValueT]):
    """The value that a task returned for one page, or its error message."""

    name: str
    page: int  # from 1; 0 if the file could not be opened
    page_count: int
    value: ValueT | None = None
    error: str = ""


def collect_inputs(arguments: Sequence[str]) -> tuple[list[InputFile], int]:
    """Expand files, directories and "-". Return the inputs and the count of empty directories.

    Logs the number of entries skipped in each directory.
    """
    inputs, failure_count = [], 0
    for argument in arguments:
        if argument == "-":
            inputs.append(InputFile("-", read_stream(sys.stdin.buffer, "standard input")))
        elif not os.path.isdir(argument):  # noqa: PTH112 (Path.is_dir raises for a long name)
            inputs.append(InputFile(argument, Path(argument)))
        elif paths := _list_directory_inputs(Path(argument)):
            inputs += [InputFile(str(path), path) for path in paths]
        else:
            log_message(f"inkread: there are no images in {argument}. Check the path")
            failure_count += 1
    return inputs, failure_count


def process_inputs(
    inputs: Sequence[InputFile],
    task: Callable[[Reader, Page], ValueT],
    reader: Reader,
    process_count: int = 1,
) -> Generator[PageResult[ValueT], None, None]:
    """Yield the result of `task` for every page of `inputs`, in order, with a progress bar.

    `task` must be picklable. Closing the generator stops the worker processes.
    """
    results_by_file: Generator[Iterator[PageResult[ValueT]], None, None]
    if process_count > 1 and len(inputs) >= MIN_POOL_INPUT_COUNT:
        results_by_file = _process_in_pool(inputs, task, reader, process_count)
    else:
        results_by_file = (_process_file(input_file, task, reader) for input_file in inputs)
    with closing(results_by_file):
        for results in _add_progress_bar(results_by_file, len(inputs)):
            yield from results


def _list_directory_inputs(directory: Path) -> list[Path]:
    files, skipped = scan_directory(directory, INPUT_SUFFIXES)
    skipped += [path for path in files if path.stem.endswith(ANNOTATION_SUFFIX)]
    if skipped:
        noun = "file" if len(skipped) == 1 else "files"
        log_message(
            f"Skipped {len(skipped)} {noun} in {directory} (not images, hidden, unreadable or "
            f"annotated copies), such as {skipped[0].name!r}"
        )
    return [path for path in files if not path.stem.endswith(ANNOTATION_SUFFIX)]


def _add_progress_bar(items: Iterator[ValueT], count: int) -> Iterator[ValueT]:
    # When standard output is the terminal too, the results themselves show the progress.
    if count < MIN_PROGRESS_INPUT_COUNT or not sys.stderr.isatty() or sys.stdout.isatty():
        return items
    from tqdm import tqdm

    return iter(tqdm(items, total=count, unit="file", leave=False))


def _process_file(
    input_file: InputFile, task: Callable[[Reader, Page], ValueT], reader: Reader
) -> Iterator[PageResult[ValueT]]:
    name = input_file.name
    try:
        for page in iterate_pages(input_file.source, name):
            try:
                with suppress_native_stderr():  # libtiff prints its own errors
                    value = task(reader, page)
                yield PageResult(name, page.number, page.count, value)
            except Exception as error:  # whatever one page raises, the batch continues
                label = f"page {page.number} of {name}" if page.count > 1 else name
                yield PageResult(name, page.number, page.count, error=_describe_error(label, error))
    except InkreadError as error:
        yield PageResult(name, 0, 0, error=_describe_error(name, error))


def _describe_error(label: str, error: Exception) -> str:
    if not isinstance(error, InkreadError):
        return f"cannot read {label}: {type(error).__name__}: {summarize_error(error)}"
    return str(error) if f" {label}" in f" {error}" else f"{label}: {error}"


def _process_in_pool(
    inputs: Sequence[InputFile],
    task: Callable[[Reader, Page], ValueT],
    reader: Reader,
    process_count: int,
) -> Generator[Iterator[PageResult[ValueT]], None, None]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    # A forked worker does not import OpenCV and the runtime again.
    context = get_context("fork" if sys.platform == "linux" else None)
    stop_flag = context.RawValue("b", 0)  # no lock, which a killed worker could leave held
    pool = ProcessPoolExecutor(process_count, context, _start_worker, (task, reader, stop_flag))
    try:
        yield from map(iter, pool.map(_process_file_in_worker, inputs, chunksize=CHUNK_SIZE))
    except BrokenExecutor as error:
        raise InkreadError("a worker was killed, perhaps for memory. Try --jobs 1") from error
    finally:
        stop_flag.value = 1
        pool.shutdown(cancel_futures=True)


_worker_state: tuple[Callable[[Reader, Page], Any], Reader, Any]  # set in each worker process


def _start_worker(task: Callable[[Reader, Page], Any], reader: Reader, stop_flag: Any) -> None:
    import multiprocessing
    import signal
    import threading

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _worker_state
    _worker_state = (task, reader, stop_flag)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    cv2.setNumThreads(1)


def _process_file_in_worker(input_file: InputFile) -> list[PageResult[Any]]:
    task, reader, stop_flag = _worker_state
    pages, results = _process_file(input_file, task, reader), []
    while not stop_flag.value and (result := next(pages, None)):
        results.append(result)
    return results
