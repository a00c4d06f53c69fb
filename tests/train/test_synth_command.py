from pathlib import Path

import pytest

from helpers.images import render_photo, save_image


@pytest.mark.parametrize("kind", ["strip", "glyph", "scene"])
def test_preview_is_determined_by_the_seed(run_cli, mnist_file, kind):
    def draw_preview(seed):
        options = ["--kind", kind, "--data", mnist_file, "--count", 6, "--seed", seed]
        assert run_cli("synth", *options).status == 0
        return Path("synth.png").read_bytes()

    assert draw_preview(1) == draw_preview(1) != draw_preview(2)


def test_preview_does_not_replace_another_image(run_cli):
    content = save_image(Path("photo.png"), render_photo("4")).read_bytes()
    run_cli("synth", "--out", "photo.png").assert_failed("would overwrite", status=2)
    assert Path("photo.png").read_bytes() == content
