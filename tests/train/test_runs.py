import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from inkread import InkreadError
from inkread_train.runs.directory import RunDirectory
from inkread_train.runs.discovery import find_run_by_id

STORED_RUN = Path(__file__).parents[1] / "fixtures" / "format_v1" / "runs" / "finished"


@pytest.fixture
def run():
    return RunDirectory(shutil.copytree(STORED_RUN, Path("run")))


@pytest.mark.parametrize("key", ["format", "id", "recipe", "data", "parent", "classes"])
def test_missing_manifest_key_is_named(run_cli, run, key):
    table = json.loads(run.manifest_path.read_text())
    del table[key]
    run.manifest_path.write_text(json.dumps(table))
    run_cli("train", "--from", "run").assert_failed("run.json", f"'{key}'")
    run_cli("convert", "run").assert_failed("run.json", f"'{key}'")


def test_damaged_samples_are_reported(run_cli, run):
    path = run.path / "samples.npz"
    content = bytearray(path.read_bytes())
    content[200:260] = bytes(range(60))
    path.write_bytes(content)
    run_cli("convert", "run").assert_failed("samples.npz", "damaged")


def test_samples_of_unequal_length_are_reported(run):
    images, labels = run.load_samples("check")
    np.savez(run.path / "samples.npz", check_images=images, check_labels=labels[1:])
    with pytest.raises(InkreadError, match=r"samples\.npz"):
        run.load_samples("check")


def test_search_by_id_ignores_unrelated_manifests(run):
    Path("run.json").write_text("[]")
    assert find_run_by_id(Path("copy.tflite"), run.read_manifest().id) == run
    assert find_run_by_id(Path("copy.tflite"), "0" * 16) is None
