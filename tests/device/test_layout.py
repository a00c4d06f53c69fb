"""Number parsing, filtering, reading order and orientation, on constructed characters."""

import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inkread.detection import channels
from inkread.detection.detector import DetectionMap
from inkread.geometry import Box, RotatedBox
from inkread.layout.filters import mark_omitted_digits, reject_false_positives, suppress_duplicates
from inkread.layout.number_parser import parse_numbers
from inkread.layout.orientation import propose_quarter_turns
from inkread.layout.reading_order import ParsedSegment, sort_reading_order
from inkread.recognition.base import Character, LineSegment


def build_segment(text, x=0, y=0, angle=0.0, confidence=0.99):
    """Characters are 20 by 30 pixels, and the first has its corner at (x, y). "_" is a gap."""
    dx, dy = 20 * math.cos(angle), 20 * math.sin(angle)
    characters = [
        Character(each, Box(round(x + dx * i), round(y + dy * i), 20, 30), confidence, confidence)
        for i, each in enumerate(text)
        if each != "_"
    ]
    middle = (len(text) - 1) / 2
    region = RotatedBox(x + 10 + dx * middle, y + 15 + dy * middle, 20 * len(text), 30, angle)
    return LineSegment(region, characters)


def parse_text(segment, min_confidence=0.5):
    return " ".join(number.text for number in parse_numbers(segment.characters, min_confidence))


def sort_text(segments):
    parsed = [ParsedSegment(s.region, parse_numbers(s.characters, 0.5)) for s in segments]
    return sort_reading_order(parsed).text


@pytest.mark.parametrize(
    ("characters", "expected"),
    [
        ("12.5 -7", "12.5 -7"),
        (".5 -.75", ".5 -.75"),
        ("x.5", "5"),
        ("14:30 12/03/2026", "14:30 12/03/2026"),
        ("98x1/x4x7x", "98 1 4 7"),
        ("9-1", "9 1"),
        ("1.000.-", "1.000"),
        ("3?6", "3?6"),
        ("?? 4", "? 4"),
        ("-.:/", ""),
    ],
)
def test_characters_parse_to_numbers(characters, expected):
    assert parse_text(build_segment(characters)) == expected


@settings(derandomize=True, deadline=None)
@given(st.text("0123456789.,-:/ x", max_size=20))
def test_parsing_keeps_every_digit_in_order(characters):
    assert re.findall(r"\d", parse_text(build_segment(characters))) == re.findall(r"\d", characters)


def test_doubtful_large_digits_do_not_suppress_a_certain_one_inside_them():
    certain, doubtful = build_segment("2"), build_segment("13", confidence=0.6)
    assert [parse_text(each) for each in suppress_duplicates([certain, doubtful])] == ["2", "3"]


def test_character_below_min_confidence_is_masked_and_keeps_its_guess():
    characters = build_segment("47").characters
    characters[1] = characters[1]._replace(confidence=0.4)
    (number,) = parse_numbers(characters, 0.5)
    assert (number.text, number.digits[1].guess) == ("4?", "7")
    assert number.confidence == pytest.approx(0.99 * 0.4)


def test_digit_that_only_the_detector_sees_is_marked():
    outputs = np.full((30, 60, len(channels.INK_CLASSES)), -8, np.float32)
    outputs[6:9, [5, 15, 25, 35], channels.DIGIT_CENTER] = 8
    assert (
        parse_text(mark_omitted_digits(build_segment("30_6"), DetectionMap(outputs, 2))) == "30?6"
    )
    assert (
        parse_text(mark_omitted_digits(build_segment("3046"), DetectionMap(outputs, 2))) == "3046"
    )


def test_weak_digit_needs_support_from_the_rest_of_the_image():
    weak, strong, empty = (
        build_segment("1", confidence=0.88),
        build_segment("2735"),
        build_segment("_"),
    )
    assert reject_false_positives([weak]) == []
    assert reject_false_positives([weak, strong]) == [weak, strong]
    assert reject_false_positives([weak, strong, *[empty] * 8]) == [strong]


def test_digit_in_two_crops_is_read_once():
    first, second = build_segment("123"), build_segment("34", x=40)
    first = first._replace(region=build_segment("12").region)  # the 3 is in its margin
    assert [parse_text(segment) for segment in suppress_duplicates([first, second])] == ["12", "34"]
    overlapping = suppress_duplicates([build_segment("23", x=20), build_segment("1234")])
    assert [parse_text(segment) for segment in overlapping] == ["", "1234"]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(-0.78, 0.78), st.permutations(range(6)))
def test_reading_order_is_independent_of_tilt_and_input_order(angle, order):
    segments = []
    for index in order:
        along, across = 150 * (index % 2), 45 * (index // 2)
        x = along * math.cos(angle) - across * math.sin(angle)
        y = along * math.sin(angle) + across * math.cos(angle)
        segments.append(build_segment(str(index) * 4, x, y, angle))
    assert sort_text(segments) == "0000 1111\n2222 3333\n4444 5555"


def test_other_orientations_are_proposed_only_by_most_of_the_text():
    upright = build_segment("12345")
    upside_down = build_segment("12")._replace(rotation_probability=0.95)
    assert propose_quarter_turns([upright, upside_down]) == ()
    assert propose_quarter_turns([upside_down]) == (1, 2, 3)
    assert propose_quarter_turns([build_segment("123", angle=1.5)]) == (1, 2, 3)
    assert propose_quarter_turns([]) == ()
