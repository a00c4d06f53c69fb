"""One self-contained HTML page of sections, each with text, tables and figures."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment

from inkread.array_types import ImageArray
from inkread.imaging.codec import encode_image
from inkread.utils.atomic_write import write_file


@dataclass(frozen=True)
class Figure:
    png: bytes
    caption: str

    @classmethod
    def from_image(cls, image: ImageArray, caption: str) -> "Figure":
        return cls(encode_image(image), caption)

    @property
    def uri(self) -> str:
        return "data:image/png;base64," + b64encode(self.png).decode()


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[object]]  # the first row is the header


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[object]  # figures, tables and paragraphs


def write_page(path: Path, title: str, subtitle: str, sections: Sequence[Section]) -> None:
    source = Path(__file__).with_name("page.html").read_text("utf-8")
    template = Environment(autoescape=True, trim_blocks=True).from_string(source)
    write_file(path, template.render(title=title, subtitle=subtitle, sections=sections))
