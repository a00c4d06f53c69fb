import csv
import io
from pathlib import Path

import cv2
import openpyxl
import pytest

from helpers.images import render_photo, save_image
from helpers.tables import render_table_photo
from inkread.geometry import Box
from inkread.output.workbook import build_workbook
from inkread.tables.formatters import PageTables
from inkread.tables.results import Cell, Table

ROWS = [["25", "", "34"], ["47", "53", "72"], ["", "28", "45"]]


@pytest.fixture(autouse=True)
def write_images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_image(Path("marks.png"), render_table_photo(ROWS))
    save_image(Path("note.png"), render_photo("42"))


def parse_csv(text):
    return list(csv.reader(io.StringIO(text)))


def load_workbook(texts, sources=("a.jpg",)):
    cells = tuple(
        Cell(text, "number", 1, Box(0, 0, 1, 1), is_uncertain="?" in text) for text in texts
    )
    pages = [PageTables(source, 1, [Table(Box(0, 0, 1, 1), (cells,))]) for source in sources]
    return openpyxl.load_workbook(io.BytesIO(build_workbook(pages)))


def test_csv_on_standard_output(run_cli):
    result = run_cli("table", "marks.png")
    assert (result.status, parse_csv(result.out)) == (0, ROWS)


def test_json_and_annotation(run_cli):
    (record,) = run_cli("table", "marks.png", "--json", "--annotate", "marked").objects
    (table,) = record.pop("tables")
    assert record == {"source": "marks.png", "page": 1} and list(table) == ["box", "rows"]
    assert [[cell["text"] for cell in row] for row in table["rows"]] == ROWS
    cell = table["rows"][0][1]
    assert " ".join(cell) == "text kind confidence uncertain box corners row_span column_span"
    assert cell["kind"] == "blank"
    x, y = cell["corners"][0]
    blue, _, red = cv2.imread("marked/marks.annotated.png")[y - 3 : y + 4, x - 3 : x + 4].T.astype(
        int
    )
    assert (blue - red).max() > 100


def test_an_image_without_a_table_fails_and_the_rest_are_read(run_cli):
    result = run_cli("table", "note.png", "marks.png")
    result.assert_failed("note.png", "no table")
    assert parse_csv(result.out) == [["marks.png table 1"], *ROWS]


@pytest.mark.parametrize("name", ["out.csv", "out.XLSX"])
def test_out_replaces_only_its_own_output(run_cli, name):
    for _ in range(2):
        assert run_cli("table", "marks.png", "marks.png", "--out", name)[:2] == (0, "")
    content = Path(name).read_bytes()
    run_cli("table", "note.png", "--out", name).assert_failed("no table")
    assert Path(name).read_bytes() == content
    if name == "out.csv":
        Path(name).write_text("name,mark\nMaria,25\n")
    else:
        workbook = openpyxl.load_workbook(name)
        assert workbook.sheetnames == ["marks", "marks (2)"]
        assert next(workbook.active.values) == (25, None, 34)
        workbook.properties.lastModifiedBy = "A spreadsheet"
        workbook.save(name)
    run_cli("table", "marks.png", "--out", name).assert_failed("overwrite", status=2)


def test_unknown_output_format(run_cli):
    run_cli("table", "marks.png", "--out", "a.ods").assert_failed(".csv or .xlsx", status=2)


def test_workbook_numbers_keep_their_decimals():
    (row,) = load_workbook(["12", "-,5", "0,750", "1,250", "1.234,50"]).active.rows
    assert [(cell.value, cell.number_format) for cell in row] == [
        (12, "0"),
        (-0.5, "0.0"),
        (0.75, "0.000"),
        (1.25, "0.000"),
        (1234.5, "0.00"),
    ]


def test_workbook_texts_stay_as_written_and_uncertain_ones_are_highlighted():
    texts = ["08", "14:30", "12/03", "14-03", "13.03.27", "1,250", "1" * 16, "=1+1", "-?"]
    (row,) = load_workbook(texts).active.rows
    assert [(cell.value, cell.data_type) for cell in row] == [(text, "s") for text in texts]
    assert [cell.value for cell in row if cell.fill.fill_type] == ["-?"]


def test_worksheet_names_are_valid_and_unique():
    sources = ["a/x.jpg", "b/X.png", "'[1]:*?'.jpg", "y" * 40, "y" * 41, "History.pdf"]
    assert load_workbook(["1"], sources).sheetnames == [
        "x",
        "X (2)",
        "__1_____",
        "y" * 31,
        "y" * 27 + " (2)",
        "History (2)",
    ]
