"""The text, JSON and CSV forms of one page's results."""

from collections.abc import Sequence
from typing import Any

from inkread.output.csv_writer import NUMBER_COLUMNS, build_number_rows
from inkread.regions import RegionResult
from inkread.results import Reading

NUMBERS_CSV_SIGNATURE = rb"\A(\xef\xbb\xbf)?file,line,text,x,y,width,height,confidence"


def merge_readings(results: Sequence[RegionResult]) -> Reading:
    """Return one Reading with the numbers of all `results`."""
    return Reading(tuple(number for result in results for number in result.reading.numbers))


def format_page_text(results: Sequence[RegionResult], label: str = "") -> str:
    """Return the text of `results`, with `label` and a colon before each line if it is given."""
    text = "\n".join(map(str, results))
    if not label:
        return text
    label = label if label.isprintable() else ascii(label)
    return "\n".join(f"{label}: {line}".rstrip() for line in text.split("\n"))


def format_page_record(
    name: str, page_number: int, results: Sequence[RegionResult]
) -> dict[str, Any]:
    """Return the object that `read --json` prints for one page."""
    record = {"source": name, "page": page_number, **merge_readings(results).to_dict()}
    if results[0].region is not None:
        record["text"] = "\n".join(result.text for result in results if result.text)
        record["regions"] = {result.name: result.to_dict() for result in results}
    return record


def build_csv_header(has_regions: bool) -> list[object]:
    """Return the header row of `read --csv`."""
    return ["file", *NUMBER_COLUMNS, *(("region", "doubt") if has_regions else ()), "page"]


def build_csv_rows(
    name: str, page_number: int, results: Sequence[RegionResult]
) -> list[list[object]]:
    """Return one row for each number, and one with empty cells for each result with no number."""
    empty_cells: list[object] = [""] * len(NUMBER_COLUMNS)
    rows = []
    for result in results:
        region_cells = (result.name, result.flag_reason or "") if result.region else ()
        for cells in build_number_rows(result.reading) or [empty_cells]:
            rows.append([name, *cells, *region_cells, page_number])
    return rows
