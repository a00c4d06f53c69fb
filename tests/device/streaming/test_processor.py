"""Frame sequences with a real camera's disturbances report each page once, and nothing else."""

from unittest.mock import patch

import cv2
import numpy as np
import pytest

from helpers.images import composite_on_paper, render_text_mask
from inkread import InkreadError, Region
from inkread.streaming.motion import Thumbnail, is_frame_unchanged
from inkread.streaming.processor import FrameProcessor

PAGE = render_text_mask("2735")
LEFT, RIGHT = Region("left", (0, 140, 320, 200)), Region("right", (320, 140, 320, 200))


def make_static_frames(mask, count):
    frames = [composite_on_paper(mask, seed=seed) for seed in range(min(count, 4))]
    return [frames[index % 4] for index in range(count)]


def render_two_fields(left_text, right_text):
    return render_text_mask(left_text, position=(100, 210)) | render_text_mask(
        right_text, position=(420, 210)
    )


def process_frames(processor, frames):
    events = [event for frame in frames for event in processor.process_frame(frame)]
    return [event for event in events if not event.is_initial]


@pytest.fixture
def processor(reader):
    return FrameProcessor(reader, "test")


def list_texts(processor, frames):
    return [event.text for event in process_frames(processor, frames)]


def test_each_page_and_its_removal_are_reported_once(processor):
    pages = (("", 10), ("2735", 20), ("48", 9), ("", 12), ("48", 9))
    frames = [f for text, count in pages for f in make_static_frames(render_text_mask(text), count)]
    events = [(event.frame, event.text) for event in process_frames(processor, frames)]
    assert events == [(14, "2735"), (34, "48"), (47, ""), (55, "48")]


def test_identical_frames_agree_only_through_separate_inferences(reader, processor):
    frame = composite_on_paper(PAGE)
    with patch.object(reader, "run_pipeline", wraps=reader.run_pipeline) as run_pipeline:
        assert list_texts(processor, [frame] * 4) == ["2735"]
        assert run_pipeline.call_count == 4
        assert list_texts(processor, [frame] * 125) == []
        assert run_pipeline.call_count == 7  # one to settle, then one for each refresh interval


def test_only_the_changed_region_is_inferred(reader):
    processor = FrameProcessor(reader, "test", [LEFT, RIGHT])
    assert list_texts(processor, make_static_frames(render_two_fields("27", "35"), 6)) == [
        "27",
        "35",
    ]
    left_result = processor.get_region_statuses()[0].pipeline_result
    assert list_texts(processor, make_static_frames(render_two_fields("27", "48"), 6)) == ["48"]
    assert processor.get_region_statuses()[0].pipeline_result is left_result


def test_replacing_regions_keeps_only_the_unchanged_values(reader):
    processor = FrameProcessor(reader, "test", [LEFT, RIGHT])
    frames = make_static_frames(render_two_fields("27", "35"), 6)
    process_frames(processor, frames)
    with pytest.raises(InkreadError, match="outside"):
        processor.set_regions([Region("far", (700, 0, 9, 9))])
    (event,) = processor.set_regions([LEFT, Region("renamed", RIGHT.box)])
    assert (event.region, event.state, event.text) == ("right", "unavailable", "")
    assert [status.state for status in processor.get_region_statuses()] == ["current", "unstable"]
    assert [str(event.result) for event in process_frames(processor, frames)] == ["renamed: 35"]


def test_scribble_over_a_digit_ends_the_value(processor):
    scribbled = PAGE.copy()
    points = [(322 + 44 * (index % 2), 206 + 6 * index) for index in range(12)]
    cv2.polylines(scribbled, [np.array(points)], False, 255, 4)
    texts = list_texts(processor, make_static_frames(PAGE, 8) + make_static_frames(scribbled, 30))
    assert texts[0] == "2735" and texts[-1] != "2735"


@pytest.mark.parametrize("speed", [4, 12, 40])
def test_transient_occlusion_emits_no_event(processor, speed):
    frames = make_static_frames(PAGE, 6)
    occluded = [
        cv2.ellipse(frames[index % 4].copy(), (x, 380), (80, 260), 0, 0, 360, 120, -1)
        for index, x in enumerate(range(-100, 760, speed))
    ]
    assert list_texts(processor, frames + occluded + frames) == ["2735"]


def test_finger_resting_on_a_digit_emits_no_event(processor):
    frames = make_static_frames(PAGE, 6)
    occluded = [cv2.rectangle(frame.copy(), (372, 190), (460, 480), 120, -1) for frame in frames]
    assert list_texts(processor, frames + occluded * 4 + frames) == ["2735"]


def test_number_is_not_reported_while_it_is_being_written(processor):
    frames = []
    for index, x in enumerate(range(200, 440, 3)):
        frame = composite_on_paper(PAGE * (np.arange(640) < x), seed=index)
        y = int(240 + 28 * np.sin(index / 2))
        cv2.line(frame, (x, y), (x + 90, y + 110), 50, 9)
        frames.append(cv2.circle(frame, (x + 130, y + 160), 90, 130, -1))
    texts = list_texts(processor, frames + make_static_frames(PAGE, 8))
    assert list(filter(None, texts)) == ["2735"]


def test_shake_flicker_and_banding_do_not_delay_a_reading(processor):
    rng, rows = np.random.default_rng(0), np.arange(480)[:, None]
    frames = [
        composite_on_paper(
            np.roll(PAGE, rng.integers(-4, 5, 2), (0, 1)),
            paper=rng.uniform(150, 220) * (1 + 0.12 * np.sin(rows / 14 + 2 * index)),
            seed=index,
        )
        for index in range(30)
    ]
    assert [(event.frame, event.text) for event in process_frames(processor, frames)] == [
        (4, "2735")
    ]


def test_page_sliding_in_with_motion_blur_is_reported_at_rest(processor):
    masks = (render_text_mask("2735", position=(x, 210)) for x in range(-220, 200, 20))
    sliding = [cv2.blur(composite_on_paper(mask), (25, 1)) for mask in masks]
    texts = list_texts(processor, sliding + make_static_frames(PAGE, 6))
    assert list(filter(None, texts)) == ["2735"]


def test_constraint_violation_is_flagged_and_blocks_nothing(reader):
    processor = FrameProcessor(reader, "test", [Region.parse("score=100,120,440,240,digits=2")])
    frames = make_static_frames(PAGE, 6) + make_static_frames(render_text_mask("48"), 6)
    assert [str(event.result) for event in process_frames(processor, frames)] == [
        "score: 2735 (doubtful: expected 2 digits)",
        "score: 48",
    ]


def test_writing_that_crosses_the_region_edge_is_flagged_until_it_fits(reader):
    processor = FrameProcessor(reader, "test", [LEFT])
    masks = (render_text_mask(text, position=(225, 210)) for text in ("2735", "2"))
    events = process_frames(processor, [f for mask in masks for f in make_static_frames(mask, 16)])
    assert [event.doubtful for event in events] == [True, False]
    assert "edge" in events[0].doubt


@pytest.mark.parametrize(("height", "darkness"), [(60, 0.75), (14, 0.75), (40, 0.13)])
def test_noise_is_no_change_but_one_digit_is(height, darkness):
    def make_thumbnail(text, seed):
        mask = render_text_mask(text, height, position=(200, 200))
        return Thumbnail.from_frame(composite_on_paper(mask, darkness=darkness, noise=3, seed=seed))

    assert is_frame_unchanged(make_thumbnail("2733", 0), make_thumbnail("2733", 1))
    assert not is_frame_unchanged(make_thumbnail("2733", 0), make_thumbnail("2738", 1))
