"""Atomic file replacement: after a failure or a power cut, the old or the new file is whole."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from inkread.errors import InkreadError, summarize_error


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`; on success, sync it and rename it to `path`.

    Parent directories are created, and an existing file's permissions are kept.
    """
    if path.exists() and not path.is_file():
        raise InkreadError(f"cannot write {path}: it is not a regular file. Give a file name")
    target = path.resolve()
    writer_id = f"{os.getpid()}-{os.urandom(4).hex()}"
    temporary_path = target.with_name(f".partial-{writer_id}{path.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary_path
            _sync_path(temporary_path, os.O_RDWR)
            with suppress(OSError):  # `target` is new, or the file system has no permissions
                temporary_path.chmod(stat.S_IMODE(target.stat().st_mode))
            temporary_path.replace(target)
            with suppress(OSError):  # Windows and some network file systems cannot sync a directory
                _sync_path(target.parent, os.O_RDONLY)
        finally:
            temporary_path.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InkreadError(
            f"cannot write {path}: {summarize_error(error)}. Free some space or choose another path"
        ) from error


def write_file(path: Path, content: bytes | str) -> None:
    """Replace `path` atomically with `content`. Text is encoded as UTF-8."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )


def _sync_path(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
