import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from helpers.external_models import build_external_model
from helpers.images import render_photo, save_image
from inkread import Reader
from inkread.charset import BLANK, STRIP_CLASSES
from inkread.inference.metadata import InputFormat, ModelMetadata
from inkread.inference.model import TFLiteModel
from inkread.recognition.ctc_decoder import BOX_UNIT
from inkread_convert.conversion.datasets import load_conversion_datasets
from inkread_convert.conversion.float_model import FloatModel
from inkread_convert.conversion.pipeline import convert_model
from inkread_convert.conversion.temperature_scaling import fit_temperature
from inkread_convert.conversion.validation import compare_outputs
from inkread_convert.tflite.flatbuffer import schema, unpack_model
from inkread_train.backend import keras, tf
from inkread_train.data.strip_labels import LabelMode
from inkread_train.metrics import decode_predictions
from inkread_train.runs.directory import RunDirectory


def measure_accuracy(path, digits):
    """Return the accuracy of the file `path` on the test split of the mnist_file fixture."""
    probabilities = TFLiteModel.load(path).predict_digit_probabilities(digits.images[4000:])
    return (probabilities.argmax(axis=1) == digits.classes[4000:]).mean()


def load_graph(path):
    return unpack_model(Path(path).read_bytes()).subgraphs[0]


def test_int8_file_is_reproducible_and_has_the_reported_accuracy(
    run_cli, edge_run, mnist_file, digits
):
    arguments = ["convert", edge_run, "--data", mnist_file, "--out", "a.tflite", "--json"]
    (result,) = run_cli(*arguments).objects
    assert Path("a.tflite").read_bytes() == (edge_run / "model.tflite").read_bytes()
    graph = load_graph("a.tflite")
    assert {graph.tensors[index].type for index in (*graph.inputs, *graph.outputs)} == {
        schema.TensorType.INT8
    }
    assert (result["passed"], result["count"], result["overlap_known"]) == (True, 1000, True)
    stored_accuracy = TFLiteModel.load("a.tflite").metadata.measured["accuracy"]
    assert result["accuracy"] == measure_accuracy("a.tflite", digits) == stored_accuracy > 0.9


@pytest.mark.parametrize("precision", ["float16", "float32"])
def test_float_precisions(run_cli, edge_run, precision):
    result = run_cli("convert", edge_run, f"--{precision}", "--out", "a.tflite")
    assert result.status == 0 and "unseen digits" in result.out and "too small" in result.out
    assert "inkread evaluate --data PHOTOS a.tflite" in result.out and "scp a.tflite" in result.out
    tensor_types = {tensor.type for tensor in load_graph("a.tflite").tensors}
    assert (schema.TensorType.FLOAT16 in tensor_types) == (precision == "float16")
    assert schema.TensorType.INT8 not in tensor_types
    assert Reader("a.tflite").read(render_photo("30")).text == "30"


def test_synthetic_photos_expose_a_model_that_reads_them_badly(run_cli, digits, mnist_file):
    # A perceptron is 91% accurate on MNIST, and far less on camera images.
    build_external_model(digits).save("a.keras")
    result = run_cli("convert", "a.keras", "--data", mnist_file)
    pattern = r"(\d+) of 40 with this model, (\d+) with the bundled"
    exact_count, bundled_count = map(int, re.search(pattern, result.out).groups())
    assert 0 < exact_count < bundled_count - 4


def test_failed_validation_keeps_the_previous_file(run_cli, edge_run):
    previous_content = shutil.copy(edge_run / "model.tflite", Path("a.tflite")).read_bytes()
    arguments = ["--float32", "--out", "a.tflite", "--max-drop", -5, "--c-array"]
    result = run_cli("convert", edge_run, *arguments)
    assert result.status == 1 and "FAIL: accuracy drops" in result.out
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {
        "a.tflite": previous_content
    }


def test_outputs_do_not_replace_other_files(run_cli, edge_run):
    for name in ("notes.tflite", "config.h"):
        Path(name).write_text("user data")
    run_cli("convert", edge_run, "--out", "notes.tflite").assert_failed("--out", status=2)
    result = run_cli("convert", edge_run, "--out", "a.tflite", "--c-array", "config.h")
    result.assert_failed("--c-array", status=2)
    assert [path.read_text() for path in Path().iterdir()] == ["user data"] * 2


def test_training_images_are_rejected_as_a_test_set(run_cli, edge_run, digits):
    indices = RunDirectory(edge_run).load_arrays("split", "train")[0][:200]
    np.savez("seen.npz", images=digits.images[indices], labels=digits.classes[indices])
    result = run_cli("convert", edge_run, "--data", "seen.npz", "--out", "a.tflite")
    result.assert_failed("all 200 images are in the training")


def test_overlap_is_unknown_after_fine_tuning_a_bundled_model(run_cli, digits):
    np.savez("a.npz", images=digits.images[:500], labels=digits.classes[:500])
    options = ["--data", "a.npz", "--epochs", 1, "--synthetic", 0, "--out", "run"]
    assert run_cli("train", "--from", "glyph", *options).status == 0
    summary = run_cli("convert", "run", "--float32").out
    assert "training data is unknown" in summary and "unseen" not in summary


def test_calibration_photos_set_the_activation_ranges(run_cli, mnist_file, digits):
    # An extra hidden unit sums the ink of a glyph, and dominates the range of its layer.
    model = build_external_model(digits)
    kernel, bias, output_kernel, output_bias = model.get_weights()
    kernel[:, 0], bias[0], output_kernel[0] = 0.1, 0, 0
    model.set_weights([kernel, bias, output_kernel, output_bias])
    model.save("a.keras")
    save_image(Path("photos/page.jpg"), render_photo("01234\n56789"))
    glyphs = load_conversion_datasets(None, str(mnist_file), "photos").calibration
    assert len(glyphs) == 10
    expected_maximum = (glyphs.reshape(10, -1) / 255 @ kernel + bias).max()

    maxima = []
    for options in ([], ["--calibrate", "photos"]):
        assert run_cli("convert", "a.keras", "--data", mnist_file, *options).status == 0
        graph = load_graph("a.tflite")
        (hidden,) = (t for t in graph.tensors if list(t.shape) == [1, 48])
        maxima.append(255 * hidden.quantization.scale[0])
    assert maxima[1] == pytest.approx(expected_maximum, rel=0.01)
    assert maxima[0] > 1.1 * maxima[1]


@pytest.mark.parametrize(
    ("name", "input_format", "shape", "activation", "classes"),
    [
        ("a.keras", InputFormat("0..1"), (28, 28), "sigmoid", "0123456789"),
        ("a.h5", InputFormat("0..255", "dark-on-light"), (784,), "softmax", "0123456789"),
        ("a.keras", InputFormat("-1..1"), (32, 32, 3), None, "0123456789"),
        ("a.keras", InputFormat("0..1"), (32, 20, 1), "softmax", "0123456789"),
        ("a.keras", InputFormat("0..1"), (784,), "softmax", "+-9876543210"),
    ],
)
def test_external_model_converts_evaluates_and_reads(
    run_cli, digits, mnist_file, name, input_format, shape, activation, classes
):
    build_external_model(digits, input_format, shape, activation, classes).save(name)
    options = ["--data", mnist_file, "--json"]
    if len(classes) != 10:
        run_cli("convert", name, *options).assert_failed("12 outputs", "--classes")
        options += ["--classes", classes]
    result = run_cli("convert", name, *options)
    assert result.status == 0 and str(input_format) in result.err
    assert not result.objects[0]["overlap_known"]
    metadata = TFLiteModel.load("a.tflite").metadata
    assert (metadata.input_format, metadata.classes) == (input_format, classes)
    assert metadata.output == ("probabilities" if activation == "softmax" else "logits")
    assert metadata.measured["accuracy"] == measure_accuracy("a.tflite", digits) > 0.85
    evaluation = run_cli("evaluate", name, *options)
    assert str(input_format) in evaluation.err
    assert evaluation.objects[0]["accuracy"] == result.objects[0]["float_accuracy"]
    photo = render_photo("30", stroke_width=7)
    assert Reader("a.tflite", min_confidence=0).read(photo).text == "30"


@pytest.mark.parametrize(
    ("shape", "output_count", "message"),
    [((784,), 10, "digits correctly"), ((28, 28, 5), 10, "input shape"), ((784,), 2, "2 outputs")],
)
def test_unusable_classifier_is_rejected(run_cli, mnist_file, shape, output_count, message):
    layers = [keras.Input(shape), keras.layers.Flatten(), keras.layers.Dense(output_count)]
    keras.Sequential(layers).save("a.keras")
    run_cli("convert", "a.keras", "--data", mnist_file).assert_failed("a.keras", message)
    assert not Path("a.tflite").exists()


def test_converter_exception_is_one_line(run_cli, edge_run, monkeypatch):
    def raise_error(*_):
        raise RuntimeError("no kernel\nand a long log")

    monkeypatch.setattr(tf.lite.TFLiteConverter, "from_concrete_functions", raise_error)
    run_cli("convert", edge_run, "--out", "a.tflite").assert_failed("no kernel", "--verbose")


@pytest.mark.parametrize("layer_name", ["LSTM", "GRU", "SimpleRNN"])
def test_recurrent_model_converts_to_int8(mnist_file, layer_name):
    keras.utils.set_random_seed(0)
    layers = [keras.Input((8, 8)), getattr(keras.layers, layer_name)(8), keras.layers.Dense(10)]
    model = FloatModel(keras.Sequential(layers), ModelMetadata(), Path("external"))
    datasets = load_conversion_datasets(None, str(mnist_file))
    # The model is untrained, so its own most confident predictions serve as labels.
    logits = model.predict_batch(datasets.test.images)
    indices = np.diff(np.sort(logits)[:, -2:]).ravel().argsort()[-200:]
    test = datasets.test._replace(labels=logits.argmax(axis=1)).select(indices)
    result = convert_model(model, replace(datasets, test=test), Path("a.tflite"))
    assert result.passed and "WHILE" not in result.operator_versions, result.compatibility_errors


@pytest.mark.parametrize("sabotage", ["wrong scale", "blank", "inverted"])
def test_sabotaged_calibration_never_writes_a_worse_file(mnist_file, digits, sabotage):
    keras_model = build_external_model(digits, activation=None)
    datasets = load_conversion_datasets(None, str(mnist_file))
    images = datasets.calibration
    images = {"wrong scale": images * 255.0, "blank": images * 0, "inverted": ~images}[sabotage]
    model = FloatModel(keras_model, ModelMetadata(), Path("external"))
    result = convert_model(model, replace(datasets, calibration=images), Path("a.tflite"))
    assert Path("a.tflite").exists() == result.passed
    if result.passed:
        assert sabotage == "inverted"
        assert measure_accuracy("a.tflite", digits) >= result.comparison.float_accuracy - 0.005
    else:
        assert result.comparison.change < -0.5 and result.highest_error_layer


def test_outlier_activations_are_located_and_clipped(mnist_file, digits):
    keras_model = build_external_model(digits, activation=None)
    datasets = load_conversion_datasets(None, str(mnist_file))
    # One hidden unit, which no output depends on, has a huge weight on a rarely inked pixel.
    kernel, bias, output_kernel, output_bias = keras_model.get_weights()
    kernel[:, 0], bias[0], output_kernel[0] = 0, 0, 0
    inked_counts = (datasets.calibration > 100).sum(axis=0).ravel()
    kernel[np.flatnonzero(inked_counts == 3)[0], 0] = 5000
    keras_model.set_weights([kernel, bias, output_kernel, output_bias])
    model = FloatModel(keras_model, ModelMetadata(), Path("external"))
    result = convert_model(model, datasets, Path("a.tflite"))
    assert result.passed and result.clip_percentile and result.highest_error_layer == "hidden"
    assert measure_accuracy("a.tflite", digits) >= result.comparison.float_accuracy - 0.005


def test_activation_before_batch_normalization_keeps_its_range(run_cli, digits, mnist_file):
    layers = keras.layers
    model = keras.Sequential(
        [
            layers.Input((28, 28, 1)),
            layers.Conv2D(1, 1, activation="relu", kernel_initializer="ones"),
            layers.BatchNormalization(gamma_initializer=keras.initializers.Constant(100)),
            layers.Flatten(),
            layers.Dense(48, "relu"),
            layers.Dense(10),
        ]
    )
    kernel, *other_weights = build_external_model(digits).get_weights()
    model.set_weights([*model.get_weights()[:-4], kernel / 100, *other_weights])
    model.save("a.keras")
    (result,) = run_cli("convert", "a.keras", "--data", mnist_file, "--json").objects
    assert "MUL" in result["operators"] and result["clipped_at"] is None
    assert result["agreement"] >= 0.99
    graph = load_graph("a.tflite")
    input_scale, output_scale = (
        graph.tensors[operator.outputs[0]].quantization.scale[0] for operator in graph.operators[:2]
    )
    assert output_scale / input_scale == pytest.approx(100, rel=0.1)


def test_comparison_has_a_paired_interval():
    labels = np.zeros(1000, int)
    float_outputs, quantized_outputs = np.eye(10)[labels], np.eye(10)[labels]
    float_outputs[:5], quantized_outputs[5:20] = np.eye(10)[1], np.eye(10)[2]
    result = compare_outputs(ModelMetadata(), float_outputs, quantized_outputs, labels)
    assert (len(result.regressions), len(result.improvements), result.agreement) == (15, 5, 0.98)
    assert result.change == pytest.approx(-1) and result.margin == pytest.approx(0.89, abs=0.01)


@pytest.mark.parametrize("temperature", [0.5, 2.0])
def test_fitted_temperature_undoes_a_known_one(temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, (5000, 10))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)  # samples softmax(logits)
    fitted = fit_temperature(ModelMetadata(), logits * temperature, labels)
    assert fitted == pytest.approx(temperature, rel=0.1)


def test_fitted_temperature_does_not_change_correct_strip_text():
    # A third of the lines are confidently wrong, which favors a high temperature. That would
    # also raise the probability of "0" in the blank time steps until a digit is decoded there.
    metadata = ModelMetadata("strip", STRIP_CLASSES)
    blank_index, class_count = STRIP_CLASSES.index(BLANK), len(STRIP_CLASSES)
    outputs = np.zeros((30, 1, 40, class_count + 4), np.float32)
    outputs[..., :class_count], outputs[..., 0], outputs[..., blank_index] = -20, 0, 3.2
    outputs[:, 0, 3, 7] = 20
    outputs[..., class_count:] = np.array([-24, 24, -8, 8]) / BOX_UNIT
    labels = np.full((30, 28, 6), -1.0)
    labels[:, 0, 0], labels[..., 5] = np.where(np.arange(30) % 3, 7, 1), LabelMode.BOXES

    def decode_texts(temperature):
        return set(decode_predictions(replace(metadata, temperature=temperature), outputs))

    assert decode_texts(2.5) != {"7"}
    assert decode_texts(fit_temperature(metadata, outputs, labels)) == {"7"}
