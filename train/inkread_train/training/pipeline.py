"""The training pipeline: data -> task -> model -> run directory."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from inkread import __version__
from inkread.array_types import Array
from inkread.errors import InkreadError
from inkread.utils.atomic_write import write_atomically
from inkread.utils.console import log_message
from inkread_train.backend import keras, tf
from inkread_train.data.dataset import GlyphDataset, compute_image_hashes
from inkread_train.data.loader import load_training_data, resolve_source
from inkread_train.data.splits import Split, exclude_pretraining_images, split_dataset
from inkread_train.data.strings import StringSample, compute_string_hashes
from inkread_train.models.builder import build_model
from inkread_train.models.pretrained import PretrainedModel, load_pretrained_model
from inkread_train.recipes.schema import Recipe
from inkread_train.reports.training_report import TrainingResult, write_training_report
from inkread_train.runs.directory import RunDirectory
from inkread_train.runs.manifest import FORMAT_VERSION, RunManifest
from inkread_train.runs.user_samples import UserSamples, save_user_samples
from inkread_train.tasks.base import Task
from inkread_train.tasks.glyph import GlyphTask
from inkread_train.tasks.ink import InkTask
from inkread_train.tasks.labeled_lines import LabeledLineTask
from inkread_train.tasks.personalization import PersonalizationTask
from inkread_train.tasks.strip import StripTask
from inkread_train.training.job import TrainingJob
from inkread_train.training.trainer import Trainer

MAX_STATISTICS_IMAGE_COUNT = 20_000  # for fitting a `standardise` layer


def configure_threads(thread_count: int | None) -> None:
    cv2.setNumThreads(1)  # the images are too small to gain from OpenCV's thread pool
    if thread_count:
        tf.config.threading.set_intra_op_parallelism_threads(thread_count)
        tf.config.threading.set_inter_op_parallelism_threads(1)


def create_task(
    recipe: Recipe,
    dataset: GlyphDataset,
    split: Split,
    classes: str = "",
    strings: Sequence[StringSample] = (),
) -> Task:
    """Return the task of `recipe.kind`. `classes` overrides its default class list."""
    if recipe.kind == "glyph":
        return GlyphTask(recipe, dataset, split, classes)
    task_type = StripTask if recipe.kind == "strip" else InkTask
    return task_type(recipe, dataset, split, classes, strings)


def initialize_model(recipe: Recipe, task: Task, dataset: GlyphDataset, split: Split) -> Any:
    keras.utils.set_random_seed(recipe.seed)
    tf.config.experimental.enable_op_determinism()
    images = dataset.images[split.train[:MAX_STATISTICS_IMAGE_COUNT]]
    return build_model(recipe, task.input_shape, task.output_count, images)


def train_model(
    job: TrainingJob, output_directory: Path | None, resumed_run: RunDirectory | None = None
) -> RunDirectory:
    """Train `job` into `resumed_run`, or else into a new run at `output_directory`."""
    recipe = job.recipe
    parent = load_pretrained_model(job.parent) if job.parent else None
    dataset, strings = load_training_data(job.data, recipe.kind)
    split = split_dataset(dataset, recipe.validation, recipe.test, recipe.seed)
    if parent and parent.image_hashes is not None:
        split = exclude_pretraining_images(dataset, split, parent.image_hashes)
    elif parent and not job.user_samples:
        log_message(
            f"The overlap with the training data of {parent.name} is unknown, so held-out "
            "accuracy may be overestimated"
        )
    log_message(
        f"Recipe {recipe.name}, seed {recipe.seed}, on {dataset.name}: {len(split.train):,} "
        f"training images, {len(split.validation) + len(split.test):,} held out"
        + (f"; {len(strings):,} strings and backgrounds" if strings else "")
    )
    classes = resumed_run.read_manifest().classes if resumed_run else parent and parent.classes
    task = create_task(recipe, dataset, split, classes or "", strings)
    image_hashes = np.append(
        compute_image_hashes(dataset.images[split.train]), compute_string_hashes(strings)
    )
    if job.user_samples:
        task, user_hashes = _add_user_samples(task, job.user_samples)
        image_hashes = np.append(image_hashes, user_hashes)
    if resumed_run and not np.isin(image_hashes, resumed_run.load_image_hashes()).all():
        raise InkreadError(
            f"the data has changed since {resumed_run.path} was started. Start a new run"
        )
    model = initialize_model(recipe, task, dataset, split)
    if parent:
        parent.load_weights_into(model)
    run = resumed_run or _create_run(job, output_directory, task, split, image_hashes, parent)

    trainer = Trainer(model, task, recipe, run)
    try:
        history = trainer.fit()
    except KeyboardInterrupt:
        log_message(
            f"\nTo continue from the last complete epoch: inkread train --resume {run.path}"
        )
        raise
    with write_atomically(run.keras_model_path) as temporary_path:
        model.save(temporary_path)
    run.checkpoint_path.unlink(missing_ok=True)
    result = TrainingResult(recipe, task, model, history, trainer.predict_validation_set())
    write_training_report(run, result, dataset.select_samples(split.train))
    return run


def _add_user_samples(task: Task, samples: UserSamples) -> tuple[Task, Array]:
    """Return a task that mixes `samples` into `task`, and the hashes of `samples`."""
    if isinstance(samples, GlyphDataset):
        return PersonalizationTask(task, samples), compute_image_hashes(samples.images)
    strings = [StringSample(line.text, "", line.image) for line in samples]
    return LabeledLineTask(task, samples), compute_string_hashes(strings)


def _create_run(
    job: TrainingJob,
    output_directory: Path | None,
    task: Task,
    split: Split,
    image_hashes: Array,
    parent: PretrainedModel | None,
) -> RunDirectory:
    run = RunDirectory.create(output_directory, job.recipe.name)
    parent_hashes = [parent.image_hashes] if parent and parent.image_hashes is not None else []
    all_hashes = np.concatenate([image_hashes, *parent_hashes])
    run.save_arrays("split", {**split._asdict(), "fingerprints": all_hashes})
    if job.user_samples:
        save_user_samples(run, job.user_samples)
    samples = {
        f"{part}_{column}": values
        for part in ("validation", "check", "representative")
        for column, values in getattr(task, part)._asdict().items()
    }
    run.save_arrays("samples", samples)
    recipe_table = job.recipe.to_table()
    identity = json.dumps([recipe_table, parent and parent.run_id]).encode()
    manifest = RunManifest(
        format=FORMAT_VERSION,
        inkread=__version__,
        id=sha256(identity + image_hashes.tobytes()).hexdigest()[:16],
        recipe=recipe_table,
        seed=job.recipe.seed,
        data=[resolve_source(source) for source in job.data],
        parent=parent.name if parent else None,
        all_fingerprints_known=parent is None or parent.image_hashes is not None,
        classes=task.metadata.classes,
    )
    run.save_json("run", asdict(manifest))
    return run
