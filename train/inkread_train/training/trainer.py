"""The epoch loop, shared by every recipe and model kind."""

import math
import time
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from inkread.array_types import Array
from inkread.errors import InkreadError
from inkread.utils.console import log_message
from inkread_train.backend import tf
from inkread_train.metrics import decode_predictions, decode_targets, score_matches
from inkread_train.models.prediction import predict_in_batches
from inkread_train.recipes.schema import Recipe
from inkread_train.runs.directory import RunDirectory
from inkread_train.tasks.base import Task
from inkread_train.training.checkpoint import restore_checkpoint, save_checkpoint
from inkread_train.training.mixed_precision import clone_for_training
from inkread_train.training.optimizers import build_optimizer
from inkread_train.training.schedules import EpochRecord, TrainingState, compute_learning_rate


class Trainer:
    """Trains `model` in place. With `run`, it resumes from its checkpoint and saves each epoch."""

    def __init__(
        self, model: Any, task: Task, recipe: Recipe, run: RunDirectory | None = None
    ) -> None:
        self._model, self._task, self._recipe, self._run = model, task, recipe, run
        has_convolution = any(layer.type == "conv" for layer in recipe.layers)
        use_clone = has_convolution and not task.use_xla
        training_model = self._training_model = clone_for_training(model) if use_clone else model
        self._optimizer = build_optimizer(recipe, training_model.trainable_variables)
        self._state, self._best_weights = TrainingState(), training_model.get_weights()

        image_spec = tf.TensorSpec((None, *task.input_shape), tf.uint8)
        labels = task.validation.labels
        # An ink model's target maps vary in height and width with its input.
        variable_axis_count = 3 if task.metadata.kind == "ink" else 1
        label_shape = (None,) * variable_axis_count + labels.shape[variable_axis_count:]
        label_spec = tf.TensorSpec(label_shape, labels.dtype)
        self._train_steps = {
            freeze_batch_norm: tf.function(
                partial(self._train_step, freeze_batch_norm),
                [image_spec, label_spec, tf.TensorSpec(())],
                autograph=False,
                jit_compile=task.use_xla,
            )
            for freeze_batch_norm in (False, True)
        }
        self._predict = tf.function(
            lambda images: training_model(_scale_pixels(images)), [image_spec], autograph=False
        )
        if run and run.checkpoint_path.exists():
            self._state, self._best_weights = restore_checkpoint(run, self._list_variables())

    def fit(self, quiet: bool = False, deadline: float = math.inf) -> list[EpochRecord]:
        """Return the history. No epoch starts after `deadline`, a time.monotonic() value."""
        stages, state = self._recipe.get_stages(), self._state
        while state.stage_index < len(stages) and time.monotonic() < deadline:
            stage = stages[state.stage_index]
            record = self._train_epoch(stage, quiet)
            self._update_early_stopping(stage, record)
            if self._run:
                save_checkpoint(self._run, state, self._list_variables(), self._best_weights)
            if not quiet:
                log_message(
                    f"epoch {len(state.history):3}  loss {record['loss']:.4f}  validation loss "
                    f"{record['validation_loss']:.4f}, accuracy {record['validation_accuracy']:.2%}"
                    f"  {record['seconds']:.0f} s"
                )
        self._model.set_weights(self._training_model.get_weights())
        return state.history

    def predict_validation_set(self) -> Array:
        return predict_in_batches(self._predict, self._task.validation.images)

    def _train_step(
        self, freeze_batch_norm: bool, images: Any, labels: Any, learning_rate: Any
    ) -> Any:
        self._optimizer.learning_rate.assign(learning_rate)
        inputs = _scale_pixels(images)
        with tf.GradientTape() as tape:
            outputs = self._training_model(inputs, training=not freeze_batch_norm)
            loss = self._task.compute_training_loss(inputs, outputs, labels)
            loss += sum(self._training_model.losses)
        weights = self._training_model.trainable_variables
        self._optimizer.apply(tape.gradient(loss, weights), weights)
        return loss

    def _train_epoch(self, stage: Recipe, quiet: bool) -> EpochRecord:
        start_time, state, task = time.monotonic(), self._state, self._task
        stage_epoch = state.stage_epoch_count
        batch_count, batches = task.iterate_batches(stage, len(state.history))
        freeze_batch_norm = stage_epoch >= (1 - task.frozen_batch_norm_fraction) * stage.epochs
        total_loss, learning_rate = 0.0, stage.rate
        title = f"epoch {stage_epoch + 1}/{stage.epochs}"
        progress_bar = tqdm(
            batches, title, batch_count, leave=False, disable=quiet or None, unit="batch"
        )
        for step, batch in enumerate(progress_bar, 1):
            progress = (stage_epoch + step / batch_count) / stage.epochs
            learning_rate = compute_learning_rate(stage, progress, state.plateau_factor)
            loss = self._train_steps[freeze_batch_norm](*batch, np.array(learning_rate, np.float32))
            total_loss += float(loss)
        if not math.isfinite(total_loss):
            raise InkreadError("training diverged: the loss is not finite. Pass a lower --rate")

        outputs, labels = self.predict_validation_set(), task.validation.labels
        scores = score_matches(
            decode_predictions(task.metadata, outputs), decode_targets(task.metadata, labels)
        )
        return {
            "loss": total_loss / batch_count,
            "validation_loss": float(task.compute_loss(tf.constant(outputs), tf.constant(labels))),
            "validation_accuracy": float(scores.mean()),
            "rate": learning_rate,
            "seconds": time.monotonic() - start_time,
        }

    def _update_early_stopping(self, stage: Recipe, record: EpochRecord) -> None:
        if self._state.record_epoch(stage, record):
            self._best_weights = self._training_model.get_weights()
        if self._state.is_stage_finished(stage):
            if stage.patience:
                self._training_model.set_weights(self._best_weights)
            self._state.start_next_stage()

    def _list_variables(self) -> list[Any]:
        # These include the dropout seed state, so a resumed run equals an uninterrupted one.
        return [*self._training_model.variables, *self._optimizer.variables]


def _scale_pixels(images: Any) -> Any:
    return tf.cast(images, tf.float32)[..., None] / 255
