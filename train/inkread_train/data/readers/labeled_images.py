"""The images of a labels.csv as training samples. An unusable row is logged and skipped."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from inkread.array_types import ImageArray
from inkread.errors import InkreadError
from inkread.imaging.codec import decode_image
from inkread.reader import Reader
from inkread.utils.console import log_message
from inkread_train.data.dataset import GlyphDataset, concatenate_datasets
from inkread_train.data.glyph_extraction import extract_glyphs
from inkread_train.data.line_extraction import AlignmentError, extract_lines
from inkread_train.data.readers.image_directory import extract_single_glyph
from inkread_train.data.readers.labels_csv import LabeledImage, read_labels
from inkread_train.data.strings import LabeledLine, StringSample, contains_mark, extract_digits

MAX_LINE_IMAGE_HEIGHT = 128  # pixels; a higher image may be a photo of several lines
MIN_MARKED_FRACTION = 0.1


def read_valid_rows(path: Path) -> list[LabeledImage]:
    return read_labels(path, on_invalid_row=lambda message: log_message(f"Skipped {message}"))


def log_skipped_row(row: LabeledImage, reason: object) -> None:
    log_message(f"Skipped {row.display_name} (line {row.line_number} of labels.csv): {reason}")


def iterate_images(rows: Sequence[LabeledImage]) -> Iterator[tuple[LabeledImage, ImageArray]]:
    """Yield each row whose image can be decoded, with its grayscale image."""
    for row in rows:
        try:
            gray_image = decode_image(row.read_bytes(), "the file").gray_image
        except InkreadError as error:
            log_skipped_row(row, error)
        else:
            yield row, gray_image


def read_strings(path: Path) -> list[StringSample]:
    """Return the rows of the labels.csv at `path`. A photo of digits gives each of its lines."""
    strings, get_reader = [], cache(Reader)
    for row, gray_image in iterate_images(read_valid_rows(path)):
        if len(gray_image) <= MAX_LINE_IMAGE_HEIGHT or not extract_digits(row.text):
            strings.append(StringSample(row.written or row.text, row.writer, row.read_bytes()))
        else:
            lines = _extract_row_lines(row, gray_image, get_reader())
            strings += [StringSample(line.text, row.writer, line.image) for line in lines]
    return strings


def read_lines(rows: Sequence[LabeledImage], reader: Reader) -> list[LabeledLine]:
    """Return the text lines that `reader` detects in the images of `rows`, with their labels."""
    # If the labels omit all marks, a label without one does not mean that the image has none.
    marked_count = sum(contains_mark(row.text) for row in rows)
    are_marks_labeled = marked_count >= MIN_MARKED_FRACTION * len(rows)
    return [
        line._replace(has_marks=are_marks_labeled or bool(row.written) or contains_mark(row.text))
        for row, gray_image in iterate_images(rows)
        for line in _extract_row_lines(row, gray_image, reader)
    ]


def read_glyphs(name: str, rows: Sequence[LabeledImage], readers: Sequence[Reader]) -> GlyphDataset:
    """Return the digits in the images of `rows` as separate glyphs. The result may be empty."""
    datasets = [GlyphDataset.create_empty()]
    for row, gray_image in iterate_images([row for row in rows if extract_digits(row.text)]):
        digits = extract_digits(row.text)
        if len(row.text) == 1:
            glyphs: ImageArray | None = extract_single_glyph(gray_image)[None]
        else:
            glyphs = extract_glyphs(gray_image, digits, readers) if row.ordered else None
        if glyphs is None:
            log_skipped_row(row, f"the detected digits cannot be aligned with the label {digits}")
            continue
        labels, writers = np.array(list(digits)), np.full(len(digits), row.writer)
        datasets.append(GlyphDataset.from_glyphs("", glyphs, labels, writers))
    return concatenate_datasets(datasets, name)


def _extract_row_lines(
    row: LabeledImage, gray_image: ImageArray, reader: Reader
) -> list[LabeledLine]:
    try:
        return extract_lines(gray_image, row.written or row.text, row.ordered, reader)
    except AlignmentError as error:
        log_skipped_row(row, error)
        return []
