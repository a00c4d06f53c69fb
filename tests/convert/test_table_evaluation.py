from pathlib import Path

import pytest

from helpers.images import save_image
from helpers.tables import render_table_photo
from inkread.errors import InkreadError
from inkread_convert.evaluation.table_labels import TableLabel, load_table_labels
from inkread_convert.evaluation.table_metrics import count_metrics, score_grids

LABEL = TableLabel(Path("a.png"), [["*", "1,5", ""], ["20", "30", "40"], ["50", "", "60"]])


def write_dataset(directory, grid, index="file,grid,tags\na.png,a.csv,photo\n"):
    save_image(directory / "a.png", render_table_photo([["25", "", "34"], ["47", "53", "72"]]))
    (directory / "a.csv").write_text(grid)
    (directory / "tables.csv").write_text(index)
    return directory / "tables.csv"


def test_the_best_table_and_offset_are_scored():
    shifted = [[""] * 4, ["", "9", "1.5", "7"], ["", "20", "3?", "41"], ["", "", "", "60"]]
    assert count_metrics(score_grids(LABEL, [[["20"]], shifted]).cells) == {
        "numbers_right": (3, 6),
        "silently_wrong": (1, 6),
        "blanks_kept": (1, 2),
    }


def test_missing_cells_are_wrong():
    counts = count_metrics(score_grids(LABEL, []).cells)
    assert list(counts.values()) == [(0, 6), (0, 6), (0, 2)]


@pytest.mark.parametrize(("offset", "correct_count"), [(3, 6), (4, 0)])
def test_the_offset_is_limited(offset, correct_count):
    counts = count_metrics(score_grids(LABEL, [[["7"] * 3] * offset + LABEL.rows]).cells)
    assert counts["numbers_right"] == (correct_count, 6)


@pytest.mark.parametrize("grid", ['*,"1,5"\n,\n', "\ufeff*;1,5\r\n;\r\n", "*\t1,5\n\t\n"])
def test_grid_delimiters(tmp_path, grid):
    (label,) = load_table_labels(write_dataset(tmp_path, grid, "Marks\n\nFile;Grid\na.png;a.csv\n"))
    assert label.rows == [["*", "1,5"], ["", ""]]


@pytest.mark.parametrize(
    ("grid", "index", "message"),
    [
        ("1,Total\n", "file,grid\na.png,a.csv\n", "row 1: 'Total' is not a number"),
        ('1,"2\n', "file,grid\na.png,a.csv\n", "not valid CSV"),
        ("1\n", "file,grid\nb.png,a.csv\n", "'b.png' does not exist"),
        ("1\n", "file,text\na.png,1\n", "columns file and grid"),
    ],
)
def test_invalid_labels(tmp_path, grid, index, message):
    with pytest.raises(InkreadError, match=message):
        load_table_labels(write_dataset(tmp_path, grid, index))


def test_evaluate_command(run_cli, tmp_path):
    write_dataset(tmp_path, "25,,34\n47,*,99\n")
    (summary,) = run_cli("evaluate", "--data", tmp_path, "--json").objects
    assert (summary["accuracy"], summary["tags"]["photo"]) == (
        0.75,
        {"numbers_right": [3, 4], "silently_wrong": [1, 4], "blanks_kept": [1, 1]},
    )
    assert summary["failures"] == [
        {"file": str(tmp_path / "a.png"), "row": 2, "column": 3, "label": "99", "text": "72"}
    ]
    result = run_cli("evaluate", "--data", tmp_path, "--min-accuracy", 0.9)
    assert result.status == 1 and "3/4" in result.out
