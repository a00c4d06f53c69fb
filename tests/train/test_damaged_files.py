"""Seeded truncations and byte flips. INKREAD_FUZZ_COUNT sets the number for each kind of file."""

import gzip
import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from helpers.datasets import (
    KAGGLE_HEADER,
    build_pixel_rows,
    damage_content,
    format_rows,
    write_idx,
    write_labeled_images,
)
from helpers.images import render_photo
from inkread import InkreadError
from inkread_train.data.loader import load_training_data
from inkread_train.recipes.loader import BUILT_IN_DIRECTORY, load_recipe
from inkread_train.runs.directory import RunDirectory
from inkread_train.training.job import load_job

SEED_COUNT = int(os.environ.get("INKREAD_FUZZ_COUNT", 24))
STORED_RUNS = Path(__file__).parents[1] / "fixtures" / "format_v1" / "runs"


def assert_damage_is_handled(path, load):
    """`load` must succeed on the intact file, and raise only one-line InkreadErrors otherwise."""
    load()
    content, messages = path.read_bytes(), []
    for seed in range(SEED_COUNT):
        path.write_bytes(damage_content(content, seed))
        try:
            load()
        except InkreadError as error:
            messages.append(str(error))
    assert messages
    assert not [message for message in messages if "\n" in message]


@pytest.fixture
def data_files(digits):
    dataset = digits.select_samples(np.arange(8))
    np.savez("plain.npz", images=dataset.images, labels=dataset.classes)
    np.savez_compressed("compressed.npz", images=dataset.images, labels=dataset.labels)
    text = format_rows([KAGGLE_HEADER, *build_pixel_rows(dataset)]).encode()
    Path("pixels.csv").write_bytes(text)
    Path("pixels.csv.gz").write_bytes(gzip.compress(text, mtime=0))
    with zipfile.ZipFile("pixels.zip", "w", zipfile.ZIP_DEFLATED) as zip_file:
        zip_file.writestr("train.csv", text)
    for prefix, suffix in (("a", ""), ("b", ".gz")):
        write_idx(Path(f"{prefix}-images-idx3-ubyte{suffix}"), dataset.images)
        write_idx(Path(f"{prefix}-labels-idx1-ubyte{suffix}"), dataset.classes.astype(np.uint8))
    records = [{"label": label, "strokes": [[[0, 0], [9, 30]]]} for label in ("1", "11")]
    Path("pen.json.gz").write_bytes(gzip.compress(json.dumps(records).encode(), mtime=0))
    write_labeled_images(Path("set"), [(render_photo("7", height=20, size=(32, 32)), "7")] * 3)
    shutil.make_archive("set", "zip", "set")


@pytest.mark.usefixtures("data_files")
@pytest.mark.parametrize(
    "name",
    [
        *("plain.npz", "compressed.npz", "pixels.csv", "pixels.csv.gz", "pixels.zip"),
        *("a-images-idx3-ubyte", "b-images-idx3-ubyte.gz", "pen.json.gz"),
        *("set/labels.csv", "set.zip"),
    ],
)
def test_damaged_data_file(name):
    assert_damage_is_handled(Path(name), lambda: load_training_data([name], "glyph"))


@pytest.mark.parametrize("name", ["edge.toml", "tuned-mlp.toml"])
def test_damaged_recipe(name):
    shutil.copy(BUILT_IN_DIRECTORY / name, name)
    assert_damage_is_handled(Path(name), lambda: load_recipe(name).get_stages())


@pytest.mark.parametrize("name", ["run.json", "samples.npz", "split.npz", "checkpoint.npz"])
def test_damaged_run_file(name):
    run = RunDirectory(shutil.copytree(STORED_RUNS / "unfinished-glyph", Path("run")))

    def load_run():
        samples = [run.load_samples(part) for part in ("validation", "check", "representative")]
        arrays = run.load_image_hashes(), run.load_arrays("checkpoint")
        return load_job(run), run.read_metadata(), samples, arrays

    assert_damage_is_handled(run.path / name, load_run)
