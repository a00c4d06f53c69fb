"""Keras classifiers as other people train and save them."""

import json
import zipfile
from pathlib import Path

import h5py
import numpy as np

from inkread.inference.glyph_layout import GlyphLayout
from inkread.inference.metadata import InputFormat
from inkread_train.backend import keras

TRAINING_COUNT = 4000  # the training split of the mnist_file fixture
_trained_weights = {}


def build_external_model(
    digits, input_format=None, shape=(784,), activation="softmax", classes="0123456789"
):
    """Return a trained two-layer perceptron, about 91% accurate, with a layer named "hidden"."""
    input_format = input_format or InputFormat()
    layout = GlyphLayout.from_shape("", (None, *shape))
    keras.utils.set_random_seed(0)
    hidden, output = keras.layers.Dense(48, "relu", name="hidden"), keras.layers.Dense(len(classes))
    model = keras.Sequential([keras.Input(shape), keras.layers.Flatten(), hidden, output])
    if (shape, classes) not in _trained_weights:
        inputs = layout.arrange(digits.images[:TRAINING_COUNT]).astype(np.float32) / 255
        targets = np.array([classes.index(label) for label in digits.labels[:TRAINING_COUNT]])
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile(keras.optimizers.Adam(0.003), loss, steps_per_execution=40)
        model.fit(inputs, targets, 100, 8, verbose=0)
        _trained_weights[shape, classes] = model.get_weights()
    # Fold the affine map from `input_format` to 0..1 into the first layer.
    kernel, bias, *output_weights = _trained_weights[shape, classes]
    background, ink = input_format.apply(np.array([0, 255]))
    kernel = kernel / (ink - background)
    model.set_weights([kernel, bias - background * kernel.sum(axis=0), *output_weights])
    output.activation = keras.activations.get(activation)
    return model


def save_as_keras2(model, path, layers):
    """Save the weights of `model` with a functional config in the format of Keras 2.15.

    `layers` lists (class_name, config, inbound_nodes) after an input layer named "input".
    """
    input_config = {"name": "input", "batch_input_shape": model.input_shape, "ragged": False}
    serialized = [
        {"class_name": name, "name": config["name"], "config": config, "inbound_nodes": nodes}
        for name, config, nodes in [("InputLayer", input_config, []), *layers]
    ]
    graph = {
        "name": "model",
        "layers": serialized,
        "input_layers": [["input", 0, 0]],
        "output_layers": [[serialized[-1]["name"], 0, 0]],
    }
    config = {"class_name": "Functional", "config": graph}
    model.save(path)
    if Path(path).suffix == ".h5":
        with h5py.File(path, "r+") as file:
            file.attrs.update(model_config=json.dumps(config), keras_version="2.15.0")
        return
    config.update(module="keras.src.engine.functional", registered_name="Functional")
    for layer in serialized:
        layer.update(module="keras.layers", registered_name=None)
    with zipfile.ZipFile(path) as archive:
        weights = archive.read("model.weights.h5")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("metadata.json", json.dumps({"keras_version": "2.15.0"}))
        archive.writestr("config.json", json.dumps(config))
        archive.writestr("model.weights.h5", weights)
