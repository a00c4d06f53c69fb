"""The work of `inkread table` on one page."""

from dataclasses import dataclass
from pathlib import Path

from inkread.imaging.pages import Page
from inkread.output.annotation import write_annotation
from inkread.reader import Reader
from inkread.tables.annotation import draw_tables
from inkread.tables.results import Table


@dataclass(frozen=True)
class TablePageReader:
    """A task for batch.process_inputs."""

    annotation_directory: Path | None = None

    def __call__(self, reader: Reader, page: Page) -> list[Table]:
        tables = reader.read_tables(page)
        if self.annotation_directory and tables:
            image = draw_tables(page.decode_color(), tables)
            write_annotation(self.annotation_directory, page, image)
        return tables
