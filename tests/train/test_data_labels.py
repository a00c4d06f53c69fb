import shutil
from pathlib import Path

import pytest

from helpers.datasets import write_labeled_images
from helpers.images import render_photo
from inkread import InkreadError, Reader
from inkread_train.data.loader import load_dataset, load_training_data
from inkread_train.data.readers.labels_csv import find_labels, read_labels

TEXTS = ["3046", "25", "987"]


@pytest.fixture
def directory():
    samples = [(render_photo(text, height=40, size=(220, 80)), text) for text in TEXTS]
    return write_labeled_images(Path("set"), samples)


def read_texts(source):
    return [row.text for row in read_labels(find_labels(source))]


@pytest.mark.parametrize(
    "content",
    [
        'file,text\n0.png,"1,5"\n1.png,007\n2.png,',
        "\ufeffAmounts;\r\n\r\nTEXT;File;note\r\n1,5;0.png;a\r\n;;\r\n007;1.png\r\n;2.png\r\n",
        'file , text\n"0.png" , "1,5" \n.\\1.png , 007\n2.png\n',
        "file\ttext\r0.png\t1,5\r1.png\t007\r2.png\t\r",
    ],
)
def test_csv_dialects_give_the_same_labels(directory, content):
    (directory / "labels.csv").write_bytes(content.encode())
    assert read_texts(directory) == ["1,5", "007", ""]


def test_zip_of_a_directory_gives_the_same_rows(directory):
    shutil.make_archive("set", "zip", ".", "set")
    rows = read_labels(find_labels("set.zip"))
    assert [row.text for row in rows] == TEXTS
    assert rows[1].read_bytes() == (directory / "1.png").read_bytes()


def test_quoted_line_break_is_part_of_the_label(directory):
    (directory / "labels.csv").write_text('file,text\n0.png,"12\n34"\n1.png,5\n')
    assert read_texts(directory) == ["12\n34", "5"]


@pytest.mark.parametrize(
    ("rows", "line_number"),
    [
        ('0.png,"12\n1.png,3\n2.png,4\n', 2),
        ('0.png,"12\n1.png,"3,5"\n2.png,4\n', 2),
        ('0.png,"12\n1.png,3"\n2.png,4\n', 2),
        ('0.png,"1\n2"\n1.png,"3', 4),
    ],
)
def test_unclosed_quote_is_an_error_with_its_line(directory, rows, line_number):
    (directory / "labels.csv").write_text("file,text\n" + rows)
    with pytest.raises(InkreadError, match=f"line {line_number}: a quote is not closed"):
        read_labels(directory / "labels.csv", on_invalid_row=print)


@pytest.mark.parametrize(
    ("row", "message"),
    [("9.png,1", "does not exist"), ("1.png,1,5", "more cells"), ("1.png,1.2E+11", "spreadsheet")],
)
def test_invalid_row_is_an_error_or_skipped(directory, row, message):
    path, messages = directory / "labels.csv", []
    path.write_text(f"file,text\n0.png,1\n{row}\n")
    with pytest.raises(InkreadError, match=f"line 3: .*{message}") as error:
        read_labels(path)
    assert [row.name for row in read_labels(path, messages.append)] == ["0.png"]
    assert messages == [str(error.value)]


def test_strip_data_has_strings_and_fallback_digits(directory, capfd):
    (directory / "1.png").write_bytes(b"not an image")
    glyphs, strings = load_training_data(["set"], "strip")
    assert [sample.text for sample in strings] == ["3046", "987"]
    assert strings[0].image == (directory / "0.png").read_bytes()
    assert len(glyphs) == 5000
    assert "1.png (line 3 of labels.csv)" in capfd.readouterr().err


def test_glyph_data_has_each_digit_of_each_image(directory):
    dataset = load_dataset("set")
    probabilities = Reader("glyph").recognition_model.predict_digit_probabilities(dataset.images)
    assert "".join(dataset.labels) == "".join(TEXTS)
    assert probabilities.argmax(axis=1).tolist() == dataset.classes.tolist()
