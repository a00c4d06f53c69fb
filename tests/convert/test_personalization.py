import json
import re
from pathlib import Path

import numpy as np
import pytest

from helpers.datasets import write_labeled_images
from helpers.images import render_photo, save_image
from inkread import Reader
from inkread.assets import SAMPLE_PATH, SAMPLE_TEXT
from inkread_convert.evaluation.image_metrics import score_text
from inkread_convert.personalization import fine_tuning
from inkread_convert.personalization.comparison import compare_scores
from inkread_convert.personalization.labeled_dataset import load_usable_rows, split_rows
from inkread_train.data.readers.labeled_images import read_lines
from inkread_train.data.readers.labels_csv import LabeledImage
from inkread_train.runs.directory import RunDirectory
from inkread_train.training.job import load_job

SHEET_TEXT = "0 1 2 3 4\n5 6 7 8 9\n4 3 2 1 0"


def render_field(text, seed):
    """Return `text` by a writer whose 7 has the shape of an N, which no bundled model reads."""
    return render_photo(text.replace("7", "N"), height=36, size=(150, 64), seed=seed)


def write_fields(count):
    rng = np.random.default_rng(0)
    texts = [
        "".join(rng.permutation([*rng.choice(list("02345689"), 2), "7"])) for _ in range(count)
    ]
    samples = [(render_field(text, seed), text) for seed, text in enumerate(texts)]
    return write_labeled_images(Path("set"), samples)


def test_labeled_images_teach_a_new_digit_shape(run_cli, monkeypatch):
    schedule = {**fine_tuning.LINE_SCHEDULE, "synthetic": 300, "batch_size": 24}
    monkeypatch.setattr(fine_tuning, "LINE_SCHEDULE", schedule)
    directory = write_fields(40)
    with (directory / "labels.csv").open("a") as file:
        file.write("missing.png,12\n")
    assert Reader().read(render_field("274", seed=99)).text != "274"

    result = run_cli("teach", "--data", directory)
    assert result.status == 0, result
    assert "line 42: the image 'missing.png' does not exist" in result.err
    assert "6 held-out images" in result.out
    before, after = map(int, re.search(r"correct +(\d+) \S+ +(\d+)", result.out).groups())
    assert before <= 2 and after >= 5
    assert "--model runs/taught-1/model.tflite" in result.out
    reader = Reader("runs/taught-1/model.tflite")
    assert reader.read(render_field("274", seed=99)).text == "274"
    assert reader.read(SAMPLE_PATH).text == SAMPLE_TEXT

    # A resumed run has the same lines, and they exclude the held-out rows.
    training_rows, _ = split_rows(load_usable_rows([directory / "labels.csv"]), seed=0)
    stored_lines = load_job(RunDirectory(Path("runs/taught-1"))).user_samples
    assert stored_lines == read_lines(training_rows, Reader())


def test_unusable_rows_are_named_and_skipped(capfd):
    directory = write_fields(23)
    (directory / "0.png").write_bytes(b"not an image")
    with (directory / "labels.csv").open("a") as file:
        file.write("1.png,-1.5\n2.png,1?\n")
    rows = load_usable_rows([directory / "labels.csv"])
    assert len(rows) == 22
    assert [row.written for row in rows if row.name == "1.png"] == ["-1.5"]
    skipped = re.findall(r"Skipped set/(\S+) \(line (\d+)", capfd.readouterr().err)
    assert skipped == [("0.png", "2"), ("1.png", "3"), ("2.png", "26")]


def test_insufficient_data_is_refused(run_cli):
    run_cli("teach").assert_failed("--data DIR", status=2)
    run_cli("teach", "--data", "mnist-5k").assert_failed("no labels.csv", status=2)
    run_cli("teach", "--data", write_fields(19)).assert_failed("19 usable images", "at least 20")
    assert not Path("runs").exists()


@pytest.mark.parametrize("writer_count", [1, 20])
def test_split_is_seeded_and_disjoint(writer_count):
    rows = [
        LabeledImage(Path(str(index)), "1", writer=str(index % writer_count))
        for index in range(200)
    ]
    training_rows, held_out_rows = split_rows(rows, seed=0)
    assert sorted(training_rows + held_out_rows) == sorted(rows)
    assert len(held_out_rows) == 30
    assert held_out_rows == split_rows(rows, seed=0)[1] != split_rows(rows, seed=1)[1]
    shared_writers = {row.writer for row in training_rows} & {row.writer for row in held_out_rows}
    assert len(shared_writers) == (writer_count == 1)


@pytest.mark.parametrize(
    ("correct_count", "is_better", "phrase"),
    [(9, False, "no better"), (10, False, "no better"), (11, True, "chance"), (20, True, "+50.0")],
)
def test_only_a_better_model_is_recommended(correct_count, is_better, phrase):
    def score_readings(count):
        label = LabeledImage(Path("a.png"), "12")
        return [score_text(label, "12" if index < count else "13") for index in range(20)]

    comparison = compare_scores(score_readings(10), score_readings(correct_count))
    assert comparison.is_better == is_better
    assert phrase in comparison.text


def test_sheet_that_does_not_match_its_text_trains_nothing(run_cli):
    save_image(Path("sheet.png"), render_photo(SHEET_TEXT, height=50))
    run_cli("teach", "sheet.png", "--text", "0123").assert_failed("15 digits", "has 4")
    assert Path("teach-found.png").exists() and not Path("runs").exists()
    content = Path("sheet.png").replace("teach-found.png").read_bytes()
    run_cli("teach", "teach-found.png", "--text", "0123").assert_failed("15 digits")
    assert Path("teach-found.png").read_bytes() == content


def test_sheet_fine_tunes_a_glyph_model(run_cli):
    save_image(Path("sheet.png"), render_photo(SHEET_TEXT, height=50))
    result = run_cli("teach", "sheet.png", "--text", SHEET_TEXT, "--model", "glyph", "--out", "run")
    assert result.status == 0 and "15/15" in result.out
    assert json.loads(Path("run/run.json").read_text())["parent"] == "glyph"
    assert Reader("run/model.tflite").read(SAMPLE_PATH).text == SAMPLE_TEXT
