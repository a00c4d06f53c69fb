"""Reader.read_tables on generated photos."""

import cv2
import numpy as np
import pytest

from helpers.images import render_photo
from helpers.tables import (
    add_paper_lines,
    make_number_rows,
    photograph_sheet,
    render_table_ink,
    render_table_photo,
)
from inkread.assets import SAMPLE_PATH

ROWS = make_number_rows(6, 4)


def get_texts(table):
    return [[cell.text for cell in row] for row in table.rows]


def assert_table(table, expected_rows):
    """The grid and its blank cells must be exact. The model may misread one number."""
    actual, expected = np.array(get_texts(table)), np.array(expected_rows)
    assert (actual != "").tolist() == (expected != "").tolist(), actual
    assert (actual != expected).sum() <= 1, actual


@pytest.mark.parametrize(
    ("row_rules", "column_rules", "has_frame"),
    [
        ("printed", "printed", True),
        ("printed", "printed", False),
        ("faint", "faint", True),
        ("dotted", "dotted", True),
        ("drawn", "drawn", True),
        ("printed", "none", True),
        ("none", "printed", True),
        ("none", "none", False),
    ],
)
def test_rule_styles(reader, row_rules, column_rules, has_frame):
    options = {"row_rules": row_rules, "column_rules": column_rules, "has_frame": has_frame}
    (table,) = reader.read_tables(render_table_photo(ROWS, **options))
    assert_table(table, ROWS)


@pytest.mark.parametrize("seed", range(4))
def test_random_tilt_perspective_and_curl(reader, seed):
    rng = np.random.default_rng(seed)
    rows = make_number_rows(rng.integers(3, 9), rng.integers(2, 6), seed)
    distortions = rng.uniform((-35, 0, -0.02), (35, 0.25, 0.02))
    (table,) = reader.read_tables(photograph_sheet(render_table_ink(rows), *distortions, seed=seed))
    assert_table(table, rows)


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_rotated_page_keeps_boxes_in_image_pixels(reader, quarter_turns):
    ink = render_table_ink(ROWS)
    (table,) = reader.read_tables(np.rot90(photograph_sheet(ink), quarter_turns).copy())
    assert_table(table, ROWS)
    is_first_cell = np.zeros_like(ink)
    is_first_cell[60:120, 60:190] = 1
    expected_mask = np.rot90(photograph_sheet(is_first_cell, has_desk=False), quarter_turns) < 60
    expected_box = cv2.boundingRect(expected_mask.astype(np.uint8, order="C"))
    assert table.rows[0][0].box == pytest.approx(expected_box, abs=4)


@pytest.mark.parametrize(("is_squared", "rules"), [(False, "none"), (True, "drawn")])
def test_lines_of_the_paper_add_no_rows_or_columns(reader, is_squared, rules):
    ink = np.pad(render_table_ink(ROWS, row_rules=rules, column_rules=rules), 120)
    photo = photograph_sheet(add_paper_lines(ink, 30 if is_squared else 60, is_squared), tilt=2)
    (table,) = reader.read_tables(photo)
    assert_table(table, ROWS)


def test_several_tables_are_in_reading_order(reader):
    expected = [make_number_rows(3, 3, seed) for seed in range(3)]
    inks = [render_table_ink(rows) for rows in expected]
    page = np.block([[inks[0], inks[1]], [inks[2], np.zeros_like(inks[2])]])
    tables = reader.read_tables(photograph_sheet(page, tilt=3))
    for table, rows in zip(tables, expected, strict=True):
        assert_table(table, rows)


def test_merged_header_and_words(reader):
    rows = [["Name", "Marks of the term", "", "Total"], *(["Maria", *row[1:]] for row in ROWS)]
    (table,) = reader.read_tables(render_table_photo(rows, merged=[(0, 1)]))
    assert [(cell.kind, cell.column_span) for cell in table.rows[0]] == [
        ("text", 1),
        ("text", 2),
        ("merged", 1),
        ("text", 1),
    ]
    assert_table(table, [[""] * 4, *(["", *row[1:]] for row in ROWS)])


def test_writing_that_crosses_a_rule_stays_in_its_row(reader):
    (table,) = reader.read_tables(render_table_photo(ROWS, text_fraction=0.6, text_drop=0.3))
    assert_table(table, ROWS)


def test_ones_are_numbers_but_tallies_and_dashes_are_not(reader):
    columns = [["1", "27", "1", "11", "35", "-"], ["111", "1111", "11", "111", "1", "-"]]
    (table,) = reader.read_tables(render_table_photo(list(zip(*columns, strict=True))))
    assert get_texts(table) == [[text.strip("-"), ""] for text in columns[0]]
    assert {row[1].kind for row in table.rows} == {"mark"}


def test_blank_form_keeps_its_cells(reader):
    rows = [["Name", "Test", "Total"], *[[""] * 3] * 5]
    (table,) = reader.read_tables(render_table_photo(rows))
    assert [[cell.kind for cell in row] for row in table.rows[1:]] == [["blank"] * 3] * 5


def test_a_circle_around_a_number_is_not_a_digit(reader):
    ink = render_table_ink(ROWS, cell_size=(130, 80), text_fraction=0.4)
    for column in range(4):
        cv2.ellipse(ink, (145 + 130 * column, 120), (45, 31), 0, 0, 360, 0.7, 2)
    (table,) = reader.read_tables(photograph_sheet(ink, tilt=2))
    assert_table(table, ROWS)


def test_light_numbers_on_a_dark_fill(reader):
    ink = render_table_ink(ROWS)
    ink[62:118, 62:578] = 0.7 - ink[62:118, 62:578].clip(0, 0.7)
    (table,) = reader.read_tables(photograph_sheet(ink, tilt=2))
    assert_table(table, ROWS)


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((1, 1), np.uint8),
        np.full((40, 3000), 255, np.uint8),
        np.random.default_rng(0).integers(0, 256, (300, 400), np.uint8),
        render_photo("12.5 -7\n3046 98"),
        SAMPLE_PATH,
        photograph_sheet(add_paper_lines(np.zeros((400, 500), np.float32), 30, is_squared=True)),
    ],
    ids=["one-pixel", "narrow", "noise", "two-lines", "ruled-paper", "squared-paper"],
)
def test_image_without_a_table(reader, image):
    assert reader.read_tables(image) == []
