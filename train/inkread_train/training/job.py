"""What to train: a recipe, its data sources and its base model. Does not import TensorFlow."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from inkread_train.models.pretrained import load_pretrained_model
from inkread_train.recipes.loader import DEFAULT_RECIPE, apply_options, load_recipe
from inkread_train.recipes.schema import Recipe
from inkread_train.runs.directory import RunDirectory
from inkread_train.runs.user_samples import UserSamples, load_user_samples

DEFAULT_DATA = "mnist"
FINE_TUNING_RATE_FACTOR = 0.2  # of the parent's learning rate
FINAL_FIT_VALIDATION_FRACTION = 0.02


@dataclass(frozen=True)
class TrainingJob:
    recipe: Recipe
    data: list[str]
    parent: str | None = None  # the run directory or bundled model to fine-tune
    user_samples: UserSamples | None = None  # from `teach`; `data` is then the general data


def create_job(
    recipe_name: str | None,
    data: list[str] | None,
    parent: str | None,
    overrides: dict[str, Any],
    augmentation_factor: float | None = None,
    final_fit: bool = False,
) -> TrainingJob:
    """Return a new job. The recipe and data default to those of `parent`, if there is one."""
    if parent and not recipe_name:
        recipe = load_pretrained_model(parent).recipe
        recipe = replace(recipe, rate=recipe.rate * FINE_TUNING_RATE_FACTOR, then={})
    else:
        recipe = load_recipe(recipe_name or DEFAULT_RECIPE)
    recipe = apply_options(recipe, overrides, augmentation_factor)
    if final_fit:
        recipe = replace(recipe, validation=FINAL_FIT_VALIDATION_FRACTION, test=0.0)
    if not data and parent and Path(parent).is_dir():
        data = RunDirectory(Path(parent)).read_manifest().data
    return TrainingJob(recipe, data or [DEFAULT_DATA], parent)


def load_job(run: RunDirectory) -> TrainingJob:
    """Return the job that started `run`."""
    manifest = run.read_manifest()
    return TrainingJob(run.read_recipe(), manifest.data, manifest.parent, load_user_samples(run))
