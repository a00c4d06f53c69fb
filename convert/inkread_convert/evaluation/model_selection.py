"""Resolving a MODEL argument to its run directory and default test set."""

from pathlib import Path

from inkread.errors import InkreadError, UsageError
from inkread.inference.model import TFLiteModel
from inkread.inference.paths import BUNDLED_MODEL_NAMES
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.loader import has_test_split, load_dataset, load_datasets
from inkread_train.models.safe_loading import KERAS_SUFFIXES, PICKLE_SUFFIXES
from inkread_train.runs.directory import RunDirectory
from inkread_train.runs.discovery import find_containing_run, find_run_by_id, list_runs
from inkread_train.runs.manifest import read_manifest_table


def find_latest_model(prefer_tflite: bool) -> str | None:
    """Return the recognition model of the latest run, or None if there is no such run."""
    for run in list_runs():
        kind, _ = _read_kind_and_sources(run)
        if kind != "ink":
            use_tflite = run.tflite_model_path.exists() and (prefer_tflite or kind == "strip")
            return str(run.tflite_model_path if use_tflite else run.path)
    return None


def is_keras_model(model: str) -> bool:
    """Return True if `model` names a directory or a file that is not loaded by the interpreter."""
    has_suffix = model.lower().endswith(KERAS_SUFFIXES + PICKLE_SUFFIXES)
    return model not in BUNDLED_MODEL_NAMES and (has_suffix or Path(model).is_dir())


def find_model_run(model: str) -> RunDirectory | None:
    """Return the run that trained `model`, or None for a bundled or external model."""
    if is_keras_model(model):
        return find_containing_run(Path(model))
    if model in BUNDLED_MODEL_NAMES:
        return None
    run_id = TFLiteModel.load(model).metadata.run_id
    return find_run_by_id(Path(model), run_id) if run_id else None


def load_default_test_set(model: str) -> GlyphDataset:
    """Return the test splits of the run's data, or else its held-out digits; MNIST if no run."""
    run = find_model_run(model)
    if run is None:
        return load_dataset("mnist", test=True)
    kind, sources = _read_kind_and_sources(run)
    if split_sources := list(filter(has_test_split, sources)):
        return load_datasets(split_sources, test=True)
    if kind != "glyph":
        raise UsageError(f"{run.path} has no held-out single digits. Pass a dataset to --data")
    images, labels = run.load_samples("check")
    return GlyphDataset.from_glyphs(f"{run.path} (held out)", images, labels.astype(str))


def _read_kind_and_sources(run: RunDirectory) -> tuple[str, list[str]]:
    """Read two keys of run.json without pydantic, which only the train extra installs."""
    match read_manifest_table(run.manifest_path):
        case {"recipe": {"kind": str(kind)}, "data": list(sources)}:
            return kind, list(map(str, sources))
    raise InkreadError(f"{run.manifest_path} has no recipe kind or data list. Train the run again")
