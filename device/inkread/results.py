"""The result types: a Reading holds Numbers, and a Number holds Digits."""

import re
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from inkread.geometry import Box

if TYPE_CHECKING:
    from decimal import Decimal

DEFAULT_MIN_CONFIDENCE = 0.5


class Digit(NamedTuple):
    """One digit of a Number."""

    text: str  # "0" to "9", or "?"
    box: Box
    confidence: float
    guess: str  # the most probable digit, even if `text` is "?"; "?" if it is crossed out


@dataclass(frozen=True)
class Number:
    """A sequence of digits with its sign and separators, as written."""

    text: str
    box: Box
    confidence: float  # the probability that every character is correct
    digits: tuple[Digit, ...]
    line: int = 1  # counted from 1 at the top

    @property
    def value(self) -> "Decimal | None":
        """The numeric value, or None if `text` has none: see parse_value."""
        return parse_value(self.text)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object of this number."""
        return {
            **_serialize_common_fields(self),
            "line": self.line,
            "digits": [_serialize_common_fields(digit) for digit in self.digits],
        }


@dataclass(frozen=True)
class Reading:
    """All numbers of one image, in reading order."""

    numbers: tuple[Number, ...] = ()

    @property
    def text(self) -> str:
        """The numbers, joined by spaces within a line and by newlines between lines."""
        lines = groupby(self.numbers, key=lambda number: number.line)
        return "\n".join(" ".join(number.text for number in line) for _, line in lines)

    def transform_boxes(
        self, size: tuple[int, int], scale: float = 1.0, origin: tuple[int, int] = (0, 0)
    ) -> "Reading":
        """Return a copy with every box multiplied by `scale`, offset by `origin`, and clipped.

        `size` is the (width, height) to clip to.
        """

        def transform_box(box: Box) -> Box:
            x, y, width, height = (round(value * scale) for value in box)
            return Box(x + origin[0], y + origin[1], width, height).clip_to_size(*size)

        def transform_number(number: Number) -> Number:
            if scale == 1 and origin == (0, 0) and number.box.clip_to_size(*size) is number.box:
                return number
            digits = tuple(digit._replace(box=transform_box(digit.box)) for digit in number.digits)
            return replace(number, box=transform_box(number.box), digits=digits)

        return Reading(tuple(map(transform_number, self.numbers)))

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object of this reading."""
        return {"text": self.text, "numbers": [number.to_dict() for number in self.numbers]}


def parse_value(text: str) -> "Decimal | None":
    """Return the value of one number's `text`, or None if it has no single interpretation.

    "." and "," can each be a decimal or a thousands separator. "21,5", "0.125" and "1.234,50"
    have one interpretation; "1,234" has two. Dates, times, and text with "?" have none.
    """
    from decimal import Decimal  # imported here to keep it out of the start-up time

    values = set()
    for point, separator in (".,", ",."):
        grouped = rf"[1-9][0-9]{{0,2}}(?:[{separator}][0-9]{{3}})+"
        if re.fullmatch(rf"-?(?:[0-9]+|{grouped}|(?=[{point}][0-9]))(?:[{point}][0-9]+)?", text):
            values.add(Decimal(text.replace(separator, "").replace(point, ".")))
    return values.pop() if len(values) == 1 else None


def _serialize_common_fields(item: Digit | Number) -> dict[str, Any]:
    return {"text": item.text, "box": list(item.box), "confidence": round(item.confidence, 4)}
