import csv
from pathlib import Path

import numpy as np
import pytest

from inkread import InkreadError
from inkread.streaming.preview import collection as collection_module
from inkread.streaming.preview.collection import Collection

DIRECTORY = Path("samples")
LABELS_PATH = DIRECTORY / "labels.csv"


def make_crop(level):
    return np.full((20, 60), level, np.uint8)


def read_texts():
    with LABELS_PATH.open(newline="") as file:
        return [row["text"] for row in csv.DictReader(file)]


def test_training_reads_the_labels_as_typed():
    labels_csv = pytest.importorskip("inkread_train.data.readers.labels_csv")
    texts = ["007", "-.5", "21,5", "14:30 3/4", "12\n34", ""]
    collection = Collection(DIRECTORY)
    for level, text in enumerate(texts):
        collection.add_label(make_crop(level), text)
    assert [label.text for label in labels_csv.read_labels(LABELS_PATH)] == texts


def test_second_correction_of_a_crop_replaces_the_first():
    for level, text in ((1, "11"), (2, "22"), (1, " 1  3 ")):
        Collection(DIRECTORY).add_label(make_crop(level), text)
    assert read_texts() == ["1 3", "22"]
    assert len(list(DIRECTORY.glob("images/*"))) == 2


@pytest.mark.parametrize("text", ["=1+1", "3?", "\u0663", "1" * 1001])
def test_invalid_label_stores_nothing(text):
    with pytest.raises(InkreadError, match="a label holds"):
        Collection(DIRECTORY).add_label(make_crop(1), text)
    assert not list(DIRECTORY.iterdir())


@pytest.mark.parametrize(
    ("content", "row_pattern"),
    [
        (b"\xef\xbb\xbfWriter;Text;File\r\nJos\xc3\xa9;1,5;a.png\r\n", ";2,5;{}"),
        (b"My labels\r\n\r\nfile,text,note\r\na.png,007,caf\xe9\r\n", '{},"2,5",'),
        (b"file\ttext\r\na.png\t12", "\r\n{}\t2,5"),
    ],
)
def test_file_saved_by_a_spreadsheet_keeps_its_rows_and_format(content, row_pattern):
    DIRECTORY.mkdir()
    LABELS_PATH.write_bytes(content)
    Collection(DIRECTORY).add_label(make_crop(1), "2,5")
    (image_path,) = DIRECTORY.glob("images/*")
    row = row_pattern.format(f"images/{image_path.name}")
    assert LABELS_PATH.read_bytes() == content + f"{row}\r\n".encode()


@pytest.mark.parametrize("content", [b"name,score\r\na,1\r\n", b'file,text\r\na.png,"1\r\n'])
def test_unusable_labels_file_is_refused_and_kept(content):
    DIRECTORY.mkdir()
    LABELS_PATH.write_bytes(content)
    with pytest.raises(InkreadError, match=r"labels\.csv"):
        Collection(DIRECTORY)
    assert LABELS_PATH.read_bytes() == content


def test_full_collection_refuses_new_labels_and_deletes_none(monkeypatch):
    monkeypatch.setattr(collection_module, "MAX_LABEL_COUNT", 2)
    collection = Collection(DIRECTORY)
    collection.add_label(make_crop(1), "1")
    collection.add_label(make_crop(2), "2")
    with pytest.raises(InkreadError, match="limit"):
        collection.add_label(make_crop(3), "3")
    collection.add_label(make_crop(2), "4")
    assert read_texts() == ["1", "4"]


def test_review_queue_is_bounded_and_survives_a_restart(monkeypatch):
    monkeypatch.setattr(collection_module, "MAX_REVIEW_COUNT", 2)
    collection = Collection(DIRECTORY)
    (DIRECTORY / "review").mkdir()
    (DIRECTORY / "review/photo.png").write_bytes(b"not written by the collection")
    collection.add_label(make_crop(9), "9")
    for level in (1, 2, 3, 3, 9):
        collection.queue_for_review(make_crop(level), f"{level}?")
    assert sorted(item.text for item in Collection(DIRECTORY).get_review_items()) == ["2?", "3?"]
    assert len(list(DIRECTORY.glob("review/*"))) == 5
    assert read_texts() == ["9"]
