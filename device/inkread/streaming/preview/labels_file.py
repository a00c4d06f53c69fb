"""Row updates to a labels.csv, which a person may also have edited in a spreadsheet."""

import codecs
import csv
import io
from pathlib import Path

from inkread.errors import InkreadError
from inkread.utils.atomic_write import write_file

DELIMITERS = ",;\t"
MAX_FILE_BYTES = 100 * 2**20


class LabelsFile:
    """The parsed file. Its delimiter, title lines and extra columns survive `save`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and path.stat().st_size > MAX_FILE_BYTES:
            raise InkreadError(f"{path} is over the limit of 100 MB. Pass another --collect")
        content = path.read_bytes() if path.exists() else b""
        self._encoding = "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
        text = content.decode(self._encoding, errors="surrogateescape")
        lines = io.StringIO(text if text.strip() else "file,text\r\n", newline="").readlines()
        header_index, self._delimiter, columns = self._find_header(lines)
        self._preamble = "".join(lines[:header_index])
        self._file_column, self._text_column = columns.index("file"), columns.index("text")
        try:
            self._header, *self._rows = csv.reader(
                lines[header_index:], delimiter=self._delimiter, skipinitialspace=True, strict=True
            )
        except csv.Error as error:
            raise InkreadError(f"{path} is not valid CSV: {error}. Check its quotes") from error

    def get_file_names(self) -> set[str]:
        return {self._get_file_name(row) for row in self._rows} - {""}

    def set_label(self, file_name: str, text: str) -> None:
        row = next((row for row in self._rows if self._get_file_name(row) == file_name), None)
        if row is None:
            self._rows.append(row := [])
        row += [""] * (len(self._header) - len(row))
        row[self._file_column], row[self._text_column] = file_name, text

    def save(self) -> None:
        output = io.StringIO()
        output.write(self._preamble)
        csv.writer(output, delimiter=self._delimiter).writerows([self._header, *self._rows])
        write_file(self.path, output.getvalue().encode(self._encoding, errors="surrogateescape"))

    def _get_file_name(self, row: list[str]) -> str:
        return row[self._file_column].strip() if len(row) > self._file_column else ""

    def _find_header(self, lines: list[str]) -> tuple[int, str, list[str]]:
        for index, line in enumerate(lines):
            for delimiter in DELIMITERS:
                columns = [cell.strip().strip('"').lower() for cell in line.split(delimiter)]
                if {"file", "text"} <= set(columns):
                    return index, delimiter, columns
        raise InkreadError(
            f"{self.path} has no UTF-8 header with the columns file and text. "
            "Add one, or pass another --collect"
        )
