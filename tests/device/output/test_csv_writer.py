from pathlib import Path

import pytest

from inkread.output.csv_writer import collect_csv_rows, escape_formula


@pytest.mark.parametrize("cell", ["=1+1", "+1", "@A1", " =1", "\t1", "-1+1", "-", "-1:30"])
def test_formula_is_escaped(cell):
    assert escape_formula(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["-7", "-1.000,50", "-.75", "007", "a=b", ""])
def test_number_or_plain_text_is_unchanged(cell):
    assert escape_formula(cell) == cell


def test_rows_of_an_interrupted_job_never_replace_a_file():
    for attempt in range(3):
        with pytest.raises(KeyboardInterrupt), collect_csv_rows(Path("a.csv"), ["n"]) as rows:
            rows.append([attempt])
            raise KeyboardInterrupt
    names = ["a.csv", "a.partial.csv", "a.partial2.csv"]
    assert [Path(name).read_text() for name in names] == ["n\n0\n", "n\n1\n", "n\n2\n"]
