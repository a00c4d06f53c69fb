"""The result types: a Table holds rows of Cells."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from inkread.geometry import Box
from inkread.results import parse_value

if TYPE_CHECKING:
    from decimal import Decimal

CellKind: TypeAlias = Literal["number", "unreadable", "blank", "text", "mark", "merged"]


@dataclass(frozen=True)
class Cell:
    """One position of a table. A merged cell stands in its first position, and covers others."""

    text: str  # a number as written, with "?" for what is unreadable; otherwise empty
    kind: CellKind
    confidence: float
    box: Box
    corners: tuple[tuple[int, int], ...] = ()  # clockwise from the cell's own top left
    row_span: int = 1
    column_span: int = 1
    is_uncertain: bool = False  # a person should compare this cell with the image

    @property
    def value(self) -> "Decimal | None":
        """The numeric value, or None if `text` has none, as for Number.value."""
        return parse_value(self.text)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object of this cell."""
        return {
            "text": self.text,
            "kind": self.kind,
            "confidence": round(self.confidence, 4),
            "uncertain": self.is_uncertain,
            "box": list(self.box),
            "corners": [list(corner) for corner in self.corners],
            "row_span": self.row_span,
            "column_span": self.column_span,
        }


@dataclass(frozen=True)
class Table:
    """A grid of cells. Every row has one cell for each column."""

    box: Box
    rows: tuple[tuple[Cell, ...], ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object of this table."""
        return {"box": list(self.box), "rows": [[c.to_dict() for c in row] for row in self.rows]}
