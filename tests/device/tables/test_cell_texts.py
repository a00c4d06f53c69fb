"""Characters -> cell texts, without a model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inkread.geometry import Box
from inkread.recognition.base import Character
from inkread.tables.cell_reading import parse_cell
from inkread.tables.column_context import apply_column_context
from inkread.tables.grid import CellSpan


def parse_text(text, confidence=1.0):
    return parse_cell([Character(symbol, Box(0, 0, 1, 1), confidence) for symbol in text], 0.5)


def interpret_column(texts, variants=()):
    cells = {CellSpan(row, 0): parse_text(text) for row, text in enumerate(texts)}
    return list(apply_column_context(cells, lambda span: list(map(parse_text, variants))).values())


@pytest.mark.parametrize("text", ["08", "-.5", "0,75", "14:30", "12/03", "14-03", "13.03.27"])
def test_numbers_stay_as_written(text):
    assert parse_text(text) == (text, "number", 1.0, False, text)


@pytest.mark.parametrize(
    ("characters", "text", "kind"),
    [
        ("5 7", "57", "number"),
        ("12.", "12", "number"),
        ("12 xx", "12", "number"),
        ("1x3", "1?3", "unreadable"),
        ("??", "?", "unreadable"),
        ("xxxx 01 x62", "", "text"),
        ("x1", "", "text"),
        ("-", "", "mark"),
        ("x", "", "mark"),
    ],
)
def test_cell_kinds(characters, text, kind):
    assert parse_text(characters)[:2] == (text, kind)


def test_low_confidence_is_flagged_and_then_masked():
    assert parse_text("7", 0.7) == ("7", "number", 0.7, True, "7")
    assert parse_text("7", 0.4)[:4] == ("?", "unreadable", 0.4, True)


@given(st.text("0123456789.,-:/?x ", max_size=12))
def test_a_number_cell_has_every_digit(characters):
    cell = parse_text(characters)
    if cell.kind == "number":
        assert list(filter(str.isdigit, cell.text)) == list(filter(str.isdigit, characters))
    assert bool(cell.text) == (cell.kind in ("number", "unreadable"))


def test_a_column_of_ones_is_not_a_tally():
    assert [cell.text for cell in interpret_column(["1", "1", "11", "1"])] == ["1", "1", "11", "1"]


def test_cells_that_differ_from_their_column_are_flagged():
    cells = interpret_column(["xxxx", "28.7", "32.6", "342", "x", "34.7", "20.0", "18.2"])
    assert [index for index, cell in enumerate(cells) if cell.is_uncertain] == [3, 4]


@pytest.mark.parametrize(
    ("text", "variants", "expected"),
    [
        ("85", ["85", "8.5", "85"], "8.5"),
        ("85", ["85", "85", "85"], "8?5"),
        ("815", ["815", "815", "815"], "8?5"),
        ("10", ["10", "10", "10"], "10"),
    ],
)
def test_a_decimal_mark_is_added_only_if_the_image_shows_one(text, variants, expected):
    assert interpret_column(["7.5", "6.0", "9.5", "4.5", text], variants)[-1].text == expected


def test_readings_that_disagree_give_a_question_mark():
    cells = {CellSpan(0, 0): parse_text("17", 0.8)}
    variants = [parse_text(text, 0.8) for text in ("17", "11", "11")]
    assert apply_column_context(cells, lambda span: variants)[CellSpan(0, 0)].text == "1?"
