from pathlib import Path

import pytest

from helpers.datasets import write_labeled_images
from helpers.images import render_photo
from inkread.geometry import RotatedBox
from inkread_train.data.line_extraction import (
    AlignmentError,
    RecognizedDigit,
    align_label,
    extract_lines,
)
from inkread_train.data.loader import load_training_data
from inkread_train.data.readers.labeled_images import read_lines, read_valid_rows

PAGE_TEXT = "3046\n2589\n762"


@pytest.mark.parametrize(
    ("readings", "label", "expected"),
    [
        (["123", "456"], "123456", ["123", "456"]),
        (["128", "456"], "-1.23\n.456", ["-1.23", ".456"]),
        (["12", "456"], "123 456", ["123", "456"]),
        (["123", "56"], "123 456", ["123", "456"]),
        (["12", "56", "78"], "12456 78", [None, None, "78"]),  # the 4 could be in either region
        (["12", "9", "34"], "12 34", ["12", None, "34"]),
        (["12", "34"], "12 999 34", ["12", "34"]),
        (["12", "34"], "12-34", ["12", "34"]),
    ],
)
def test_label_is_split_between_regions(readings, label, expected):
    regions = [RotatedBox(0, 50 * index, 90, 30) for index in range(len(readings))]
    digits = [
        RecognizedDigit(digit, region)
        for region, reading in zip(regions, readings, strict=True)
        for digit in reading
    ]
    texts = align_label(digits, label)
    assert [texts.get(region) for region in regions] == expected


@pytest.mark.parametrize(
    ("label", "ordered", "expected"),
    [("3046 2539 762", True, ["3046", "2539", "762"]), ("76225893046", False, PAGE_TEXT.split())],
)
def test_photo_gives_one_sample_for_each_line(reader, label, ordered, expected):
    lines = extract_lines(render_photo(PAGE_TEXT), label, ordered, reader)
    assert [line.text for line in lines] == expected
    assert [reader.read(line.image).text for line in lines] == PAGE_TEXT.split()


def test_photo_with_an_unrelated_label_is_rejected(reader):
    with pytest.raises(AlignmentError, match="cannot be aligned"):
        extract_lines(render_photo(PAGE_TEXT), "111 111", True, reader)


def test_field_keeps_its_label_even_if_it_is_misread(reader):
    (line,) = extract_lines(render_photo("3046", height=36, size=(190, 64)), "1711", True, reader)
    assert line.text == "1711"


@pytest.mark.parametrize(("text", "has_marks"), [("25", False), ("2.5", True)])
def test_marks_are_enforced_only_if_the_labels_have_them(reader, text, has_marks):
    pairs = [("2.5", text), ("304", "304")]
    samples = [
        (render_photo(written, height=36, size=(160, 64)), label) for written, label in pairs
    ]
    rows = read_valid_rows(write_labeled_images(Path("set"), samples) / "labels.csv")
    assert [line.has_marks for line in read_lines(rows, reader)] == [has_marks] * 2


def test_training_data_splits_photos_into_lines():
    write_labeled_images(Path("set"), [(render_photo(PAGE_TEXT), PAGE_TEXT)])
    strings = load_training_data(["set"], "strip").strings
    assert [sample.text for sample in strings] == PAGE_TEXT.split()
