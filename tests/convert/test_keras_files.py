import pickle
from pathlib import Path

import numpy as np
import pytest

from helpers.external_models import save_as_keras2
from inkread.errors import InkreadError
from inkread_train.backend import keras
from inkread_train.models.safe_loading import load_keras_model

INPUTS = np.random.default_rng(0).uniform(0, 255, (2, 8, 8, 1)).astype(np.float32)


def build_reference_model():
    inputs = keras.Input((8, 8, 1))
    scaled = keras.layers.Rescaling(-1 / 255, 1)(inputs)
    features = keras.layers.DepthwiseConv2D(3, padding="same", name="depthwise")(scaled)
    features = keras.layers.BatchNormalization(moving_mean_initializer="ones", name="norm")(
        features
    )
    return keras.Model(inputs, keras.layers.Add()([features, scaled]))


def describe_operation(name, function, *inbound_node):
    return "TFOpLambda", {"name": name, "function": function}, [list(inbound_node)]


@pytest.mark.parametrize("name", ["a.h5", "a.keras"])
def test_keras2_file_gives_the_same_outputs(name):
    reference = build_reference_model()
    depthwise_config = {"name": "depthwise", "kernel_size": [3, 3], "padding": "same", "groups": 1}
    layers = [
        describe_operation("divide", "math.truediv", "input", 0, 0, {"y": 255.0, "name": None}),
        describe_operation(
            "invert", "math.subtract", "_CONSTANT_VALUE", -1, 1.0, {"y": ["divide", 0, 0]}
        ),
        ("DepthwiseConv2D", depthwise_config, [[["invert", 0, 0, {}]]]),
        ("BatchNormalization", {"name": "norm", "axis": [3]}, [[["depthwise", 0, 0, {}]]]),
        describe_operation("sum", "__operators__.add", "norm", 0, 0, {"y": ["invert", 0, 0]}),
    ]
    save_as_keras2(reference, name, layers)
    np.testing.assert_allclose(load_keras_model(Path(name))(INPUTS), reference(INPUTS), atol=1e-5)


@pytest.mark.parametrize("name", ["a.h5", "a.keras"])
def test_keras2_file_cannot_call_other_functions(name):
    layer = describe_operation("write", "io.write_file", "input", 0, 0, {"filename": "written"})
    save_as_keras2(build_reference_model(), name, [layer])
    with pytest.raises(InkreadError, match=r"io\.write_file"):
        load_keras_model(Path(name))
    assert not Path("written").exists()


@pytest.mark.parametrize("name", ["renamed.keras", "UPPER.H5"])
def test_format_is_detected_from_the_content(name):
    reference = build_reference_model()
    reference.save("a.h5")
    np.testing.assert_array_equal(
        load_keras_model(Path("a.h5").rename(name))(INPUTS), reference(INPUTS)
    )


def test_files_that_could_run_code_are_rejected(run_cli):
    for name in ("lambda.keras", "lambda.h5"):
        keras.Sequential([keras.Input((784,)), keras.layers.Lambda(lambda x: x / 255)]).save(name)
    Path("saved").mkdir()
    Path("saved/saved_model.pb").touch()
    Path("pickled.h5").write_bytes(pickle.dumps([]))
    Path("empty.keras").touch()
    for name, message in {
        "lambda.keras": "runs code",
        "lambda.h5": "runs code",
        "saved": "SavedModel",
        "pickled.h5": "pickle",
        "empty.keras": "damaged",
    }.items():
        run_cli("convert", name).assert_failed(name, message)


@pytest.mark.parametrize("name", ["a.h5", "a.keras"])
def test_damaged_file_loads_or_raises_a_one_line_error(name):
    build_reference_model().save(name)
    content, rng, messages = np.fromfile(name, np.uint8), np.random.default_rng(0), []
    for index in range(30):
        damaged = content.copy()
        if index % 3:
            damaged[rng.integers(len(content), size=16)] ^= rng.integers(1, 256, 16, np.uint8)
        else:
            damaged = damaged[: rng.integers(len(content))]
        damaged.tofile(name)
        try:
            load_keras_model(Path(name))
        except InkreadError as error:
            messages.append(str(error))
    assert len(messages) >= 10
    assert all(name in message and "\n" not in message for message in messages)


def test_keras2_nested_model_is_connected():
    inputs = keras.Input((8, 8, 1))
    nested = keras.Sequential(
        [keras.Input((8, 8, 1)), keras.layers.Dense(2, name="d")], name="body"
    )
    reference = keras.Model(inputs, nested(inputs))
    nested_layers = [
        {"class_name": "InputLayer", "config": {"batch_input_shape": [None, 8, 8, 1]}},
        {"class_name": "Dense", "config": {"name": "d", "units": 2}},
    ]
    layers = [
        ("Sequential", {"name": "body", "layers": nested_layers}, [[["input", 0, 0, {}]]]),
        ("Activation", {"name": "last", "activation": "linear"}, [[["body", 1, 0, {}]]]),
    ]
    save_as_keras2(reference, "a.h5", layers)
    np.testing.assert_allclose(load_keras_model(Path("a.h5"))(INPUTS), reference(INPUTS))
