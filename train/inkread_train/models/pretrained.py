"""The base model for fine-tuning: a finished run directory, or a bundled model."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from inkread.array_types import Array
from inkread.errors import InkreadError
from inkread.inference.paths import BUNDLED_MODEL_NAMES
from inkread_train.models.safe_loading import load_keras_model
from inkread_train.recipes.loader import parse_recipe
from inkread_train.recipes.schema import Recipe
from inkread_train.runs.directory import RunDirectory
from inkread_train.runs.discovery import load_complete_image_hashes

WEIGHTS_DIRECTORY = Path(__file__).parent.parent / "weights"


@dataclass(frozen=True)
class PretrainedModel:
    name: str  # a bundled model's name, or the absolute path of a run directory
    run_id: str
    recipe: Recipe
    classes: str
    keras_model_path: Path
    image_hashes: Array | None  # of all its training images; None if unknown

    def load_weights_into(self, model: Any) -> None:
        weights = load_keras_model(self.keras_model_path).get_weights()
        if list(map(np.shape, weights)) != list(map(np.shape, model.get_weights())):
            raise InkreadError(
                f"the layers of the recipe do not match the weights of {self.name}. Remove --recipe"
            )
        model.set_weights(weights)


def load_pretrained_model(name: str) -> PretrainedModel:
    if name in BUNDLED_MODEL_NAMES:
        table = json.loads((WEIGHTS_DIRECTORY / f"{name}.json").read_bytes())
        recipe, model_path = (
            parse_recipe(table["recipe"], name),
            WEIGHTS_DIRECTORY / f"{name}.keras",
        )
        return PretrainedModel(name, table["id"], recipe, table["classes"], model_path, None)
    run = RunDirectory.open_finished(Path(name))
    manifest = run.read_manifest()
    return PretrainedModel(
        str(run.path.resolve()),
        manifest.id,
        run.read_recipe(),
        manifest.classes,
        run.keras_model_path,
        load_complete_image_hashes(run),
    )
