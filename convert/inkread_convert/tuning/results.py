"""The files of a tuning directory, other than KerasTuner's, and the table of trials."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from inkread.errors import InkreadError
from inkread.utils.atomic_write import write_file
from inkread.utils.console import format_table, log_message
from inkread_convert.tuning.search_space import Hyperparameters, SearchConfig, build_recipe
from inkread_train.reports.charts import plot_scatter

FORMAT_VERSION = 1
MAX_DISPLAYED_TRIAL_COUNT = 10


class TrialResult(NamedTuple):
    hyperparameters: Hyperparameters
    accuracy: float
    mac_count: int
    size_bytes: int


def prepare_search_directory(directory: Path, config: SearchConfig) -> None:
    """Create `directory`, or check that it holds the same search, whose trials are comparable."""
    path = directory / "search.json"
    content = json.dumps({"format": FORMAT_VERSION, **asdict(config)}).encode()
    if not directory.exists() or (directory.is_dir() and not any(directory.iterdir())):
        write_file(path, content)
    elif path.is_file() and path.read_bytes() == content:
        log_message(f"Resuming the search in {directory}")
    else:
        raise InkreadError(
            f"{directory} contains other files or another search. "
            "Repeat that search's options, or pass another --out"
        )


def write_results(directory: Path, trials: list[TrialResult], seed: int) -> tuple[Path, Path]:
    """Write the recipe of `trials[0]` and a plot of all trials. Return both paths."""
    import tomli_w

    recipe_path, plot_path = directory / "best.toml", directory / "accuracy-against-work.png"
    write_file(recipe_path, tomli_w.dumps(build_recipe(trials[0].hyperparameters, seed).to_table()))
    points = [(trial.mac_count, 100 * trial.accuracy) for trial in trials]
    series = {"trials": points, "best": points[:1]}
    write_file(plot_path, plot_scatter(series, "MACs for one digit", "validation accuracy, %"))
    return recipe_path, plot_path


def format_trials(trials: list[TrialResult]) -> str:
    rows: list[list[object]] = [["width", "depth", "dropout", "rate", "accuracy", "MACs", "int8"]]
    for trial in trials[:MAX_DISPLAYED_TRIAL_COUNT]:
        width, depth, dropout, learning_rate = trial.hyperparameters
        metrics = (
            f"{trial.accuracy:.2%}",
            f"{trial.mac_count:,}",
            f"{trial.size_bytes / 1000:.1f} KB",
        )
        rows.append([width, depth, f"{dropout:.1f}", f"{learning_rate:.2g}", *metrics])
    return format_table(rows)
