"""The state machine, on constructed observations and without a model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.streaming import make_reading
from inkread.streaming.motion import Thumbnail
from inkread.streaming.stabilizer import ReadingStabilizer
from inkread.streaming.stable_window import FrameObservation
from inkread.streaming.voting import vote_reading


def make_thumbnail(dark_columns=slice(0, 0)):
    pixels = np.full((60, 160), 200, np.uint8)
    pixels[:, dark_columns] = 90
    return Thumbnail(pixels, 0.25)


PAPER, HAND, MOVED_HAND = map(make_thumbnail, (slice(0, 0), slice(50, 90), slice(40, 100)))
TEXTS = ("", "3046", "30?6", "30 46", "304", "3096", "30.46", "17", "?")

# Runs of equal observations, because single random frames would never become stable.
observation_runs = st.lists(
    st.tuples(
        st.lists(
            st.builds(
                FrameObservation,
                st.builds(
                    make_reading,
                    st.sampled_from(TEXTS),
                    st.sampled_from((0.6, 0.99)),
                    st.sampled_from(("4", "?")),
                ),
                st.sampled_from((PAPER, HAND, MOVED_HAND)),
            ),
            min_size=1,
            max_size=3,
        ),
        st.sampled_from((1, 4, 15, 60)),
    ),
    max_size=6,
).map(lambda runs: [observation for cycle, count in runs for observation in cycle * count])


def list_transitions(texts, min_stable_frames=4):
    """Return (frame number, state, text) of each transition."""
    stabilizer = ReadingStabilizer(min_stable_frames, 0.5)
    return [
        (number, transition.state, transition.reading.text)
        for number, text in enumerate(texts, 1)
        if (transition := stabilizer.add_observation(FrameObservation(make_reading(text), PAPER)))
    ]


@settings(max_examples=120)
@given(observation_runs, st.integers(1, 4), st.booleans())
def test_value_that_frames_stop_showing_is_withdrawn(observations, agree, has_occlusion):
    """The limits that docs/watching.md states: 7 or, under occlusion, 26 times --agree."""
    stabilizer, value, last_shown = ReadingStabilizer(agree, 0.5), "", {}
    for index, observation in enumerate(
        [FrameObservation(make_reading("3046"), PAPER)] * 4 + observations
    ):
        if not has_occlusion:
            observation = observation._replace(thumbnail=PAPER)
        last_shown[observation.reading.text.replace(" ", "")] = index
        if transition := stabilizer.add_observation(observation):
            value = transition.reading.text.replace(" ", "")
            assert transition.state == "current" or not value
        if value and "?" not in value:
            assert index - last_shown[value] < (26 if has_occlusion else 7) * agree


@given(observation_runs, st.sampled_from(("", "3046", "30?6", "17")), st.integers(1, 4))
def test_scene_that_stays_constant_becomes_current(observations, text, agree):
    stabilizer, latest = ReadingStabilizer(agree, 0.5), None
    final_observation = FrameObservation(make_reading(text), PAPER)
    for observation in observations + [final_observation] * (15 * agree + 1):
        latest = stabilizer.add_observation(observation) or latest
    assert (latest.state, latest.reading.text.replace(" ", "")) == ("current", text)
    assert stabilizer.is_settled


def test_delays_of_new_empty_and_flagged_readings():
    assert list_transitions(["12"] * 10 + [""] * 10 + ["4?7"] * 12) == [
        (4, "current", "12"),
        (18, "current", ""),
        (32, "current", "4?7"),
    ]


@pytest.mark.parametrize("crossed_out", ["?046", "30?6", "304?", "????"])
def test_crossed_out_digit_replaces_the_value(crossed_out):
    transitions = list_transitions(["3046"] * 20 + [crossed_out] * 12)
    assert [text for _, _, text in transitions] == ["3046", crossed_out]


def test_page_that_never_stabilizes_withdraws_the_value_once():
    transitions = list_transitions(["12"] * 4 + ["345", "678"] * 100 + ["12"] * 5)
    assert transitions[:2] == [(4, "current", "12"), (28, "unstable", "")]
    assert [transition[1:] for transition in transitions[2:]] == [("current", "12")]


def test_value_is_reported_again_after_the_source_returns():
    stabilizer, observation = ReadingStabilizer(2, 0.5), FrameObservation(make_reading("1"), PAPER)
    for _ in range(2):
        assert stabilizer.add_observation(observation) is None
        assert stabilizer.add_observation(observation).reading.text == "1"
        assert stabilizer.mark_unavailable().state == "unavailable"
        assert stabilizer.mark_unavailable() is None


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["12 3", "123", "12 3", "12 3", "123"], ["12 3"]),
        (["123", "12", "123", "123", "12", "123"], ["123"]),
        (["12", "123"] * 3, []),
        (["1.5"] * 6 + ["1,5"] * 6, ["1.5"]),
    ],
    ids=["intermittent gap", "intermittent miss", "never the shorter text", "point or comma"],
)
def test_outlier_frames_neither_delay_nor_repeat_a_reading(texts, expected):
    assert [text for _, _, text in list_transitions(texts)] == expected


def test_vote_combines_frames_and_masks_a_tie():
    frames = [make_reading("?2", guesses="7"), make_reading("1?", guesses="2")] * 2
    assert vote_reading(frames, 0.5).text == "12"
    assert vote_reading([make_reading("7", 0.7), make_reading("1", 0.7)] * 2, 0.5).text == "?"


def test_other_text_from_the_same_pixels_needs_the_longer_delay():
    texts = ["2015"] * 4 + ["2045"] * 6 + ["2015"] * 4 + ["2045"] * 12
    assert list_transitions(texts) == [(4, "current", "2015"), (26, "current", "2045")]
