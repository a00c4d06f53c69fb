import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from helpers.cli import CliResult
from helpers.images import render_photo
from inkread import Reader
from inkread.assets import SAMPLE_PATH, SAMPLE_TEXT
from inkread.recognition.ctc_decoder import decode_time_steps
from inkread_convert.conversion.datasets import load_conversion_datasets
from inkread_convert.conversion.float_model import FloatModel
from inkread_convert.conversion.pipeline import convert_model
from inkread_train.runs.directory import RunDirectory


def test_demo(run_cli):
    result = run_cli("demo")
    assert result.status == 0 and "PASS" in result.out and SAMPLE_TEXT in result.out
    names = {path.name for path in Path("inkread-demo/run-1").iterdir()}
    assert {"model.tflite", "model.keras", "reading.png"} <= names


# The layer types of prelu-cnn at a width that trains in seconds.
NARROW_PRELU_RECIPE = """
base = "prelu-cnn"
layers = [
  { type = "conv", size = 8, padding = "valid", activation = "prelu", norm = "after" },
  { type = "conv", size = 8, kernel = 5, stride = 2, activation = "none" },
  { type = "pool", kernel = 2, stride = 1, activation = "prelu", norm = "after" },
]
"""


@pytest.mark.parametrize(
    ("recipe", "count"),
    [
        ("mlp", 1000),
        ("tuned-mlp", 400),
        ("compact-cnn", 1000),
        ("dropout-cnn", 1000),
        ("prelu.toml", 1000),
    ],
)
def test_reference_recipe_trains_converts_and_reads(run_cli, digits, recipe, count):
    Path("prelu.toml").write_text(NARROW_PRELU_RECIPE)
    np.savez("train.npz", images=digits.images[:count], labels=digits.classes[:count])
    np.savez("test.npz", images=digits.images[2000:], labels=digits.classes[2000:])
    options = ["--recipe", recipe, "--data", "train.npz", "--epochs", 3, "--batch-size", 32]
    assert run_cli("train", *options).status == 0
    (result,) = run_cli("convert", "--int8", "--data", "test.npz", "--json").objects
    assert result["passed"] and result["count"] == 3000 and result["accuracy"] > 0.7
    photo = render_photo("30", stroke_width=7)
    assert Reader(result["out"], min_confidence=0).read(photo).text == "30"


def fine_tune_bundled_model(run_cli, kind, mnist_file, synthetic_count):
    options = ["--data", mnist_file, "--rate", 1e-5, "--epochs", 1, "--synthetic", synthetic_count]
    assert run_cli("train", "--from", kind, *options, "--out", "run").status == 0
    return RunDirectory(Path("run"))


def test_fine_tuned_strip_model_converts_and_reads(run_cli, mnist_file):
    run = fine_tune_bundled_model(run_cli, "strip", mnist_file, 64)
    model, datasets = FloatModel.load(run.keras_model_path, run), load_conversion_datasets(run)
    # Among 128 strips, one ambiguous one can exceed the default max_drop, so use the clear ones.
    lines = (
        decode_time_steps(o[0], model.metadata) for o in model.predict_batch(datasets.test.images)
    )
    test = datasets.test.select(np.array([line.compute_min_certainty() > 0.9 for line in lines]))
    result = convert_model(model, replace(datasets, test=test), run.tflite_model_path)
    assert result.passed and test.size > 20 and result.comparison.accuracy > 0.7
    assert run_cli("read", SAMPLE_PATH, "--model", "run/model.tflite").out == SAMPLE_TEXT + "\n"


def test_fine_tuned_ink_model_converts_and_detects(run_cli, mnist_file):
    fine_tune_bundled_model(run_cli, "ink", mnist_file, 16)
    (result,) = run_cli("convert", "run", "--json").objects
    assert result["passed"] and result["accuracy"] > 0.5
    assert result["synthetic_photos"]["exact"] > 25
    assert run_cli("read", SAMPLE_PATH, "--ink-model", "run/model.tflite").out == SAMPLE_TEXT + "\n"


def test_wheel_works_outside_the_checkout_without_the_train_extra(tmp_path, edge_run, mnist_file):
    from hatchling.builders.wheel import WheelBuilder

    builder = WheelBuilder(str(Path(__file__).parents[1]))
    (wheel_path,) = builder.build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel_path) as wheel:
        wheel.extractall("site")
    for pattern in ("streaming/preview/static/*.js", "streaming/preview/templates/*.html"):
        assert list(Path("site/inkread").glob(pattern))
    assert Path("site/inkread_train/weights/strip.keras").exists()
    blocked_modules = ["tensorflow", "keras", "pandas", "matplotlib", "pydantic"]
    script = (
        f"import sys; sys.path.insert(0, 'site'); sys.modules |= dict.fromkeys({blocked_modules});"
        "import inkread.cli; assert 'site/' in inkread.__file__; sys.exit(inkread.cli.main())"
    )

    def run_installed(*arguments):
        command = [sys.executable, "-c", script, *arguments]
        process = subprocess.run(command, capture_output=True, text=True, timeout=240)
        return CliResult(process.returncode, process.stdout, process.stderr)

    assert run_installed("read", SAMPLE_PATH).out == SAMPLE_TEXT + "\n"
    shutil.copytree(edge_run, "runs/edge")
    result = run_installed("evaluate", "--json")
    assert result.objects[0]["accuracy"] > 0.9 and result.objects[0]["overlap"] == 0
    for arguments in (["train", "--data", mnist_file], ["demo"], ["tune"], ["convert", edge_run]):
        run_installed(*arguments).assert_failed("inkread[train]")
