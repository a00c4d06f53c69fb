"""The CSV file of --records: one row for each sheet, and one column for each region."""

import codecs
from collections.abc import Sequence
from pathlib import Path

from inkread.errors import InkreadError, UsageError
from inkread.output.csv_append import append_csv_rows
from inkread.output.csv_writer import format_csv
from inkread.regions import RegionResult

RECORDS_SIGNATURE = rb"\A(\xef\xbb\xbf)?file,page,[^\r\n]+,doubt\r?\n"
READ_COLUMNS = ("file", "page")
WATCH_COLUMNS = ("time", "source")


def build_record_header(origin_columns: Sequence[str], region_names: Sequence[str]) -> list[str]:
    """A region that has the name of a fixed column gets the suffix " (region)"."""
    if not region_names:
        raise UsageError("--records writes one column for each region. Give at least one --roi")
    fixed_columns = (*origin_columns, "doubt")
    names = [f"{name} (region)" if name in fixed_columns else name for name in region_names]
    return [*origin_columns, *names, "doubt"]


def build_record_row(origin: Sequence[object], results: Sequence[RegionResult]) -> list[object]:
    """The last cell names each flagged region with its reason, or one reason that all share."""
    reasons = {result.name: result.flag_reason for result in results if result.flag_reason}
    if len(reasons) == len(results) > 1 and len(set(reasons.values())) == 1:
        doubt = results[0].flag_reason
    else:
        doubt = "; ".join(f"{name}: {reason}" for name, reason in reasons.items())
    return [*origin, *(" / ".join(result.text.splitlines()) for result in results), doubt]


class RecordLog:
    """The append-only --records file of `watch`."""

    def __init__(self, path: Path, region_names: Sequence[str]) -> None:
        columns = build_record_header(WATCH_COLUMNS, region_names)
        self._path, self._header = path, format_csv([columns]).encode()
        append_csv_rows(path, self._header, b"", "--records")  # fail at start-up
        with path.open("rb") as file:
            header = file.readline(2 * len(self._header)).removeprefix(codecs.BOM_UTF8)
        if header.replace(b'"', b"").strip() != self._header.strip():
            raise InkreadError(
                f"{path} does not have the columns {','.join(columns)}. Give a new --records"
            )

    def append_record(self, time: str, source: str, results: Sequence[RegionResult]) -> None:
        row = format_csv([build_record_row((time, source), results)])
        append_csv_rows(
            self._path, self._header, row.encode(errors="backslashreplace"), "--records"
        )
