"""Zip and gzip access for the readers: size limits, unsupported archives and damaged files."""

import csv
import lzma
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from inkread.errors import InkreadError, summarize_error

MAX_UNCOMPRESSED_BYTES = 4 * 2**30
ENCRYPTED_FLAG = 0x1
DEFLATE64 = 9
# What zipfile, gzip, json, csv and numpy raise for damaged input. numpy parses an array header
# as a Python literal, and zipfile raises RuntimeError for flags that it does not implement.
DECODING_ERRORS = (
    *(OSError, EOFError, ValueError, TypeError, LookupError, OverflowError, RuntimeError),
    *(SyntaxError, tokenize.TokenError, csv.Error),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)


@contextmanager
def report_decoding_errors(name: object) -> Iterator[None]:
    """Convert DECODING_ERRORS to an InkreadError about the file `name`."""
    try:
        yield
    except PermissionError as error:
        raise InkreadError(f"cannot read {name}: {summarize_error(error)}") from error
    except DECODING_ERRORS as error:
        raise InkreadError(
            f"{name} is empty, truncated or damaged: {summarize_error(error)}. Replace it"
        ) from error


def check_uncompressed_size(path: Path, byte_count: int) -> None:
    if byte_count > MAX_UNCOMPRESSED_BYTES:
        raise InkreadError(f"{path} exceeds the uncompressed size limit of 4 GB. Split it")


def open_zip(path: Path) -> zipfile.ZipFile:
    """Open `path`, refusing an archive that is too large, encrypted or compressed by Deflate64."""
    archive = zipfile.ZipFile(path)
    members = archive.infolist()
    try:
        check_uncompressed_size(path, sum(member.file_size for member in members))
        if any(member.flag_bits & ENCRYPTED_FLAG for member in members):
            raise InkreadError(f"{path} is password-protected. Extract it, and pass the result")
        if any(member.compress_type == DEFLATE64 for member in members):
            raise InkreadError(
                f"{path} uses Deflate64 compression, which Python cannot read. "
                "Extract it, and pass the result"
            )
    except InkreadError:
        archive.close()
        raise
    return archive


def is_macos_metadata(name: str) -> bool:
    """Return True for the AppleDouble files that macOS adds to archives and external drives."""
    path = PurePosixPath(name)
    return path.name.startswith("._") or "__MACOSX" in path.parts
