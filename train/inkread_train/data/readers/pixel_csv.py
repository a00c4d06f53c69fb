"""Kaggle-style CSV: one image in each row, with an optional header, label column and index."""

import gzip
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from inkread.array_types import Array
from inkread.errors import InkreadError, summarize_error
from inkread.recognition.glyph_normalization import normalize_glyph_batch
from inkread_train.data.dataset import MAX_IMAGE_COUNT, GlyphDataset
from inkread_train.data.readers import archive
from inkread_train.data.readers.csv_header import MAX_HEADER_SEARCH_CHARACTERS, find_header

MIN_PIXEL_COUNT = 64
CHUNK_CELL_COUNT = 1_500_000  # bounds memory: pandas stores each cell in eight bytes
MAX_LINE_BYTES = 16 * 2**20  # pandas buffers whole lines
PIXEL_COLUMN_PATTERN = re.compile(r"(?:pixel|pix|px|p)?[ _.-]?(\d+)(?:[x_](\d+))?")
LABEL_COLUMN_NAMES = ("label", "labels", "class", "digit", "target", "y")


@dataclass(frozen=True)
class ColumnLayout:
    pixel_indices: Array
    label_index: int | None


def read_pixel_csv(path: Path, test: bool) -> GlyphDataset:
    import pandas as pd

    with _open_text(path, test) as file:
        first_row = find_header(
            file.read(MAX_HEADER_SEARCH_CHARACTERS), lambda cells: len(cells) >= MIN_PIXEL_COUNT
        )
    if first_row is None:
        raise InkreadError(f"{path} has no rows of pixels. Store one image in each row")
    header = first_row.cells if _is_header(first_row.cells) else None
    layout = _parse_column_names(path, header) if header else None
    skipped_line_count = first_row.skipped_line_count + bool(header)
    column_count = len(first_row.cells)
    glyphs, labels, pixel_scale = [], [], 0
    with _open_text(path, test) as file:
        try:
            for frame in pd.read_csv(
                file,
                sep=first_row.delimiter,
                decimal="," if first_row.delimiter == ";" else ".",
                names=range(column_count + 1),  # the extra column detects rows that are too long
                skiprows=skipped_line_count,
                skip_blank_lines=False,  # keeps the index equal to the line offset
                skipinitialspace=True,
                chunksize=max(CHUNK_CELL_COUNT // column_count, 1),
                low_memory=False,
            ):
                chunk = _Chunk(path, frame, skipped_line_count + 1, header, column_count)
                if not len(chunk.values):
                    continue
                layout = layout or _infer_column_layout(path, chunk.values[:, :column_count])
                pixels = chunk.get_pixels(layout.pixel_indices, max_value=255)
                pixel_scale = pixel_scale or (255 if 0 < pixels.max() <= 1 else 1)
                if pixel_scale > 1:
                    pixels = chunk.get_pixels(layout.pixel_indices, max_value=1) * pixel_scale
                side = math.isqrt(pixels.shape[1])
                glyphs.append(
                    normalize_glyph_batch(np.rint(pixels).astype(np.uint8).reshape(-1, side, side))
                )
                if layout.label_index is not None:
                    labels.append(chunk.get_labels(layout.label_index))
                if sum(map(len, glyphs)) > MAX_IMAGE_COUNT:
                    raise InkreadError(
                        f"{path} exceeds the limit of {MAX_IMAGE_COUNT:,} rows. Split it"
                    )
        except pd.errors.ParserError as error:
            cause = summarize_error(error).rpartition("error: ")[2]
            raise InkreadError(f"{path}: {cause}. Correct that row") from error
    if not glyphs:
        raise InkreadError(f"{path} has a header but no rows. Export it again")
    return GlyphDataset.from_glyphs(
        str(path), np.concatenate(glyphs), np.concatenate(labels) if labels else None
    )


class _Chunk:
    """Consecutive rows as numbers. Validation errors name the row and column in the file."""

    def __init__(
        self,
        path: Path,
        frame: Any,
        first_row_number: int,
        header: list[str] | None,
        column_count: int,
    ) -> None:
        import pandas as pd

        self._path, self._frame, self._header = path, frame, header
        self._first_row_number = first_row_number
        if not isinstance(frame.index, pd.RangeIndex):  # pandas used the extra cells as an index
            raise InkreadError(
                f"{path} has rows with more cells than its header. Correct the header"
            )
        try:
            values = frame.to_numpy(np.float32)
            has_content = ~np.isnan(values).all(axis=1)
        except (ValueError, TypeError):
            values = frame.apply(pd.to_numeric, errors="coerce").to_numpy(np.float32)
            has_content = frame.notna().to_numpy().any(axis=1)
        self._row_indices = np.flatnonzero(has_content)
        self.values = values if has_content.all() else values[has_content]
        is_empty = np.isnan(self.values[:, column_count:])
        self._check_cells(is_empty, np.array([column_count]), "the end of the row")

    def get_pixels(self, column_indices: Array, max_value: int) -> Array:
        values: Array = self.values[:, column_indices]
        if not (values.min() >= 0 and values.max() <= max_value):
            is_valid = (values >= 0) & (values <= max_value)
            self._check_cells(is_valid, column_indices, f"a pixel from 0 to {max_value}")
        return values

    def get_labels(self, column_index: int) -> Array:
        values = self.values[:, [column_index]]
        is_valid = np.isin(values, range(10))
        self._check_cells(is_valid, np.array([column_index]), "a label from 0 to 9")
        labels: Array = values[:, 0].astype(int).astype("<U1")
        return labels

    def _check_cells(self, is_valid: Array, column_indices: Array, expected: str) -> None:
        if is_valid.all():
            return
        row, column = np.argwhere(~is_valid)[0]
        row, column = self._row_indices[row], column_indices[column]
        cell = str(self._frame.iat[row, column]).removesuffix(".0")
        actual = "an empty cell" if cell == "nan" else repr(cell[:30])
        name = f" ({self._header[column]})" if self._header and column < len(self._header) else ""
        raise InkreadError(
            f"{self._path}, row {self._first_row_number + self._frame.index[row]}, "
            f"column {column + 1}{name}: expected {expected}, got {actual}. Correct that cell"
        )


def _is_header(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if re.fullmatch(r"[-+\d.,eE]+", cell)]
    default_names = {str(index) for index in range(1, len(numbers))}  # pandas writes 0, 1, 2, ...
    return len(numbers) < len(cells) / 2 or default_names <= set(numbers)


def _parse_column_names(path: Path, header: list[str]) -> ColumnLayout | None:
    names = [name.lower() for name in header]
    positions = {
        index: (int(match[1]), int(match[2] or 0))
        for index, name in enumerate(names)
        if (match := PIXEL_COLUMN_PATTERN.fullmatch(name))
    }
    label_indices = [index for index, name in enumerate(names) if name in LABEL_COLUMN_NAMES]
    if len(label_indices) > 1 or len(set(positions.values())) < len(positions):
        raise InkreadError(f"{path} has two label columns, or a pixel column twice. Remove one")
    if len(positions) >= MIN_PIXEL_COUNT and math.isqrt(len(positions)) ** 2 == len(positions):
        pixel_indices = np.array(sorted(positions, key=positions.__getitem__))
        return ColumnLayout(pixel_indices, next(iter(label_indices), None))
    if label_indices and positions:
        raise InkreadError(f"{path} has {len(positions)} pixel columns. A 28x28 image needs 784")
    return None


def _infer_column_layout(path: Path, values: Array) -> ColumnLayout:
    """Assume an optional index, then a square of pixels with an optional label at either end."""
    indices = np.arange(values.shape[1])
    extra_count = len(indices) - math.isqrt(len(indices)) ** 2
    first_column = values[:, 0]
    is_increasing = (np.diff(first_column) > 0).all()
    if extra_count and is_increasing and (extra_count == 2 or first_column[-1] > 9):
        indices, extra_count = indices[1:], extra_count - 1
    if extra_count > 1:
        raise InkreadError(
            f"{path} has {values.shape[1]} columns, which is not a square image and a label. "
            "Add a header: label, pixel0, pixel1 and so on"
        )
    if not extra_count:
        return ColumnLayout(indices, None)
    # A corner pixel is background in every image, so the end with values from 1 to 9 is the label.
    first_score, last_score = (
        np.isin(values[:, index], range(1, 10)).mean() for index in indices[[0, -1]]
    )
    if last_score > first_score:
        return ColumnLayout(indices[:-1], int(indices[-1]))
    return ColumnLayout(indices[1:], int(indices[0]))


class _SizeLimitedReader(io.RawIOBase):
    """Enforces the limits on total size and line length, which a gzip header does not declare."""

    def __init__(self, path: Path, stream: Any) -> None:
        self._path, self._stream = path, stream
        self._byte_count = self._line_byte_count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self._stream.read(len(buffer))
        self._byte_count += len(content)
        archive.check_uncompressed_size(self._path, self._byte_count)
        has_line_end = b"\n" in content or b"\r" in content
        self._line_byte_count = 0 if has_line_end else self._line_byte_count + len(content)
        if self._line_byte_count > MAX_LINE_BYTES:
            raise InkreadError(f"{self._path} has a line above 16 MB. Store one image in each row")
        buffer[: len(content)] = content
        return len(content)


@contextmanager
def _open_text(path: Path, test: bool) -> Iterator[IO[str]]:
    stream: Any
    if path.suffix.lower() == ".zip":
        with archive.open_zip(path) as zip_file:
            stream = zip_file.open(_select_csv_member(path, zip_file.namelist(), test))
    else:
        archive.check_uncompressed_size(path, path.stat().st_size)
        stream = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
    with stream:
        limited_stream = io.BufferedReader(_SizeLimitedReader(path, stream))
        yield io.TextIOWrapper(limited_stream, encoding="utf-8-sig", errors="replace")


def _select_csv_member(path: Path, names: list[str], test: bool) -> str:
    names = [
        name
        for name in names
        if name.lower().endswith(".csv") and not archive.is_macos_metadata(name)
    ]
    if len(names) > 1:  # Kaggle's archive has train.csv, test.csv and a sample submission
        names = [name for name in names if ("test" if test else "train") in Path(name).name.lower()]
    if len(names) != 1:
        raise InkreadError(f"{path} has no single CSV file to read. Extract it, and pass one file")
    return names[0]
