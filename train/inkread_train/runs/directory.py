"""A run directory: the files that one training run writes. See docs/formats.md."""

import json
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from inkread.array_types import Array
from inkread.errors import InkreadError, summarize_error
from inkread.inference.metadata import MODEL_KINDS, ModelMetadata
from inkread.utils.atomic_write import write_atomically, write_file
from inkread_train.data.readers.archive import DECODING_ERRORS
from inkread_train.data.samples import Samples
from inkread_train.recipes.loader import parse_recipe
from inkread_train.recipes.schema import Recipe
from inkread_train.runs import manifest

DEFAULT_RUNS_DIRECTORY = Path("runs")


def find_unused_directory(parent: Path, name: str) -> Path:
    """Return the first of `parent`/`name`-1, `parent`/`name`-2, ... that does not exist."""
    return next(path for suffix in count(1) if not (path := parent / f"{name}-{suffix}").exists())


def check_output_directory(path: Path | None) -> None:
    if path and path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InkreadError(
            f"{path} exists and is not an empty directory. Pass another --out, "
            "or continue its run with inkread train --resume"
        )


@dataclass(frozen=True)
class RunDirectory:
    path: Path

    @property
    def manifest_path(self) -> Path:
        return self.path / "run.json"

    @property
    def keras_model_path(self) -> Path:
        return self.path / "model.keras"

    @property
    def tflite_model_path(self) -> Path:
        return self.path / "model.tflite"

    @property
    def checkpoint_path(self) -> Path:
        return self.path / "checkpoint.npz"

    @property
    def report_path(self) -> Path:
        return self.path / "report.html"

    @property
    def is_finished(self) -> bool:
        return self.keras_model_path.exists()

    @classmethod
    def create(cls, path: Path | None, name: str) -> "RunDirectory":
        """Create an empty run directory at `path`, or at runs/`name`-N if `path` is None."""
        check_output_directory(path)
        directory = path or find_unused_directory(DEFAULT_RUNS_DIRECTORY, Path(name).name)
        directory.mkdir(parents=True, exist_ok=path is not None)
        return cls(directory)

    @classmethod
    def open_finished(cls, path: Path) -> "RunDirectory":
        run = cls(path)
        run.read_manifest()
        if not run.is_finished:
            raise InkreadError(f"{path} is unfinished. Run: inkread train --resume {path}")
        return run

    def read_manifest(self) -> manifest.RunManifest:
        return manifest.read_manifest(self.manifest_path)

    def read_recipe(self) -> Recipe:
        return parse_recipe(self.read_manifest().recipe, str(self.manifest_path))

    def read_metadata(self) -> ModelMetadata:
        run_manifest = self.read_manifest()
        if (kind := run_manifest.recipe.get("kind")) not in MODEL_KINDS:
            raise InkreadError(
                f"{self.manifest_path}: 'recipe.kind' must be one of {', '.join(MODEL_KINDS)}, "
                f"got {kind!r}. {manifest.REMEDY}"
            )
        return ModelMetadata(str(kind), run_manifest.classes, run_id=run_manifest.id)

    def load_samples(self, part: str) -> Samples:
        """Return the stored samples of `part`: "validation", "check" or "representative"."""
        images, labels = self.load_arrays("samples", f"{part}_images", f"{part}_labels")
        if images.ndim != 3 or not images.size or labels.shape[:1] != images.shape[:1]:
            raise InkreadError(
                f"{self.path / 'samples.npz'} is damaged: {part} has images of shape "
                f"{images.shape} and labels of shape {labels.shape}. Train again"
            )
        return Samples(images, labels)

    def load_image_hashes(self) -> Array:
        """Return the hashes of the training images, including the known ones of its ancestors."""
        return self.load_arrays("split", "fingerprints")[0]

    def save_json(self, name: str, content: object) -> None:
        write_file(self.path / f"{name}.json", json.dumps(content, indent=1) + "\n")

    def save_arrays(self, name: str, arrays: dict[str, Any], compress: bool = True) -> None:
        with write_atomically(self.path / f"{name}.npz") as temporary_path:
            (np.savez_compressed if compress else np.savez)(temporary_path, **arrays)

    def load_arrays(self, name: str, *keys: str) -> list[Array]:
        """Return the arrays `keys` of `name`.npz, or all of its arrays if `keys` is empty."""
        path = self.path / f"{name}.npz"
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return [np.asarray(arrays[key]) for key in keys or arrays]
        except DECODING_ERRORS as error:
            raise InkreadError(
                f"{path} is missing or damaged: {summarize_error(error)}. Train again"
            ) from error
