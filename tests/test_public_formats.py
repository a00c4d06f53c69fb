"""Files stored by commit 5a11962 still open, and its JSON keys and CSV columns still exist."""

import csv
import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures" / "format_v1"
IMAGE = "watch/frames/sheet.jpg"
IMAGE_TEXT = "12.5 -7\n3046 98"
REGION = "count=350,240,200,150,digits=2,max=50"
TUNE_ARGUMENTS = ["--data", "mnist-5k", "--epochs", 1, "--max-macs", 60000, "--out", "tune"]

NUMBER_COLUMNS = "line text x y width height confidence"
SCORE_KEYS = "exact silently_wrong clean as_written wrong_value"
RECIPE_KEYS = (
    "format name summary kind layers not_a_digit epochs batch_size rate optimizer schedule "
    "weight_decay output_l2 label_smoothing validation test patience augment copies synthetic "
    "reuse seed then"
)

requires_train_extra = pytest.mark.skipif(
    find_spec("tensorflow") is None, reason="needs the train extra"
)


@pytest.fixture(autouse=True)
def copy_fixtures(tmp_path, monkeypatch):
    shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "v1")
    monkeypatch.chdir(tmp_path / "v1")


@pytest.fixture
def run_successfully(run_cli):
    def run(*arguments):
        result = run_cli(*arguments)
        assert result.status == 0, result.err
        return result

    return run


def load_json(path):
    return json.loads(Path(path).read_text())


def load_csv(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def assert_keys(record, expected_keys):
    """New keys are allowed."""
    assert set(expected_keys.split()) - set(record) == set()


def assert_columns(header, expected_columns):
    """New columns are allowed, if the released ones keep their order."""
    expected = expected_columns.split()
    assert [column for column in header if column in expected] == expected


def assert_reading_keys(record):
    assert_keys(record, "text numbers")
    number = record["numbers"][0]
    assert_keys(number, "text box confidence line digits")
    assert_keys(number["digits"][0], "text box confidence")
    assert [type(value) for value in number["box"]] == [int] * 4


@pytest.mark.parametrize(
    "options",
    [
        ["--model", "runs/finished/model.tflite"],
        ["--model", "models/strip.tflite"],
        ["--ink-model", "models/ink.tflite"],
        ["--model", "models/strip.tflite", "--ink-model", "models/ink.tflite"],
    ],
    ids=["glyph", "strip", "ink", "strip-and-ink"],
)
def test_stored_models_read_an_image(run_successfully, options):
    assert run_successfully("read", IMAGE, *options).out == IMAGE_TEXT + "\n"


def test_stored_settings_apply_and_the_stored_log_is_extended(run_successfully):
    stored_header, *stored_rows = load_csv("watch/readings.csv")
    events = run_successfully("watch", "--settings", "watch/inkread.toml").objects
    assert [(event["region"], event["text"], event["doubtful"]) for event in events[:2]] == [
        ("top", "12.5 -7", False),
        ("count", "98", True),
    ]
    assert len(list(Path("watch/doubtful").glob("*.jpg"))) == 1
    header, *rows = load_csv("watch/readings.csv")
    assert {len(row) for row in rows} == {len(header)}
    indices = [header.index(column) for column in stored_header]
    rows = [[row[index] for index in indices] for row in rows]
    assert rows[:3] == stored_rows
    assert [row[2:5] for row in rows[3:6]] == [row[2:5] for row in stored_rows]


def test_stored_run_identifies_its_model_and_held_out_digits(run_successfully):
    (summary,) = run_successfully("evaluate", "runs/finished/model.tflite", "--json").objects
    assert (summary["count"], summary["overlap"]) == (200, 0)
    assert summary["accuracy"] == pytest.approx(0.985, abs=0.011)
    assert_keys(
        summary,
        "model data accuracy count interval per_class size seconds_per_digit agreement overlap "
        "accuracy_without_overlap",
    )


@requires_train_extra
def test_stored_run_converts(run_successfully):
    Path("runs/finished/model.tflite").unlink()
    # One of the 200 held-out digits is 0.5 points.
    (result,) = run_successfully("convert", "runs/finished", "--max-drop", 2, "--json").objects
    assert (result["passed"], result["count"], result["float_accuracy"]) == (True, 200, 0.98)
    assert result["convention"] == "0..1, light-on-dark"
    assert_keys(
        result,
        "passed conclusive count float_accuracy accuracy agreement change margin lost gained "
        "worst_class source out precision max_drop kind convention data sizes seconds operators "
        "faults lossiest_layer clipped_at",
    )
    for flip in result["lost"] + result["gained"]:
        assert_keys(flip, "index label float now")
    content = Path(result["out"]).read_bytes()
    start = content.index(b'{"classes"')
    metadata, _ = json.JSONDecoder().raw_decode(content[start:].decode("latin-1"))
    assert_keys(metadata, "format kind classes convention output temperature run_id measured")
    assert_keys(metadata["convention"], "scaling polarity")
    assert_keys(metadata["measured"], "precision count accuracy float_accuracy")
    assert metadata["run_id"] == load_json("runs/finished/run.json")["id"]


@requires_train_extra
def test_stored_run_is_a_parent_for_fine_tuning(run_successfully):
    run_successfully(
        "train", "--from", "runs/finished", "--data", "mnist-5k", "--epochs", 1, "--out", "child"
    )
    # From random weights, the first epoch's loss is 1.01.
    assert load_json("child/history.json")[0]["loss"] < 0.6


@requires_train_extra
@pytest.mark.parametrize(("kind", "epoch_count"), [("glyph", 4), ("strip", 2), ("ink", 2)])
def test_stored_unfinished_run_resumes(run_successfully, kind, epoch_count):
    directory = Path(f"runs/unfinished-{kind}")
    (first_epoch,) = load_json(directory / "history.json")
    run_successfully("train", "--resume", directory)
    history = load_json(directory / "history.json")
    assert len(history) == epoch_count and history[0] == first_epoch
    assert (directory / "model.keras").exists() and not (directory / "checkpoint.npz").exists()
    if kind == "glyph":
        expected = load_json("runs/finished/history.json")[1]["loss"]
        assert history[1]["loss"] == pytest.approx(expected, abs=0.05)
    else:
        # After four steps these networks read nothing, so only their interface is tested.
        run_successfully("convert", directory, "--float32")
        option = "--model" if kind == "strip" else "--ink-model"
        run_successfully("read", IMAGE, option, directory / "model-float32.tflite")


@requires_train_extra
def test_stored_recipe_trains_a_run_with_the_released_files_and_keys(run_successfully):
    run_successfully(
        "train", "--recipe", "recipes/tiny-glyph.toml", "--data", "mnist-5k", "--out", "new"
    )
    manifest, stored_manifest = load_json("new/run.json"), load_json("runs/finished/run.json")
    assert_keys(manifest, " ".join(stored_manifest))
    assert_keys(manifest["recipe"], RECIPE_KEYS)
    for key in ("name", "epochs", "batch_size", "rate", "schedule", "patience", "seed", "then"):
        assert manifest["recipe"][key] == stored_manifest["recipe"][key]
    assert_keys(manifest["recipe"]["augment"], "rotation zoom shift shear elastic pen")
    last_epoch = load_json("new/history.json")[-1]
    assert_keys(last_epoch, "loss validation_loss validation_accuracy rate seconds")
    assert last_epoch["validation_accuracy"] > 0.9
    for name in ("split.npz", "samples.npz"):
        with np.load(f"new/{name}") as arrays, np.load(f"runs/finished/{name}") as stored_arrays:
            assert_keys(arrays, " ".join(stored_arrays))
    assert Path("new/model.keras").exists() and Path("new/report.html").exists()


@requires_train_extra
def test_stored_search_resumes(run_successfully):
    stored_trial = load_json("tune/trials/trial_0/trial.json")
    run_successfully("tune", *TUNE_ARGUMENTS, "--trials", 2)
    assert load_json("tune/trials/trial_0/trial.json") == stored_trial
    assert len(list(Path("tune/trials").glob("trial_*"))) == 2
    assert_keys(load_json("tune/search.json"), "format data max_kb max_macs epochs seed")


@requires_train_extra
def test_stored_search_result_trains(run_successfully):
    run_successfully("train", "--recipe", "tune/best.toml", "--data", "mnist-5k", "--epochs", 1)
    assert load_json("runs/tuned-1/run.json")["recipe"]["summary"] == "found by inkread tune"


def test_read_output(run_successfully):
    (record,) = run_successfully("read", IMAGE, "--json", "--csv", "numbers.csv").objects
    assert (record["source"], record["text"]) == (IMAGE, IMAGE_TEXT)
    assert_reading_keys(record)
    assert_columns(load_csv("numbers.csv")[0], f"file {NUMBER_COLUMNS}")


def test_read_output_with_regions(run_successfully):
    (record,) = run_successfully("read", IMAGE, "--roi", REGION, "--json", "--csv", "a.csv").objects
    assert_keys(record, "source regions")
    assert_reading_keys(record)
    assert_keys(record["regions"]["count"], "region doubtful doubt")
    assert_reading_keys(record["regions"]["count"])
    assert_columns(load_csv("a.csv")[0], f"file {NUMBER_COLUMNS} region doubt")


def test_watch_output(run_successfully):
    options = ["--agree", 1, "--roi", REGION, "--json", "--csv", "log.csv"]
    event = run_successfully("watch", "--source", "watch/frames", *options).objects[0]
    assert_keys(event, "time source frame region doubtful doubt")
    assert_reading_keys(event)
    assert_columns(load_csv("log.csv")[0], f"time source region {NUMBER_COLUMNS} doubt")


def test_bench_output(run_successfully):
    (record,) = run_successfully("bench", "--frames", 2, "--json").objects
    assert_keys(
        record,
        "inkread board python runtime opencv threads model picture size frames milliseconds fps "
        "memory_mb",
    )
    for stage in ("decode", "threshold", "segment", "classify", "new frame", "still frame"):
        assert_keys(record["milliseconds"][stage], "median p95")


def test_evaluate_output_on_images(run_successfully):
    labels = "file,text,ordered,written,tags\nsheet.jpg,1,true,1,desk\n"
    Path("watch/frames/labels.csv").write_text(labels)
    (summary,) = run_successfully("evaluate", "strip", "--data", "watch/frames", "--json").objects
    assert_keys(summary, f"model data accuracy count interval pictures tags failures {SCORE_KEYS}")
    assert_keys(summary["tags"]["desk"], SCORE_KEYS)
    assert_keys(summary["failures"][0], "file label text")
    assert (summary["exact"], summary["silently_wrong"]) == ([0, 1], [1, 1])


@requires_train_extra
def test_predict_output(run_successfully):
    with np.load("runs/finished/samples.npz") as samples:
        images, labels = samples["check_images"], samples["check_labels"]
    np.savez("digits.npz", images=images, labels=labels)
    run_successfully("predict", "digits.npz", "--model", "runs/finished")
    header, *rows = load_csv("submission.csv")
    assert header == ["ImageId", "Label"]
    assert [int(row[0]) for row in rows] == list(range(1, 201))
    assert np.mean([int(row[1]) for row in rows] == labels) == pytest.approx(0.98, abs=0.011)


def test_keys_added_after_format_1(run_successfully):
    assert run_successfully("read", IMAGE, "--json").objects[0]["page"] == 1
    event = run_successfully("watch", "--source", "watch/frames", "--agree", 1, "--json").objects[0]
    assert event["state"] == "current"
    Path("watch/frames/labels.csv").write_text("file,text\nsheet.jpg,1\n")
    (summary,) = run_successfully("evaluate", "strip", "--data", "watch/frames", "--json").objects
    assert_keys(summary, "failed digit_error_rate digit_errors")
    assert_keys(summary["digit_errors"], "substitutions deletions insertions digits")
