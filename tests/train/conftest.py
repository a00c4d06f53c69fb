from pathlib import Path

import numpy as np
import pytest

SMALL_RECIPE = """
    epochs = 3
    batch_size = 32
    augment = {rotation = 10}
    layers = [{type = "dense", size = 16}, {type = "dropout", rate = 0.2}]
"""


@pytest.fixture
def small_dataset(digits):
    return digits.select_samples(np.arange(30))


@pytest.fixture
def run_training(run_cli, mnist_file):
    """Runs `inkread train` on `recipe`, which is written to small.toml."""

    def run_command(*options, recipe=SMALL_RECIPE, data=mnist_file):
        Path("small.toml").write_text(recipe)
        return run_cli("train", "--recipe", "small.toml", "--data", data, *options)

    return run_command
