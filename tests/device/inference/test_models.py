import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from helpers.corruption import generate_corruptions
from helpers.images import render_photo, render_text_mask, save_image
from helpers.tflite_models import build_linear_model, fit_linear_model, pack_model, unpack_model
from inkread import InkreadError, Reader
from inkread.inference import interpreter_cache
from inkread.inference.glyph_layout import GlyphLayout
from inkread.inference.input_format import InputFormatOverride, load_probe_digits
from inkread.inference.loader import load_recognition_model
from inkread.inference.metadata import ENTRY_NAME, InputFormat, ModelMetadata, read_metadata
from inkread.inference.model import TFLiteModel
from inkread.inference.paths import resolve_model_path
from inkread.recognition.glyph_normalization import normalize_glyph

LABELS = np.arange(60) % 10
GLYPHS = np.stack(
    [
        normalize_glyph(render_text_mask(str(label), size=(90, 90), seed=seed))
        for seed, label in enumerate(LABELS)
    ]
)
# Each maps 28x28 glyphs to input tensors, independently of GlyphLayout.
INPUT_LAYOUTS = {
    "flat": lambda glyphs: glyphs.reshape(-1, 784),
    "rgb": lambda glyphs: np.stack([glyphs] * 3, -1),
    "rgb, channels first": lambda glyphs: np.stack([glyphs] * 3, 1),
    "32x32": lambda glyphs: np.stack([cv2.resize(glyph, (32, 32)) for glyph in glyphs])[..., None],
    "32x20": lambda glyphs: np.pad(glyphs[..., 4:24], [(0, 0), (2, 2), (0, 0)])[..., None],
}


def save_external_model(layout="flat", input_format=None, class_count=10, first_digit_index=0):
    probe_glyphs, probe_labels = load_probe_digits()
    glyphs = INPUT_LAYOUTS[layout](np.concatenate([GLYPHS[:30], probe_glyphs]))
    class_indices = np.concatenate([LABELS[:30], probe_labels]) + first_digit_index
    inputs = (input_format or InputFormat()).apply(glyphs)
    Path("model.tflite").write_bytes(fit_linear_model(inputs, class_indices, class_count))
    return Path("model.tflite")


def measure_accuracy(model):
    """On glyphs that save_external_model does not fit to."""
    return np.mean(model.predict_digit_probabilities(GLYPHS[30:]).argmax(axis=1) == LABELS[30:])


def replace_metadata(name, entry):
    model = unpack_model(resolve_model_path(name).read_bytes())
    (index,) = [each.buffer for each in model.metadata if each.name == ENTRY_NAME]
    model.buffers[index].data = list(json.dumps(entry).encode())
    return pack_model(model)


@pytest.mark.parametrize("layout", INPUT_LAYOUTS)
def test_external_model_of_any_input_layout_classifies_glyphs(layout):
    assert measure_accuracy(load_recognition_model(save_external_model(layout))) > 0.9


@pytest.mark.parametrize("shape", [(1, 28, 28, 2), (1, 785), (8, 28, 28), (1, 4, 4), (1, None, 28)])
def test_unsupported_input_shape_is_named(shape):
    with pytest.raises(InkreadError, match="has the input shape"):
        GlyphLayout.from_shape("model", shape)


def test_polarity_of_an_external_model_is_inferred():
    path = save_external_model(input_format=InputFormat("0..255", "dark-on-light"))
    model = load_recognition_model(path)
    assert model.metadata.input_format == InputFormat("0..255", "dark-on-light")
    with pytest.raises(InkreadError, match="at most"):
        load_recognition_model(path, InputFormatOverride(polarity="light-on-dark"))


def test_emnist_class_count_needs_no_class_list():
    model = load_recognition_model(save_external_model(class_count=47))
    assert model.has_non_digit_classes and measure_accuracy(model) > 0.9


def test_other_class_lists_are_named_with_classes(run_cli):
    path = save_external_model("rgb", class_count=13, first_digit_index=3)
    command = ["read", save_image(Path("a.png"), render_photo("2735")), "--model", path]
    run_cli(*command).assert_failed("13 outputs", "--classes")
    run_cli(*command, "--classes", "0123456789").assert_failed("13 outputs", status=2)
    result = run_cli(*command, "--classes", "+-=0123456789", "--min-confidence", 0)
    assert result[:2] == (0, "2735\n")


def test_flex_operator_is_named(run_cli):
    content = build_linear_model((1, 784), np.zeros((10, 784)), np.zeros(10), b"FlexErf")
    Path("flex.tflite").write_bytes(content)
    run_cli("read", "a.png", "--model", "flex.tflite").assert_failed("flex.tflite", "FlexErf")


@pytest.mark.parametrize("byte_count", [None, 0, 20, 3000, -2000])
def test_missing_or_truncated_model_is_named(run_cli, byte_count):
    if byte_count is not None:
        Path("bad.tflite").write_bytes(resolve_model_path("glyph").read_bytes()[:byte_count])
    run_cli("read", "a.png", "--model", "bad.tflite").assert_failed("bad.tflite")


def test_model_with_missing_weights_fails_when_loaded():
    model = unpack_model(resolve_model_path("strip").read_bytes())
    max(model.buffers, key=lambda each: 0 if each.data is None else len(each.data)).data = None
    Path("bad.tflite").write_bytes(pack_model(model))
    with pytest.raises(InkreadError, match=r"cannot run bad\.tflite"):
        Reader("bad.tflite")


@pytest.mark.parametrize(
    ("parameter", "name"), [("model", "glyph"), ("model", "strip"), ("ink_model", "ink")]
)
def test_corrupted_model_reads_or_raises_one_line(parameter, name):
    image = render_photo("27", size=(160, 120))
    for content in generate_corruptions(resolve_model_path(name).read_bytes(), 18):
        Path("bad.tflite").write_bytes(content)
        try:
            assert isinstance(Reader(**{parameter: "bad.tflite"}).read(image).text, str)
        except InkreadError as error:
            assert "bad.tflite" in str(error) and "\n" not in str(error)


@pytest.mark.parametrize(
    ("option", "model"), [("--ink-model", "glyph"), ("--ink-model", "strip"), ("--model", "ink")]
)
def test_model_of_the_wrong_kind_is_refused(run_cli, option, model):
    run_cli("read", "a.png", option, model).assert_failed(model, "text detection model")


def test_run_directory_is_accepted_as_a_model(run_cli):
    Path("run").mkdir()
    command = ["read", save_image(Path("a.png"), render_photo("2735")), "--model", "run"]
    run_cli(*command).assert_failed("inkread convert run")
    Path("run/model.tflite").write_bytes(resolve_model_path("glyph").read_bytes())
    assert run_cli(*command)[:2] == (0, "2735\n")


def test_metadata_is_written_as_format_2_and_read_from_formats_1_and_2():
    metadata = replace(ModelMetadata(), classes="0123456789x", input_format=InputFormat("-1..1"))
    entry = json.loads(metadata.to_json())
    assert entry["format"] == 2 and entry["convention"]["scaling"] == "-1..1"
    for version in (1, 2):
        content = replace_metadata("glyph", {**entry, "format": version})
        assert read_metadata(content, "model") == metadata
    with pytest.raises(InkreadError, match="newer inkread"):
        read_metadata(replace_metadata("glyph", {**entry, "format": 3}), "model")
    with pytest.raises(InkreadError, match="damaged"):
        read_metadata(replace_metadata("glyph", {**entry, "temperature": 0}), "model")


def test_interpreter_cache_evicts_by_bytes_and_recency(monkeypatch):
    content = resolve_model_path("ink").read_bytes()
    cache = interpreter_cache.InterpreterCache(content, "ink", "ink", 1)
    shapes = [(1, 256, width, 1) for width in (256, 288, 320)]
    budget = cache._estimate_bytes(shapes[0]) + cache._estimate_bytes(shapes[2])
    monkeypatch.setattr(interpreter_cache, "MAX_CACHE_BYTES", budget)
    first, second, _, _ = (cache.get_interpreter(shapes[index]) for index in (0, 1, 0, 2))
    assert cache.get_interpreter(shapes[0]) is first
    assert cache.get_interpreter(shapes[1]) is not second
    oversized = (1, 1024, 1024, 1)
    assert cache.get_interpreter(oversized) is not cache.get_interpreter(oversized)


def test_quantized_input_matches_the_input_format():
    model = TFLiteModel.load("glyph")
    expected = model.predict_glyphs(GLYPHS)
    model.set_metadata(replace(model.metadata, input_format=InputFormat(polarity="dark-on-light")))
    assert np.array_equal(model.predict_glyphs(~GLYPHS), expected)


def test_readers_created_in_threads_leave_standard_error_usable():
    code = """if True:
        import os, concurrent.futures, inkread
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(inkread.Reader, ["strip"] * 12))
        os.write(2, b"visible")
    """
    result = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"visible")
