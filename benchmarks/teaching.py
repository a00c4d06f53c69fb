"""The accuracy and the time of `inkread teach`. The fine-tuned models are discarded.

usage:
  python benchmarks/teaching.py images DIR COUNT [OTHER_DIR]
      Teach COUNT random images of DIR's labels.csv; score the remaining ones, and OTHER_DIR.
  python benchmarks/teaching.py writers WRITERS.npz MNIST [WRITER_COUNT]
      Teach a sheet of 50 digits by each writer; score that writer's other digits, and MNIST.
"""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from inkread.inference.input_format import InputFormatOverride
from inkread.inference.paths import DEFAULT_MODEL
from inkread.reader import Reader
from inkread_convert.evaluation.classifiers import load_classifier
from inkread_convert.evaluation.image_metrics import count_metrics, score_images
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.loader import load_dataset
from inkread_train.data.readers.labels_csv import read_labels
from inkread_train.data.splits import select_balanced_indices
from pages import render_page

SHEET_DIGIT_COUNT = 50


def run_teach(directory: str, *arguments: str) -> str:
    """Return the taught model's path, or the default model if `teach` wrote none."""
    start_time = time.monotonic()
    command = [sys.executable, "-m", "inkread", "teach", *arguments, "--out", "run"]
    status = subprocess.run(command, cwd=directory, check=False).returncode
    print(f"teach exited with status {status} after {time.monotonic() - start_time:.0f} s")
    return DEFAULT_MODEL if status else str(Path(directory, "run", "model.tflite"))


def benchmark_images(source: str, count: str, other_source: str = "") -> None:
    rows = read_labels(Path(source, "labels.csv").resolve())
    rows = [rows[index] for index in np.random.default_rng(0).permutation(len(rows))]
    test_sets = {f"the rest of {source}": rows[int(count) :]}
    if other_source:
        test_sets[other_source] = read_labels(Path(other_source, "labels.csv"))
    with tempfile.TemporaryDirectory() as directory:
        with Path(directory, "labels.csv").open("w", newline="") as file:
            records = [(row.path, row.text, row.ordered, row.written) for row in rows[: int(count)]]
            csv.writer(file).writerows([("file", "text", "ordered", "written"), *records])
        readers = Reader(), Reader(run_teach(directory, "--data", "."))
    for name, labels in test_sets.items():
        before, after = (count_metrics(score_images(reader, labels))["exact"] for reader in readers)
        if labels:
            print(f"{name}: {before[0]} exact before, {after[0]} after, of {before[1]}")


def count_errors(model: str, dataset: GlyphDataset) -> int:
    classifier = load_classifier(model, InputFormatOverride(), dataset)
    predictions = classifier.predict_probabilities(dataset.images).argmax(axis=1)
    return int((predictions != dataset.classes).sum())


def benchmark_writers(source: str, mnist_source: str, writer_count: str = "10") -> None:
    dataset, mnist = load_dataset(source), load_dataset(mnist_source, test=True)
    writers, digit_counts = np.unique(dataset.writers, return_counts=True)
    results, mnist_error_count = [], count_errors(DEFAULT_MODEL, mnist)
    for writer in writers[digit_counts >= 2 * SHEET_DIGIT_COUNT][: int(writer_count)]:
        digits = dataset.select_samples(dataset.writers == writer)
        indices = select_balanced_indices(
            digits.classes, SHEET_DIGIT_COUNT, np.random.default_rng(0)
        )
        test_set = digits.select_samples(np.setdiff1d(np.arange(len(digits)), indices))
        with tempfile.TemporaryDirectory() as directory:
            cv2.imwrite(
                f"{directory}/sheet.png", render_page(digits.images[indices], 10, 2, pitch=36)
            )
            model = run_teach(directory, "sheet.png", "--text", "".join(digits.labels[indices]))
            error_counts = [count_errors(name, test_set) for name in (DEFAULT_MODEL, model)]
            change = (mnist_error_count - count_errors(model, mnist)) / len(mnist)
        results.append([len(test_set), *error_counts])
        print(writer, *results[-1], f"MNIST {100 * change:+.2f} points", flush=True)
    print("{} digits: {} errors before, {} after".format(*np.sum(results, axis=0)))


if __name__ == "__main__":
    (benchmark_images if sys.argv[1] == "images" else benchmark_writers)(*sys.argv[2:])
