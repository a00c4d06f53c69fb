"""Finding run directories, by modification time or by the model that they produced."""

from contextlib import suppress
from pathlib import Path

from inkread.array_types import Array
from inkread.errors import InkreadError
from inkread_train.runs.directory import RunDirectory
from inkread_train.runs.manifest import read_manifest_table

MAX_SEARCH_DEPTH = 3


def list_runs(finished: bool = True) -> list[RunDirectory]:
    """Return the runs within MAX_SEARCH_DEPTH levels of the working directory, newest first."""
    manifest_paths = [
        path
        for depth in range(MAX_SEARCH_DEPTH + 1)
        for path in Path().glob("*/" * depth + "run.json")
        if path.is_file()
    ]
    manifest_paths.sort(key=lambda path: -path.stat().st_mtime)
    runs = [RunDirectory(path.parent) for path in manifest_paths]
    return [run for run in runs if run.is_finished == finished]


def find_unfinished_run(path: Path | None) -> RunDirectory:
    """Return the unfinished run at `path`, or the newest one if `path` is None."""
    runs = [RunDirectory(path)] if path else list_runs(finished=False)
    if not runs:
        raise InkreadError(
            "no unfinished run is below the working directory. Pass its path: --resume RUN"
        )
    if runs[0].is_finished:
        raise InkreadError(f"{path} is finished. To fine-tune it, pass --from {path}")
    return runs[0]


def find_containing_run(path: Path) -> RunDirectory | None:
    """Return the run whose directory or Keras model is `path`."""
    if path.is_dir() and not (path / "saved_model.pb").exists():
        return RunDirectory.open_finished(path)
    run = RunDirectory(path.parent)
    return run if path == run.keras_model_path and run.manifest_path.exists() else None


def find_run_by_id(model_path: Path, run_id: str) -> RunDirectory | None:
    """Return the run with `run_id`: the directory of `model_path`, or one from `list_runs`."""
    for run in [RunDirectory(model_path.parent), *list_runs()] if run_id else []:
        with suppress(InkreadError):  # an unrelated or damaged run.json is not a match
            if read_manifest_table(run.manifest_path).get("id") == run_id:
                return run
    return None


def load_complete_image_hashes(run: RunDirectory) -> Array | None:
    """Return the hashes of all images that `run` and its ancestors trained on, if all are known."""
    is_complete = read_manifest_table(run.manifest_path).get("all_fingerprints_known") is True
    return run.load_image_hashes() if is_complete else None
