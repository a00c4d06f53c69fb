import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import forms
from helpers.images import render_photo
from inkread import Box, Reading, Region
from inkread.forms.box_lines import erase_digit_boxes
from inkread.forms.constrained_decoder import decode_with_constraints
from inkread.geometry import RotatedBox
from inkread.layout.number_parser import parse_numbers
from inkread.recognition.base import Character, LineSegment


def decode_line(items, **constraints):
    """Each item is a character, or a dictionary of the probabilities of one digit."""
    characters = []
    for index, item in enumerate(items):
        distribution = item if isinstance(item, dict) else {item: 0.99}
        text = max(distribution, key=distribution.get)
        probabilities = [distribution.get(digit, 0.001) for digit in "0123456789"]
        box = Box(30 * index, 0, 24, 40)
        characters.append(Character(text, box, distribution[text], 1.0, probabilities))
    reading = Reading(tuple(parse_numbers(characters, min_confidence=0.5)))
    segments = [LineSegment(RotatedBox(0, 0, 1, 1), characters)]
    region = Region("field", (0, 0, 300, 50), **constraints)
    return decode_with_constraints(region, reading, segments)


@pytest.mark.parametrize(
    ("items", "constraints", "expected"),
    [
        ("2 7 3 5 4", {"digits": 5}, "27354"),
        ("27 354", {}, "27 354"),
        ("27 354", {"digits": 4}, "27 354"),
        ("27x354", {"digits": 5}, "27 354"),
        ("27-354", {"digits": 5}, "27 354"),
        ("27 -354", {"digits": 5}, "27 -354"),
        ("27       354", {"digits": 5}, "27 354"),
        ("1 2 . 5 0", {"digits": 4, "decimals": 2}, "12.50"),
        ("12 50", {"digits": 4, "decimals": 2}, "12 50"),  # no point is invented
        ("2 7 ? 5 4", {"digits": 5}, "27?54"),
        ("27?4", {"digits": 3}, "27?4"),
        ([{"7": 0.6, "2": 0.38}, "8"], {"max": 50}, "28"),
        ([{"7": 0.6, "2": 0.38}, "8"], {"max": 80}, "78"),
        ([{"7": 0.9, "2": 0.09}, "8"], {"max": 50}, "78"),
        ([{"7": 0.55, "2": 0.25, "1": 0.2}, "8"], {"max": 50}, "78"),
        ([{"7": 0.49, "2": 0.48}, "8"], {"max": 50}, "?8"),
    ],
)
def test_text_changes_only_where_the_characters_support_it(items, constraints, expected):
    assert decode_line(items, **constraints).text == expected


@given(
    st.lists(
        st.sampled_from([*"0127 ?.-x", {"7": 0.6, "1": 0.39}, {"7": 0.45, "1": 0.4}]), max_size=7
    ),
    st.none() | st.integers(1, 5),
    st.none() | st.integers(0, 500),
)
def test_constraint_never_removes_an_unreadable_mark_or_raises_a_confidence(items, digits, maximum):
    raw, decoded = decode_line(items), decode_line(items, digits=digits, max=maximum)
    assert decoded.text.count("?") == raw.text.count("?")
    raw_digits, decoded_digits = ([d for n in r.numbers for d in n.digits] for r in (raw, decoded))
    pairs = zip(decoded_digits, raw_digits, strict=True)
    assert all(new.confidence <= old.confidence for new, old in pairs)


@pytest.mark.parametrize("tilt", [0, 2])
@pytest.mark.parametrize("values", [["27354", "48", "602"], ["41812", "71", "310"], None])
def test_boxed_digits_are_one_number(reader, values, tilt):
    form = forms.make_form(2, "comb")
    regions, sheet = form.get_regions(), forms.render_sheet(form, values)
    rotation = cv2.getRotationMatrix2D(regions[1].box.center, tilt, 1)
    sheet = cv2.warpAffine(sheet, rotation, form.size, borderValue=255)
    results = reader.read_regions(sheet, regions).values()
    assert [result.text for result in results] == (values or ["", "", ""])
    assert not any(result.flag_reason for result in results)


def test_handwritten_ones_are_not_taken_for_box_lines():
    crop = render_photo("111", height=60, size=(200, 76), gap=0.8)
    framed = cv2.rectangle(crop.copy(), (0, 0), (199, 75), 30, 2)
    assert np.array_equal(erase_digit_boxes(crop, 3), crop)
    assert np.array_equal(erase_digit_boxes(framed, 3), framed)
