"""checkpoint.npz: the training state as JSON, then the variables, then the best weights."""

import json
from typing import Any

import numpy as np

from inkread.array_types import Array
from inkread.errors import InkreadError, summarize_error
from inkread_train.runs.directory import RunDirectory
from inkread_train.training.schedules import TrainingState

FIELDS_BY_STORED_KEY = {
    "history": "history",
    "stage": "stage_index",
    "stage_start": "stage_start_epoch",
    "best_loss": "best_loss",
    "flat_epochs": "epochs_without_improvement",
    "plateau_factor": "plateau_factor",
}


def save_checkpoint(
    run: RunDirectory, state: TrainingState, variables: list[Any], best_weights: list[Array]
) -> None:
    table = {key: getattr(state, name) for key, name in FIELDS_BY_STORED_KEY.items()}
    values = [json.dumps(table), *variables, *best_weights]
    arrays = {str(index): np.array(value) for index, value in enumerate(values)}
    run.save_arrays("checkpoint", arrays, compress=False)
    run.save_json("history", state.history)


def restore_checkpoint(
    run: RunDirectory, variables: list[Any]
) -> tuple[TrainingState, list[Array]]:
    """Assign the stored values to `variables`. Return the state and the best weights."""
    arrays = run.load_arrays("checkpoint")
    try:
        state_json, *values = arrays
        for variable, value in zip(variables, values[: len(variables)], strict=True):
            variable.assign(value)
        table = json.loads(str(state_json))
        state = TrainingState(**{name: table[key] for key, name in FIELDS_BY_STORED_KEY.items()})
    except (ValueError, KeyError, TypeError) as error:
        raise InkreadError(
            f"{run.checkpoint_path} does not match the recipe in {run.manifest_path.name} "
            f"({summarize_error(error)}). Delete it to train from the first epoch"
        ) from error
    return state, values[len(variables) :]
