import csv
import shutil
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, strategies

from helpers.external_models import build_external_model
from helpers.images import render_photo, render_text_mask, save_image
from helpers.tables import render_table_photo
from inkread.inference.loader import load_recognition_model
from inkread.inference.metadata import InputFormat
from inkread_convert.evaluation.image_metrics import count_digit_errors, score_text
from inkread_train.backend import tf

DIGIT_STRINGS = strategies.text("0123", max_size=8)


@pytest.fixture
def photo_directory():
    """Five images: correct, one substitution, clean, a deletion, and a missing decimal point."""
    for name, text in {"a": "042", "b": "35", "c": "", "d": "27", "e": "58"}.items():
        save_image(Path(f"set/{name}.png"), render_photo(text))
    Path("set/Labels.csv").write_text(
        "My photos\n\nFile;TEXT;tags;written\na.png;042;pen;042\n;;\nb.png;36;pen lined\nc.png;;\n"
        "d.png;274;\ne.png;58;;5.8\n"
    )


def open_report(browser, name):
    page = browser.new_page()
    page.goto(Path(name).absolute().as_uri())
    return page


def test_models_are_compared_in_a_report(run_cli, edge_run, mnist_file, browser):
    shutil.copy(edge_run / "model.tflite", "<b>.tflite")
    options = ["--data", mnist_file, "--json", "--report", "r.html"]
    float_summary, int8_summary = run_cli("evaluate", edge_run, "<b>.tflite", *options).objects
    low, high = float_summary["interval"]
    assert float_summary["count"] == 1000 and 0.9 < low < float_summary["accuracy"] < high
    assert int8_summary["agreement"] > 0.99 and len(int8_summary["per_class"]) == 10
    assert (float_summary["overlap"], int8_summary["overlap"]) == (0, None)
    page = open_report(browser, "r.html")
    titles = set(page.locator("h2").all_inner_texts())
    assert {"Disagreements", "Camera corruptions", "<b>.tflite"} <= titles
    assert "Agreement: the fraction" in page.inner_text("body")


def test_strip_model_classifies_single_digits(run_cli):
    labels = np.arange(50) % 10
    images = [render_text_mask(str(d), 40, (64, 64), 5, seed=i) for i, d in enumerate(labels)]
    np.savez("rendered.npz", images=images, labels=labels)
    (summary,) = run_cli("evaluate", "strip", "--data", "rendered.npz", "--json").objects
    assert summary["accuracy"] > 0.9 and summary["overlap"] is None


def test_default_is_the_latest_run_on_its_test_split(run_cli, edge_run, monkeypatch):
    monkeypatch.chdir(edge_run.parent)
    (summary,) = run_cli("evaluate", "--json").objects
    assert (summary["model"], summary["count"]) == ("edge/model.tflite", 1000)
    assert run_cli("evaluate", "--min-accuracy", 0.8).status == 0
    assert run_cli("evaluate", "--min-accuracy", 0.999).status == 1


def test_training_overlap_is_counted_and_excluded(run_cli, edge_run, digits):
    np.savez("all.npz", images=digits.images, labels=digits.classes)
    model_path = edge_run / "model.tflite"
    (summary,) = run_cli("evaluate", model_path, "--data", "all.npz", "--json").objects
    assert summary["overlap"] == pytest.approx(3840, abs=5)
    assert summary["accuracy_without_overlap"] < summary["accuracy"]
    assert "unknown" in run_cli("evaluate", "glyph", "--data", "all.npz").out


@pytest.mark.parametrize(
    ("input_type", "input_format"),
    [
        (tf.float32, InputFormat("0..255")),
        (tf.float32, InputFormat("0..1")),
        (tf.uint8, InputFormat("0..1", "dark-on-light")),
        (tf.int8, InputFormat("-1..1")),
    ],
)
def test_external_tflite_input_format_is_inferred(
    run_cli, mnist_file, digits, input_type, input_format
):
    converter = tf.lite.TFLiteConverter.from_keras_model(build_external_model(digits, input_format))
    if input_type != tf.float32:
        inputs = input_format.apply(digits.images[:100]).reshape(-1, 1, 784)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([sample] for sample in inputs)
        converter.inference_input_type = converter.inference_output_type = input_type
    Path("external.tflite").write_bytes(converter.convert())
    result = run_cli("evaluate", "external.tflite", "--data", mnist_file, "--json")
    assert result.objects[0]["accuracy"] > 0.85 and str(input_format) in result.err
    # Without --data, the bundled probe digits give the same format.
    assert load_recognition_model("external.tflite").metadata.input_format == input_format


@pytest.mark.parametrize(
    ("label", "text", "expected"),
    [
        ({"text": "12 3"}, "1\n23", "exact"),
        ({"text": "123"}, "132", "silently_wrong failed"),
        ({"text": "123", "ordered": False}, "132", "exact"),
        ({"text": "123"}, "12?3", "failed"),
        ({"text": "123", "tags": ("letters",)}, "123 ?", "exact"),
        ({"text": "123"}, "", "failed"),
        ({"text": ""}, "", "clean"),
        ({"text": ""}, "?", "failed"),
        ({"text": "125", "written": "12.5"}, "12,5", "exact as_written"),
        ({"text": "125", "written": "12.5"}, "125", "exact wrong_value failed"),
        ({"text": "125", "written": "12.5"}, "12?5", "failed"),
        ({"text": "12", "written": "1\n2"}, "1 2", "exact wrong_value failed"),
        ({"text": "134", "written": "1 3 4"}, "1:3/4", "exact as_written"),
        ({"text": "34", "written": "3/4"}, "3/4", "exact as_written"),
        ({"text": "34", "written": "3/4"}, "3 4", "exact wrong_value failed"),
        ({"text": "34", "written": "3/4"}, "3:4", "exact wrong_value failed"),
        ({"text": "134", "written": "1 3/4"}, "1:3/4", "exact wrong_value failed"),
    ],
)
def test_image_metrics(label, text, expected):
    score = score_text(
        SimpleNamespace(**{"ordered": True, "written": "", "tags": ()} | label), text
    )
    names = ("exact", "silently_wrong", "clean", "as_written", "wrong_value", "failed")
    assert " ".join(name for name in names if getattr(score, name)) == expected


@pytest.mark.parametrize(
    ("label", "text", "ordered", "expected"),
    [
        ("12 34", "1.2\n34", True, (0, 0, 0, 4)),
        ("1234", "1734", True, (1, 0, 0, 4)),
        ("1234", "1?34", True, (0, 1, 0, 4)),
        ("1234", "2345", True, (0, 1, 1, 4)),
        ("12", "21", True, (2, 0, 0, 2)),
        ("12", "", True, (0, 2, 0, 2)),
        ("", "11", True, (0, 0, 2, 0)),
        ("1123", "3271", False, (1, 0, 0, 4)),
        ("1123", "72", False, (1, 2, 0, 4)),
    ],
)
def test_digit_errors(label, text, ordered, expected):
    assert count_digit_errors(label, text, ordered) == expected


@given(DIGIT_STRINGS, DIGIT_STRINGS)
def test_digit_errors_account_for_the_length_and_ignoring_order_adds_none(label, text):
    ordered, unordered = (count_digit_errors(label, text, flag) for flag in (True, False))
    for errors in (ordered, unordered):
        assert errors.insertions - errors.deletions == len(text) - len(label)
    assert sum(unordered) <= sum(ordered)
    assert (ordered[:3] == (0, 0, 0)) == (label == text)


def test_directory_and_zip_of_photos_give_the_same_metrics(run_cli, photo_directory):
    (summary,) = run_cli("evaluate", "--data", "set", "--json", "--sheet", "s.png").objects
    assert (summary["accuracy"], summary["count"], summary["clean"]) == (0.5, 4, [1, 1])
    assert summary["tags"]["lined"]["silently_wrong"] == [1, 1]
    expected_errors = {"substitutions": 1, "deletions": 1, "insertions": 0, "digits": 10}
    assert (summary["digit_errors"], summary["digit_error_rate"]) == (expected_errors, 0.2)
    assert [Path(failure["file"]).stem for failure in summary["failures"]] == ["b", "d", "e"]
    assert cv2.imread("s.png").std() > 10
    shutil.make_archive("set", "zip", "set")
    from_directory, from_zip = (run_cli("evaluate", "--data", s).out for s in ("set", "set.zip"))
    assert from_zip.replace("set.zip", "set") == from_directory
    assert "Digit error rate 20.00% of 10: 1 substituted" in from_zip


def test_report_defines_its_measures_and_counts_failures_once(run_cli, photo_directory, browser):
    assert run_cli("evaluate", "--data", "set", "--report", "r.html").status == 0
    page = open_report(browser, "r.html")
    header, totals = (page.locator("tr").nth(n).locator("th, td").all_inner_texts() for n in (0, 1))
    for measure in header[1:]:
        assert f"{measure.capitalize()}: " in page.inner_text("body")
    assert totals[header.index("failed")].startswith("3/5")
    assert page.locator("figure").count() == 3
    assert "Failed: 3 of 5" in page.locator("h2").last.inner_text()


def test_directory_of_tables(run_cli):
    rows = [["20", "35", "48"], ["57", "", "62"], ["73", "84", "96"]]
    save_image(Path("set/a.png"), render_table_photo(rows))
    rows[0][0] = "99"
    Path("set/a.csv").write_text("\n".join(map(",".join, rows)))
    Path("set/tables.csv").write_text("file,grid\na.png,a.csv\n")
    (summary,) = run_cli("evaluate", "--data", "set", "--json").objects
    assert (summary["accuracy"], summary["count"]) == (7 / 8, 8)
    assert run_cli("evaluate", "--data", "set", "--min-accuracy", 0.9).status == 1


def test_outputs_replace_only_their_own_earlier_files(run_cli, photo_directory, edge_run, digits):
    np.savez("d.npz", images=digits.images[:20], labels=digits.classes[:20])
    shutil.copy(edge_run / "model.tflite", "m.tflite")
    Path("notes.txt").write_text("user data")
    contents = {path: path.read_bytes() for path in Path().rglob("*.*")}
    for arguments in (
        ["evaluate", "--data", "d.npz", "--report", "d.npz"],
        ["evaluate", "--data", "d.npz", "--report", "notes.txt"],
        ["evaluate", "--data", "set", "--sheet", "set/a.png"],
        ["evaluate", "--data", "set", "--report", "set/Labels.csv"],
        ["evaluate", "--data", "set", "--sheet", "s.png", "--report", "s.png"],
        ["predict", "d.npz", "--model", "m.tflite", "--out", "m.tflite"],
        ["predict", "d.npz", "--out", "d.npz"],
        ["predict", "d.npz", "--preview", "set/a.png"],
    ):
        run_cli(*arguments).assert_failed(*arguments[-2:], status=2)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == contents
    for _ in range(2):
        options = ["--sheet", "s.jpg", "--report", "r.html"]
        assert run_cli("evaluate", "--data", "set", *options).status == 0
        assert run_cli("predict", "d.npz", "--preview").status == 0


def test_predict_with_an_ensemble(run_cli, edge_run, digits):
    build_external_model(digits).save("external.keras")
    header = ",".join(f"pixel{index}" for index in range(784))
    pixels = digits.images[4000:].reshape(-1, 784)
    np.savetxt("test.csv", pixels, "%d", ",", header=header, comments="")

    def predict_labels(*models):
        options = [f"--model={model}" for model in models]
        result = run_cli("predict", "test.csv", *options, "--preview")
        rows = list(csv.DictReader(Path("submission.csv").read_text().splitlines()))
        assert [row["ImageId"] for row in rows] == [str(index) for index in range(1, 1001)]
        return np.array([row["Label"] for row in rows]), result.err

    single_labels, _ = predict_labels("external.keras")
    labels, log = predict_labels(edge_run, "external.keras")
    targets = digits.labels[4000:]
    assert (labels == targets).mean() > (single_labels == targets).mean() > 0.85
    assert "none of these digits" in log and "unknown" in log
    assert cv2.imread("submission.png").std() > 10
