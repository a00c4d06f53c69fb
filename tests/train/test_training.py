import json
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from helpers.cli import start_cli_process
from helpers.datasets import write_labeled_images
from helpers.images import render_photo
from helpers.system import wait_until
from inkread_train.backend import keras, tf
from inkread_train.data.dataset import compute_image_hashes
from inkread_train.data.splits import split_dataset
from inkread_train.models.pretrained import load_pretrained_model
from inkread_train.models.safe_loading import load_keras_model
from inkread_train.recipes.loader import load_recipe
from inkread_train.runs.directory import RunDirectory
from inkread_train.runs.discovery import load_complete_image_hashes
from inkread_train.training.optimizers import build_optimizer
from inkread_train.training.pipeline import create_task


def load_weights(directory):
    model = load_keras_model(Path(directory, "model.keras"))
    return np.concatenate([weights.ravel() for weights in model.get_weights()])


def load_history(directory):
    return json.loads(Path(directory, "history.json").read_text())


def test_run_directory_records_recipe_data_and_split(edge_run, mnist_file):
    run = RunDirectory(edge_run)
    assert (run.read_recipe().name, run.read_recipe().epochs) == ("edge", 5)
    assert run.read_manifest().data == [str(mnist_file)]
    training_indices, validation_indices = run.load_arrays("split", "train", "validation")
    assert len(training_indices) + len(validation_indices) == 4000
    assert len(load_complete_image_hashes(run)) == len(training_indices)
    history = load_history(edge_run)
    assert len(history) == 5 and history[-1]["validation_accuracy"] > 0.9


def test_seed_determines_the_model_trained_on_labeled_images(run_training):
    texts = ["3046", "2589", "7146", "9023", "5873"]
    samples = [
        (render_photo(text, height=40, size=(220, 80), seed=seed), text)
        for seed, text in enumerate(texts)
    ]
    directory = write_labeled_images(Path("set"), samples)
    assert [run_training("--seed", seed, data=directory).status for seed in (0, 0, 1)] == [0] * 3
    assert sum(map(len, RunDirectory(Path("runs/small-1")).load_arrays("split")[:2])) == 20
    assert (load_weights("runs/small-1") == load_weights("runs/small-2")).all()
    assert (load_weights("runs/small-1") != load_weights("runs/small-3")).any()
    run_training("--out", "runs/small-1").assert_failed("not an empty directory")


def test_resumed_run_equals_uninterrupted_run(run_cli, run_training, mnist_file):
    run_training("--epochs", 8, "--out", "complete")
    for stop_signal in (signal.SIGINT, signal.SIGKILL):
        directory = Path(stop_signal.name)
        options = ["--recipe", "small.toml", "--data", mnist_file, "--epochs", 8]
        process = start_cli_process("train", *options, "--out", directory)
        wait_until((directory / "checkpoint.npz").exists, timeout=300)
        process.send_signal(stop_signal)
        assert "Traceback" not in process.communicate()[1]
        run_cli("convert", directory).assert_failed("--resume")
        assert run_cli("train", "--resume").status == 0
        assert (load_weights(directory) == load_weights("complete")).all()


def test_early_stopping_restores_the_best_weights(run_training):
    recipe = """
        epochs = 40
        rate = 0.02
        patience = 4
        schedule = "plateau"
        layers = [{type = "dense", size = 64}]
    """
    run_training("--out", "run", recipe=recipe)
    history = load_history("run")
    losses = [record["validation_loss"] for record in history]
    assert np.argmin(losses) == len(losses) - 5
    assert history[-1]["rate"] == history[-2]["rate"] / 2
    images, labels = RunDirectory(Path("run")).load_samples("validation")
    logits = load_keras_model(Path("run/model.keras"))(images[..., None] / 255).numpy()
    loss = np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(labels)), labels]
    assert loss.mean() == pytest.approx(min(losses), abs=1e-3)


def test_fine_tuning_validates_on_images_unseen_by_the_parent(run_cli, run_training):
    run_training("--out", "parent", "--final-fit")
    parent_hashes = RunDirectory(Path("parent")).load_image_hashes()
    assert len(parent_hashes) == pytest.approx(3920, abs=5)
    options = ["--from", "parent", "--epochs", 1, "--seed", 5, "--out", "child"]
    assert run_cli("train", *options).status == 0
    assert load_history("child")[0]["loss"] < load_history("parent")[0]["loss"] / 2
    images = RunDirectory(Path("child")).load_samples("check").images
    assert len(images) == 4000 - len(parent_hashes)
    assert not np.isin(compute_image_hashes(images), parent_hashes).any()


def test_overlap_with_a_bundled_parent_is_unknown(run_cli, small_dataset):
    np.savez("a.npz", images=small_dataset.images, labels=small_dataset.labels)
    options = ["--data", "a.npz", "--epochs", 1, "--synthetic", 0, "--out", "run"]
    result = run_cli("train", "--from", "glyph", *options)
    assert "overlap with the training data of glyph is unknown" in result.err
    assert load_complete_image_hashes(RunDirectory(Path("run"))) is None


def test_synthetic_samples_in_the_second_stage_only(run_training):
    recipe = """
        epochs = 1
        not_a_digit = true
        layers = [{type = "dense", size = 16}]
        [then]
        synthetic = 50
    """
    assert run_training("--out", "run", recipe=recipe).status == 0
    assert len(load_history("run")) == 2
    assert RunDirectory(Path("run")).read_manifest().classes == "0123456789x"


def test_strided_recipe_with_pooling_trains(run_training):
    recipe = """
        epochs = 1
        rate = 0.01
        layers = [{type = "conv", size = 8, stride = 2}, {type = "pool", kernel = 2, stride = 1}]
    """
    assert run_training("--out", "run", recipe=recipe).status == 0
    assert load_history("run")[0]["validation_accuracy"] > 0.6


def test_muon_update_has_nearly_equal_singular_values():
    model = keras.Sequential([keras.Input((4,)), *map(keras.layers.Dense, (16, 8, 2))])
    kernel = model.layers[1].kernel
    initial_kernel = kernel.numpy()
    gradient = np.random.default_rng(0).normal(size=(16, 8)) * np.geomspace(1, 30, 8)
    optimizer = build_optimizer(load_recipe("edge"), model.trainable_variables)
    optimizer.apply([tf.constant(gradient, tf.float32)], [kernel])
    update = initial_kernel - kernel.numpy()
    assert np.linalg.cond(gradient) > 20 and np.linalg.cond(update) < 2.5
    assert (update * gradient).sum() > 0


def test_distillation_penalizes_a_difference_from_the_teacher(digits):
    recipe = replace(load_recipe("edge-strip-fast"), synthetic=8, epochs=1)
    task = create_task(recipe, digits, split_dataset(digits, 0.1, 0, 0))
    images, labels = task.validation
    inputs = images[..., None] / np.float32(255)
    outputs = load_keras_model(load_pretrained_model("strip").keras_model_path)(inputs)

    def compute_extra_loss(outputs):
        training_loss = task.compute_training_loss(inputs, outputs, labels)
        return float(training_loss - task.compute_loss(outputs, labels) / 2)

    assert compute_extra_loss(outputs) == pytest.approx(0, abs=1e-3)
    assert compute_extra_loss(outputs / 2) > 0.1
