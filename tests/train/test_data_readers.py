import gzip
import hashlib
import inspect
import json
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import cv2
import numpy as np
import pytest

from helpers.datasets import KAGGLE_HEADER, build_pixel_rows, format_rows, write_idx
from helpers.images import render_photo, save_image
from inkread import InkreadError
from inkread_train.data.loader import has_test_split, load_dataset, load_training_data
from inkread_train.data.readers import archive, mnist

CSV_VARIANTS = {
    "kaggle": lambda rows: format_rows([KAGGLE_HEADER, *rows]),
    "1x1": lambda rows: format_rows(
        [["label", *(f"{y}x{x}" for y in range(1, 29) for x in range(1, 29))], *rows]
    ),
    "no header": format_rows,
    "label last": lambda rows: format_rows([[*row[1:], row[0]] for row in rows]),
    "index": lambda rows: format_rows(
        [["", *KAGGLE_HEADER], *([index, *row] for index, row in enumerate(rows))]
    ),
    "index, no header": lambda rows: format_rows([index, *row] for index, row in enumerate(rows)),
    "numbered header": lambda rows: format_rows([range(785), *rows]),
    "columns reversed": lambda rows: format_rows(row[::-1] for row in [KAGGLE_HEADER, *rows]),
    "spreadsheet": lambda rows: (
        "\ufeff"
        + format_rows(
            [
                ["My digits", *[""] * 784],
                [],
                [name.upper() for name in KAGGLE_HEADER],
                *rows[:3],
                [""] * 785,
                *rows[3:],
                [],
            ],
            ";",
        ).replace("\n", "\r\n")
    ),
    "tabs": lambda rows: format_rows([KAGGLE_HEADER, *rows], "\t"),
    "fractions": lambda rows: format_rows(
        [KAGGLE_HEADER, *([row[0], *(round(value / 255, 4) for value in row[1:])] for row in rows)]
    ),
    "dark on light": lambda rows: format_rows(
        [KAGGLE_HEADER, *([row[0], *(255 - value for value in row[1:])] for row in rows)]
    ),
}


def assert_equal_datasets(actual, expected):
    np.testing.assert_array_equal(actual.images, expected.images)
    np.testing.assert_array_equal(actual.labels, expected.labels)


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variants_load_identically(small_dataset, variant):
    Path("a.csv").write_bytes(CSV_VARIANTS[variant](build_pixel_rows(small_dataset)).encode())
    assert_equal_datasets(load_dataset("a.csv"), small_dataset)


def test_kaggle_zip_has_labeled_and_unlabeled_splits(small_dataset):
    rows = [KAGGLE_HEADER, *build_pixel_rows(small_dataset)]
    with zipfile.ZipFile("digits.zip", "w") as zip_file:
        zip_file.writestr("train.csv", format_rows(rows))
        zip_file.writestr("._train.csv", b"\0\5\26\7")
        zip_file.writestr("test.csv", format_rows(row[1:] for row in rows[:6]))
        zip_file.writestr("sample_submission.csv", "ImageId,Label\n")
    assert_equal_datasets(load_dataset("digits.zip"), small_dataset)
    assert load_dataset("digits.zip", test=True).labels.tolist() == [""] * 5


@pytest.mark.parametrize("name", ["a.zip", "a.npz"])
@pytest.mark.parametrize(
    ("field_offset", "value", "message"), [(8, 1, "password"), (10, 9, "Deflate64")]
)
def test_unsupported_zip_features_are_named(name, field_offset, value, message):
    with zipfile.ZipFile(name, "w") as zip_file:
        zip_file.writestr("train.csv", "0")
    content = bytearray(Path(name).read_bytes())
    content[content.index(b"PK\1\2") + field_offset] = value  # flags, or compression method
    Path(name).write_bytes(content)
    with pytest.raises(InkreadError, match=message):
        load_dataset(name)


def test_gzipped_csv_is_limited_by_uncompressed_size(small_dataset, monkeypatch):
    content = format_rows(build_pixel_rows(small_dataset)).encode()
    Path("a.csv.gz").write_bytes(gzip.compress(content))
    monkeypatch.setattr(archive, "MAX_UNCOMPRESSED_BYTES", len(content))
    assert_equal_datasets(load_dataset("a.csv.gz"), small_dataset)
    monkeypatch.setattr(archive, "MAX_UNCOMPRESSED_BYTES", len(content) - 1)
    with pytest.raises(InkreadError, match="uncompressed size limit"):
        load_dataset("a.csv.gz")


def test_csv_line_length_is_limited(small_dataset):
    content = format_rows(build_pixel_rows(small_dataset)).encode() + b"0" * 2**25
    Path("a.csv.gz").write_bytes(gzip.compress(content, compresslevel=1))
    with pytest.raises(InkreadError, match="line above 16 MB"):
        load_dataset("a.csv.gz")


@pytest.mark.parametrize(
    ("column", "cell"), [(7, "x"), (7, ""), (7, 256), (7, -1), (0, 12), (0, 2.5)]
)
def test_invalid_cell_is_reported_with_row_and_column(small_dataset, column, cell):
    rows = build_pixel_rows(small_dataset)
    rows[4][column] = cell
    Path("a.csv").write_text(format_rows([KAGGLE_HEADER, [], *rows]))
    expected = rf"a\.csv, row 7, column {column + 1} \({KAGGLE_HEADER[column]}\)"
    with pytest.raises(InkreadError, match=expected):
        load_dataset("a.csv")


@pytest.mark.parametrize("row_index", [0, 4])
@pytest.mark.parametrize("cell_count", [700, 786, 790])
def test_row_of_wrong_length_is_rejected(small_dataset, row_index, cell_count):
    rows = build_pixel_rows(small_dataset)
    rows[row_index] = (rows[row_index] + [0] * 9)[:cell_count]
    Path("a.csv").write_text(format_rows([KAGGLE_HEADER, *rows]))
    with pytest.raises(InkreadError, match=r"a\.csv"):
        load_dataset("a.csv")


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_directory_with_macos_metadata(small_dataset, suffix):
    test_set = small_dataset.select_samples(np.arange(4))
    for prefix, dataset in (("train", small_dataset), ("t10k", test_set)):
        arrays = {"images-idx3": dataset.images, "labels-idx1": dataset.classes.astype(np.uint8)}
        for name, array in arrays.items():
            write_idx(Path(f"{prefix}-{name}-ubyte{suffix}"), array)
            Path(f"._{prefix}-{name}-ubyte{suffix}").write_bytes(b"\0\5\26\7")
    assert has_test_split(".")
    assert_equal_datasets(load_dataset("."), small_dataset)
    assert_equal_datasets(load_dataset(".", test=True), test_set)
    path = Path(f"train-images-idx3-ubyte{suffix}")
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InkreadError, match="truncated"):
        load_dataset(".")


def test_npz_layouts_load_identically(small_dataset):
    images, classes = small_dataset.images, small_dataset.classes
    np.savez("a.npz", images=images, labels=classes)
    np.savez("b.npz", x_train=images.reshape(-1, 784) / 255, y_train=np.eye(10)[classes])
    assert_equal_datasets(load_dataset("a.npz"), small_dataset)
    assert_equal_datasets(load_dataset("b.npz"), small_dataset)


def test_invalid_npz_files_are_named(small_dataset):
    np.savez("pickled.npz", images=np.array([{}], object), labels=[1])
    np.savez("uneven.npz", images=small_dataset.images, labels=small_dataset.classes[:3])
    np.savez("unnamed.npz", small_dataset.images)
    Path("empty.npz").touch()
    for name in ("pickled.npz", "uneven.npz", "unnamed.npz", "empty.npz", "missing.npz"):
        with pytest.raises(InkreadError, match=name):
            load_dataset(name)


def test_transposed_dataset_is_corrected_and_reported(small_dataset, capfd):
    np.savez("emnist.npz", images=small_dataset.images.swapaxes(1, 2), labels=small_dataset.labels)
    assert_equal_datasets(load_dataset("emnist.npz"), small_dataset)
    assert_equal_datasets(load_training_data(["emnist.npz"], "glyph").glyphs, small_dataset)
    assert capfd.readouterr().err.count("emnist.npz is stored transposed") == 2


def test_mislabeled_dataset_is_not_transposed(small_dataset):
    np.savez("a.npz", images=small_dataset.images, labels=np.roll(small_dataset.labels, 1))
    np.testing.assert_array_equal(load_dataset("a.npz").images, small_dataset.images)


def test_stroke_file_has_characters_and_words():
    strokes = [[[0, 0], [60, 0], [20, 100]]]
    records = [{"label": label, "writer": 3, "strokes": strokes} for label in ("7", "12:30")]
    Path("pen.json.gz").write_bytes(gzip.compress(json.dumps(records).encode()))
    glyphs, (word,) = load_training_data(["pen.json.gz"], "strip")
    assert (glyphs.labels.tolist(), glyphs.writers.tolist()) == (["7"], ["pen.json:3"])
    assert (word.text, word.writer, word.strokes[0].tolist()) == ("12:30", "pen.json:3", strokes[0])


def test_class_directory_normalizes_size_and_polarity(small_dataset):
    pairs = zip(small_dataset.labels, small_dataset.images, strict=True)
    for index, (label, image) in enumerate(pairs):
        save_image(Path(f"set/{label}/{index}.png"), ~cv2.resize(image, (90, 90)))
    expected = small_dataset.select_samples(np.argsort(small_dataset.labels, kind="stable"))
    actual = load_dataset("set")
    np.testing.assert_array_equal(actual.labels, expected.labels)
    assert np.corrcoef(actual.images.ravel(), expected.images.ravel())[0, 1] > 0.85


@pytest.mark.parametrize("side", [120, 480])
def test_class_directory_accepts_shaded_photos(run_cli, side):
    photo = render_photo("4", height=side / 3, size=(side, side))
    shaded = np.uint8(photo * np.linspace(0.4, 1, side))
    save_image(Path("set/4/photo.jpg"), shaded)
    save_image(Path("set/4/chalk.jpg"), ~shaded)
    (score,) = run_cli("evaluate", "glyph", "--data", "set", "--json").objects
    assert (score["count"], score["accuracy"]) == (2, 1)


def test_mnist_download_is_verified_and_cached(mnist_file, monkeypatch):
    handler = partial(SimpleHTTPRequestHandler, directory=mnist_file.parent)
    server = HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr("pooch.os_cache", Path)
    monkeypatch.setattr(mnist, "URL", f"http://127.0.0.1:{server.server_port}/mnist.npz")
    with pytest.raises(InkreadError, match=r"cannot download.*SHA256"):
        load_dataset("mnist")
    monkeypatch.setattr(mnist, "SHA256", hashlib.sha256(mnist_file.read_bytes()).hexdigest())
    assert len(load_dataset("mnist")) == 4000
    server.shutdown()
    assert len(load_dataset("mnist", test=True)) == 1000
    server.server_close()
    Path("inkread/mnist.npz").unlink()
    with pytest.raises(InkreadError, match=r"cannot download.*--data"):
        load_dataset("mnist")


def test_mnist_url_and_checksum_match_keras():
    from inkread_train.backend import keras

    source = inspect.getsource(keras.datasets.mnist.load_data)
    assert mnist.SHA256 in source
    assert mnist.URL.removesuffix("mnist.npz") in source
