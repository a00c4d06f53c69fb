"""Train Keras's MNIST example network as its tutorial does, and convert it to int8.

usage: python benchmarks/keras_example.py MNIST OUT.tflite
"""

import sys
import time
from pathlib import Path

from inkread.inference.metadata import ModelMetadata
from inkread_convert.conversion.datasets import load_conversion_datasets
from inkread_convert.conversion.float_model import FloatModel
from inkread_convert.conversion.pipeline import convert_model
from inkread_train.backend import keras
from inkread_train.data.loader import load_dataset


def main(data_source: str, output_path: str) -> None:
    layers, dataset = keras.layers, load_dataset(data_source)
    stages = [[layers.Conv2D(size, 3, activation="relu"), layers.MaxPool2D()] for size in (32, 64)]
    head = [layers.Flatten(), layers.Dropout(0.5), layers.Dense(10, activation="softmax")]
    model = keras.Sequential([layers.Input((28, 28, 1)), *stages[0], *stages[1], *head])
    model.compile("adam", "sparse_categorical_crossentropy")
    start_time = time.monotonic()
    inputs = dataset.images[..., None].astype("float32") / 255
    model.fit(inputs, dataset.classes, 128, epochs=15, validation_split=0.1, verbose=0)
    seconds = time.monotonic() - start_time
    float_model = FloatModel(model, ModelMetadata(output="probabilities"), Path("Keras example"))
    datasets = load_conversion_datasets(None, data_source)
    result = convert_model(float_model, datasets, Path(output_path)).comparison
    print(f"15 epochs in {seconds:.0f} s: {result.float_accuracy:.2%}, int8 {result.accuracy:.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
