import cv2
import pytest

from helpers.degraded_frames import DISTRACTORS, render_degraded_frame
from helpers.images import composite_on_paper, render_photo, render_text_mask
from helpers.streaming import make_reading
from inkread import watch
from inkread.streaming import runner
from inkread.streaming.image_quality import OUT_OF_FOCUS, TOO_DARK, TOO_SMALL, check_image_quality

EXPECTED_HINTS = {
    "none": [],
    "blank": [],
    "small": [TOO_SMALL],
    "blurred": [OUT_OF_FOCUS],
    "dark": [TOO_DARK],
}


@pytest.mark.parametrize("defect", EXPECTED_HINTS)
def test_hints_need_no_reading_and_ignore_distractors(defect):
    frames = [
        render_degraded_frame(defect, name, seed) for name in DISTRACTORS for seed in range(4)
    ]
    actual = [check_image_quality(frame, []) for frame in frames]
    assert actual.count(EXPECTED_HINTS[defect]) >= (14 if defect in ("small", "blurred") else 16)


def test_bright_digits_on_a_dark_ground_are_not_too_dark():
    chalkboard = 255 - composite_on_paper(render_text_mask("27", position=(100, 100)), paper=230)
    assert check_image_quality(chalkboard, [make_reading("27")]) == []


def test_lasting_hint_is_logged_once(reader, monkeypatch, capfd):
    monkeypatch.setattr(runner, "TICK_SECONDS", 0)
    stream = watch([cv2.GaussianBlur(render_photo("2735"), (0, 0), 10)] * 6, reader=reader)
    list(stream)
    assert stream.get_status().hints == (OUT_OF_FOCUS,)
    assert capfd.readouterr().err.count(OUT_OF_FOCUS) == 1
