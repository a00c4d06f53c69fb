"""A resumable KerasTuner random search over width, depth, dropout and learning rate."""

import io
import time
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from inkread.errors import InkreadError
from inkread.utils.console import log_message
from inkread_convert.conversion.exporter import export_tflite
from inkread_convert.conversion.float_model import FloatModel
from inkread_convert.tflite.flatbuffer import embed_metadata
from inkread_convert.tuning.results import TrialResult, prepare_search_directory
from inkread_convert.tuning.search_space import (
    BASE_RECIPE,
    DEPTHS,
    WIDTHS,
    Hyperparameters,
    SearchConfig,
    build_recipe,
    estimate_int8_size,
)
from inkread_train.backend import keras
from inkread_train.data.loader import load_training_data
from inkread_train.data.readers.archive import report_decoding_errors
from inkread_train.data.splits import split_dataset
from inkread_train.models.builder import build_model, count_macs
from inkread_train.recipes.loader import load_recipe
from inkread_train.training.pipeline import create_task, initialize_model
from inkread_train.training.trainer import Trainer

import keras_tuner  # isort: skip  (after inkread_train.backend has configured TensorFlow)

VALIDATION_FRACTION = 0.1
CALIBRATION_IMAGE_COUNT = 20  # only the size of the exported model is used
METADATA_ALLOWANCE = 400  # bytes, for the measurements that convert adds to the metadata


def run_search(
    config: SearchConfig, directory: Path, timeout: float, max_trial_count: int
) -> list[TrialResult]:
    """Search for up to `timeout` seconds. Return the trials within the limits, best first."""
    with redirect_stdout(io.StringIO()):  # KerasTuner prints its own progress
        trials = EdgeTuner(config, directory, timeout, max_trial_count).run_trials()
    trials = [
        trial for trial in trials if config.is_within_limits(trial.size_bytes, trial.mac_count)
    ]
    if not trials:
        raise InkreadError("no trial finished within the limits. Run again with more --minutes")
    return sorted(trials, key=lambda trial: (-trial.accuracy, trial.mac_count))


class EdgeTuner(keras_tuner.Tuner):  # type: ignore[misc]
    def __init__(
        self, config: SearchConfig, directory: Path, timeout: float, max_trial_count: int
    ) -> None:
        self._config, self._dataset = config, load_training_data(config.data, "glyph").glyphs
        self._split = split_dataset(self._dataset, VALIDATION_FRACTION, 0, config.seed)
        self._task = create_task(load_recipe(BASE_RECIPE), self._dataset, self._split)
        self._deadline = time.monotonic() + timeout

        # Width and depth are one hyperparameter, so that only feasible pairs are sampled.
        shapes = [
            f"{width}x{depth}"
            for width in WIDTHS
            for depth in DEPTHS
            if self._is_feasible(Hyperparameters(width, depth))
        ]
        if not shapes:
            raise InkreadError("no network is within the limits. Raise --max-kb or --max-macs")
        prepare_search_directory(directory, config)
        log_message(f"Tuning on {self._dataset.name}, for up to {timeout:.0f} s")
        space = keras_tuner.HyperParameters()
        space.Choice("shape", shapes)
        space.Float("dropout", 0, 0.3, step=0.1)
        space.Float("rate", 1e-3, 3e-2, sampling="log")
        oracle = keras_tuner.oracles.RandomSearchOracle(
            keras_tuner.Objective("accuracy", "max"), max_trial_count, config.seed, space
        )
        with report_decoding_errors(directory / "trials"):
            super().__init__(oracle, directory=directory, project_name="trials")
        self.oracle.verbose = 0

    def run_trials(self) -> list[TrialResult]:
        """Run trials until the deadline or the trial limit. Return all completed trials."""
        while time.monotonic() < self._deadline:
            trial = self.oracle.create_trial(self.tuner_id)
            if trial.status == "STOPPED":
                break
            self.save()
            if not (metrics := self.run_trial(trial)):
                break  # the trial stays open, and a resumed search runs it first
            self.oracle.update_trial(trial.trial_id, metrics)
            trial.status = "COMPLETED"
            self.on_trial_end(trial)
        return [
            TrialResult(
                _get_hyperparameters(trial),
                trial.score,
                *(int(trial.metrics.get_last_value(name)) for name in ("macs", "size")),
            )
            for trial in self.oracle.trials.values()
            if trial.status == "COMPLETED"
        ]

    def run_trial(self, trial: Any) -> dict[str, float] | None:
        """Return the metrics of `trial`, or None if the deadline interrupted its training."""
        hyperparameters, task = _get_hyperparameters(trial), self._task
        recipe = replace(
            build_recipe(hyperparameters, self._config.seed), epochs=self._config.epochs
        )
        keras.backend.clear_session()
        model = initialize_model(recipe, task, self._dataset, self._split)
        history = Trainer(model, task, recipe).fit(quiet=True, deadline=self._deadline)
        if len(history) < recipe.epochs:
            return None
        float_model = FloatModel(model, task.metadata, Path(f"trial {trial.trial_id}"))
        inputs = float_model.prepare_inputs(task.representative.images[:CALIBRATION_IMAGE_COUNT])
        content = embed_metadata(export_tflite(float_model, "int8", inputs), task.metadata)
        size_bytes = len(content) + METADATA_ALLOWANCE
        accuracy, mac_count = history[-1]["validation_accuracy"], sum(map(count_macs, model.layers))
        log_message(
            f"width {hyperparameters.width:2}, depth {hyperparameters.depth}: {accuracy:.2%}, "
            f"{mac_count:,} MACs, {size_bytes / 1000:.0f} KB"
        )
        return {"accuracy": accuracy, "macs": mac_count, "size": size_bytes}

    def _is_feasible(self, hyperparameters: Hyperparameters) -> bool:
        if not (self._config.max_kb or self._config.max_macs):
            return True
        recipe, task = build_recipe(hyperparameters, 0), self._task
        model = build_model(recipe, task.input_shape, task.output_count, self._dataset.images)
        mac_count = sum(map(count_macs, model.layers))
        return self._config.is_within_limits(estimate_int8_size(model), mac_count)


def _get_hyperparameters(trial: Any) -> Hyperparameters:
    values = trial.hyperparameters.values
    width, depth = map(int, values["shape"].split("x"))
    return Hyperparameters(width, depth, values["dropout"], values["rate"])
