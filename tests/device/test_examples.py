"""Runs every script in examples/."""

import runpy
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from helpers.documents import save_pages
from helpers.images import (
    composite_on_paper,
    render_photo,
    render_text_mask,
    save_image,
    save_video,
)

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"


def prepare_sum_numbers():
    return [save_pages(Path("a.pdf"), ["32.5", "-7", "300"])], ["total: 325.5"]


def prepare_read_many():
    paths = [save_image(Path(f"{text}.png"), render_photo(text)) for text in ("27", "86")]
    return paths, ["27.png: '27'", "86.png: '86'"]


def prepare_read_fields():
    mask = render_text_mask("3046", position=(70, 70)) | render_text_mask("86", position=(70, 270))
    path = save_image(Path("form.png"), composite_on_paper(mask))
    return [path], ["student: 3046 (ok)", "score: 86 (expected at most 50)"]


def prepare_sum_table_columns():
    mask = np.zeros((480, 640), np.uint8)
    for row, texts in enumerate([("20", "35"), ("30", "46"), ("40", "27"), ("50", "82")]):
        for column, text in enumerate(texts):
            x, y = 120 + 200 * column, 60 + 90 * row
            mask |= render_text_mask(text, height=44, position=(x + 60, y + 23))
            cv2.rectangle(mask, (x, y), (x + 200, y + 90), 255, 2)
    path = save_image(Path("table.png"), composite_on_paper(mask))
    return [path], ["column 1: 140 (", "column 2: 190 ("]


def prepare_watch_camera():
    frames = [composite_on_paper(render_text_mask("2735"), seed=seed) for seed in range(12)]
    return [save_video(Path("a.avi"), frames)], ["Z 2735\n"]


@pytest.mark.parametrize(
    "path", sorted(EXAMPLES_DIRECTORY.glob("*.py")), ids=lambda path: path.stem
)
def test_example_prints_the_expected_output(path, monkeypatch, capsys):
    arguments, expected_substrings = globals()[f"prepare_{path.stem}"]()
    monkeypatch.setattr(sys, "argv", [path.name, *map(str, arguments)])
    runpy.run_path(str(path), run_name="__main__")
    output = capsys.readouterr().out
    assert all(substring in output for substring in expected_substrings), output
