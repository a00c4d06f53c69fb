"""Labeled images: a directory or zip archive with a labels.csv that has `file` and `text`."""

import csv
import io
import os
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from inkread.errors import InkreadError
from inkread_train.data.readers.archive import is_macos_metadata, open_zip, report_decoding_errors
from inkread_train.data.readers.csv_header import find_header

FILE_NAME = "labels.csv"
MAX_FILE_BYTES = 100 * 2**20
REQUIRED_COLUMNS = {"file", "text"}
BOOLEANS = {"": True, "true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
IMAGE_NAME_PATTERN = re.compile(r'[^",;\t]+\.(jpe?g|png|bmp|tiff?|webp|heic)[,;\t]', re.IGNORECASE)
SCIENTIFIC_NOTATION_PATTERN = re.compile(r"[\d.,]+[eE]\+\d+")


class LabeledImage(NamedTuple):
    path: Path  # the image file, or the zip archive that contains `member`
    text: str
    ordered: bool = True
    written: str = ""
    tags: tuple[str, ...] = ()
    writer: str = ""
    name: str = ""  # the `file` cell
    line_number: int = 0
    member: str | None = None

    @property
    def display_name(self) -> str:
        return str(self.path / self.member if self.member else self.path)

    def read_bytes(self) -> bytes:
        """Return the encoded image."""
        with report_decoding_errors(self.display_name):
            if self.member is None:
                return self.path.read_bytes()
            return _get_archive(self.path).read(self.member)


def find_labels(source: str | Path) -> Path | None:
    """Return the labels.csv that `source` is or contains; for a zip archive, the archive."""
    path = Path(source)
    with report_decoding_errors(source):
        if _is_zip(path):
            return path if _find_labels_member(path) else None
        paths = sorted(path.iterdir()) if path.is_dir() else [path]
    return next((file for file in paths if file.name.lower() == FILE_NAME and file.is_file()), None)


def read_labels(
    path: Path, on_invalid_row: Callable[[str], None] | None = None
) -> list[LabeledImage]:
    """Return the rows of `path`, a result of `find_labels`.

    An invalid row raises InkreadError; with `on_invalid_row`, that gets the message and the row
    is skipped. Invalid quoting always raises, because it hides the rows that follow.
    """
    with report_decoding_errors(path):
        member = _find_labels_member(path) if _is_zip(path) else None
        origin = path / member if member else path
        text = _read_text(path, member)
        header = find_header(text, lambda cells: set(map(str.lower, cells)) >= REQUIRED_COLUMNS)
    if header is None:
        raise InkreadError(f"{origin} must have a header with the columns file and text, in UTF-8")
    columns = [cell.lower() for cell in header.cells]
    if duplicates := [name for name in columns if name and columns.count(name) > 1]:
        raise InkreadError(f"{origin} has the column {duplicates[0]} twice. Remove one")
    rows = []
    for line_number, cells in _parse_records(
        origin, text, header.skipped_line_count + 1, header.delimiter
    ):
        try:
            rows.append(_parse_row(path, member, line_number, columns, cells))
        except ValueError as error:
            message = f"{origin}, line {line_number}: {error}"
            if on_invalid_row is None:
                raise InkreadError(message) from error
            on_invalid_row(message)
    if not rows:
        raise InkreadError(f"{origin} has no valid rows. Add one for each image")
    return rows


def _parse_records(
    origin: Path, text: str, skipped_line_count: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the cells of each record that is not empty."""
    # The extra line makes an unclosed quote in the last record span lines, like any other.
    lines = [line + "\n" for line in [*text.split("\n"), ""][skipped_line_count:]]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            record_lines = lines[start : reader.line_num]
            if len(record_lines) > 1:
                _check_multiline_record(record_lines, delimiter)
            if any(cell.strip() for cell in cells):
                yield skipped_line_count + start + 1, [cell.strip() for cell in cells]
            start = reader.line_num
    except csv.Error as error:
        raise InkreadError(
            f"{origin}, line {skipped_line_count + start + 1}: a quote is not closed ({error}). "
            "Close or remove it"
        ) from error


def _check_multiline_record(lines: list[str], delimiter: str) -> None:
    next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    # A stray quote in a later row closes the cell, which is then valid CSV.
    if any(IMAGE_NAME_PATTERN.match(line) for line in lines[1:]):
        raise csv.Error("the cell contains the rows that follow")


def _parse_row(
    labels_path: Path,
    labels_member: str | None,
    line_number: int,
    columns: list[str],
    cells: list[str],
) -> LabeledImage:
    if any(cells[len(columns) :]):
        raise ValueError("the row has more cells than the header. Quote a text that has a comma")
    fields = dict(zip(columns, cells, strict=False))
    name, text = fields.get("file", "").replace("\\", "/"), fields.get("text", "")
    if labels_member is None:
        path, member = labels_path.parent / name, None
        exists = os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises for an overlong name)
    else:
        path = labels_path
        member = posixpath.normpath(posixpath.join(posixpath.dirname(labels_member), name))
        exists = member in _get_archive(path).NameToInfo
    if not exists:
        raise ValueError(f"the image {name[:200]!r} does not exist. Correct or remove the row")
    if (ordered := BOOLEANS.get(fields.get("ordered", "").lower())) is None:
        raise ValueError(f"ordered must be true or false, got {fields['ordered']!r}")
    if SCIENTIFIC_NOTATION_PATTERN.fullmatch(text):
        raise ValueError(f"a spreadsheet converted the text to {text}. Format the column as text")
    written, writer = fields.get("written", ""), fields.get("writer", "")
    tags = tuple(fields.get("tags", "").lower().split())
    return LabeledImage(path, text, ordered, written, tags, writer, name, line_number, member)


def _read_text(path: Path, member: str | None) -> str:
    with _get_archive(path).open(member) if member else path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InkreadError(f"{path} exceeds the limit of 100 MB for labels.csv. Split the dataset")
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _find_labels_member(path: Path) -> str | None:
    members = [
        name
        for name in _get_archive(path).namelist()
        if posixpath.basename(name).lower() == FILE_NAME and not is_macos_metadata(name)
    ]
    if len(members) > 1:
        raise InkreadError(f"{path} has several labels.csv files. Extract it, and pass one of them")
    return members[0] if members else None


def _get_archive(path: Path) -> zipfile.ZipFile:
    """Return `path`, opened once: parsing its directory for each image takes quadratic time."""
    status = path.stat()
    return _open_cached_zip(path, (os.getpid(), status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _open_cached_zip(path: Path, cache_key: tuple[int, ...]) -> zipfile.ZipFile:
    return open_zip(path)
