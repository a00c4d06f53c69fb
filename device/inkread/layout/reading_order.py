"""Grouping numbers into lines, and sorting the lines from the top."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from inkread.config import LAYOUT
from inkread.geometry import RotatedBox
from inkread.results import Number, Reading
from inkread.utils.statistics import compute_mean, compute_median


class ParsedSegment(NamedTuple):
    region: RotatedBox
    numbers: list[Number]  # not empty


class _LineEnd(NamedTuple):
    """The center of a line's last digit in deskewed coordinates, and the line's height there."""

    x: float
    y: float
    height: float


def sort_reading_order(segments: Sequence[ParsedSegment]) -> Reading:
    """Join the segments that continue each other into lines, and number those from the top."""
    angles = [s.region.angle for s in segments if s.region.length > 2 * s.region.height]
    page = RotatedBox(0, 0, 0, 0, compute_median(angles) if angles else 0.0)

    def get_position(number: Number, digit_index: int) -> tuple[float, float]:
        return page.project_point(*number.digits[digit_index].box.center)

    lines: list[list[Number]] = []
    ends: list[_LineEnd] = []
    for region, numbers in sorted(segments, key=lambda s: get_position(s.numbers[0], 0)):
        x, y = get_position(numbers[0], 0)
        offsets = [
            abs(y - end.y) / max(region.height, end.height)
            if x - end.x > end.height / 4
            else math.inf
            for end in ends
        ]
        end = _LineEnd(*get_position(numbers[-1], -1), region.height)
        if offsets and (offset := min(offsets)) < LAYOUT.max_line_offset:
            lines[index := offsets.index(offset)] += numbers
            ends[index] = end
        else:
            lines.append(list(numbers))
            ends.append(end)
    if len(lines) > 1:
        lines.sort(key=lambda line: compute_mean([get_position(number, 0)[1] for number in line]))
    return Reading(
        tuple(
            Number(number.text, number.box, number.confidence, number.digits, line_number)
            for line_number, line in enumerate(lines, 1)
            for number in line
        )
    )
