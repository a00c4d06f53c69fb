"""Fine-tuning a recognition model on a user's samples, and converting it to int8."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from inkread.errors import InkreadError, UsageError
from inkread.inference.paths import BUNDLED_MODEL_NAMES
from inkread.reader import Reader
from inkread_convert.conversion.validation import ConversionResult
from inkread_train.data.dataset import GlyphDataset
from inkread_train.models.pretrained import PretrainedModel, load_pretrained_model
from inkread_train.recipes.loader import DEFAULT_RECIPE, load_recipe
from inkread_train.runs.directory import RunDirectory
from inkread_train.runs.user_samples import UserSamples
from inkread_train.training.job import TrainingJob

DEFAULT_GENERAL_DATA = "mnist-5k"
# Percentage points. Sampling noise alone moves the int8 change on 2,000 strips by up to 0.6.
DEFAULT_MAX_DROP = 1.0
# Few steps at a low learning rate add one writer without forgetting the others.
GLYPH_SCHEDULES: dict[str, dict[str, Any]] = {
    "strip": {"epochs": 4, "synthetic": 1000, "reuse": 4, "rate": 2e-4},
    "glyph": {"epochs": 4, "synthetic": 3000, "reuse": 4, "rate": 2e-4},
}
# An epoch has 4,000 perturbed crops of the user's lines, and 4,000 general ones.
LINE_SCHEDULE: dict[str, Any] = {"synthetic": 1000, "reuse": 4, "batch_size": 48, "rate": 1e-3}
LINES_PER_EPOCH = 40
MIN_LINE_EPOCH_COUNT, MAX_LINE_EPOCH_COUNT = 2, 10
LARGE_SET_LINES_PER_EPOCH = 2000  # above the maximum, so that each line is still used twice


@dataclass(frozen=True)
class BaseModel:
    pretrained: PretrainedModel
    tflite_model: str  # a bundled model's name, or the path of the converted model

    def create_readers(self) -> list[Reader]:
        """Return readers for locating digits: one may reject a digit that another accepts."""
        return [Reader(name) for name in dict.fromkeys([self.tflite_model, "strip", "glyph"])]


@dataclass(frozen=True)
class FineTuningConfig:
    base_model: BaseModel
    general_data: list[str]
    output_directory: Path
    max_drop: float
    seed: int


@dataclass(frozen=True)
class TeachingResult:
    conversion: ConversionResult
    comparison: str = ""  # of the base model and the new one; empty if the conversion failed
    is_recommended: bool = False


def load_base_model(name: str) -> BaseModel:
    """`name` is a bundled model, a converted run directory, or the .tflite file in one."""
    path = Path(name)
    pretrained = load_pretrained_model(str(path.parent) if path.suffix == ".tflite" else name)
    if pretrained.recipe.kind == "ink":
        raise UsageError(f"--model {name} is a text detector. Pass a strip or glyph model")
    if name in BUNDLED_MODEL_NAMES:
        return BaseModel(pretrained, name)
    tflite_path = RunDirectory(Path(pretrained.name)).tflite_model_path
    if not tflite_path.exists():
        raise InkreadError(f"{name} is not converted. Run: inkread convert --int8 {name}")
    return BaseModel(pretrained, str(tflite_path))


def select_schedule(kind: str, user_samples: UserSamples) -> dict[str, Any]:
    """Return the recipe overrides for fine-tuning a model of `kind` on `user_samples`."""
    if isinstance(user_samples, GlyphDataset):
        return GLYPH_SCHEDULES[kind]
    epoch_count = max(
        MIN_LINE_EPOCH_COUNT,
        min(math.ceil(len(user_samples) / LINES_PER_EPOCH), MAX_LINE_EPOCH_COUNT),
        math.ceil(len(user_samples) / LARGE_SET_LINES_PER_EPOCH),
    )
    return {**LINE_SCHEDULE, "epochs": epoch_count}


def fine_tune(
    config: FineTuningConfig, user_samples: UserSamples
) -> tuple[RunDirectory, ConversionResult]:
    """Train and convert a new run. Its .tflite file exists only if the conversion passed."""
    from inkread_convert.conversion.pipeline import convert_run
    from inkread_train.training.pipeline import configure_threads, train_model

    pretrained = config.base_model.pretrained
    recipe = replace(
        pretrained.recipe,
        **select_schedule(pretrained.recipe.kind, user_samples),
        schedule="cosine",
        weight_decay=0.0,
        patience=0,
        teacher="",
        validation=0.2,
        test=0.0,
        augment=load_recipe(DEFAULT_RECIPE).augment,
        seed=config.seed,
        then={},
    )
    configure_threads(None)
    job = TrainingJob(recipe, config.general_data, pretrained.name, user_samples)
    run = train_model(job, config.output_directory)
    return run, convert_run(run, config.max_drop)
