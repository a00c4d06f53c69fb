"""Deciding whether a page is sideways or upside down, and mapping its results back."""

import math
from dataclasses import replace

from inkread.charset import DIGITS
from inkread.config import LAYOUT
from inkread.recognition.base import LineSegment
from inkread.results import Reading

MAX_UPRIGHT_ANGLE = math.radians(55)


def propose_quarter_turns(segments: list[LineSegment]) -> tuple[int, ...]:
    """Return the counterclockwise quarter turns at which the page may read better."""
    total = rotated = 0.0
    for region, characters, rotation_probability in segments:
        area = region.length * region.height * region.score * bool(characters)
        total += area
        rotated += area * (1.0 if abs(region.angle) > MAX_UPRIGHT_ANGLE else rotation_probability)
    return (1, 2, 3) if rotated > LAYOUT.min_rotated_fraction * total else ()


def score_orientation(segments: list[LineSegment]) -> float:
    """Return the expected number of correct digits in the segments that are upright."""
    return sum(
        (1 - rotation_probability) * sum(c.confidence for c in characters if c.text in DIGITS)
        for region, characters, rotation_probability in segments
        if abs(region.angle) <= MAX_UPRIGHT_ANGLE
    )


def rotate_segment_clockwise(segment: LineSegment, image_height: int) -> LineSegment:
    characters = [c._replace(box=c.box.rotate_clockwise(image_height)) for c in segment.characters]
    return segment._replace(
        region=segment.region.rotate_clockwise(image_height), characters=characters
    )


def rotate_reading_clockwise(reading: Reading, image_height: int) -> Reading:
    return Reading(
        tuple(
            replace(
                number,
                box=number.box.rotate_clockwise(image_height),
                digits=tuple(
                    d._replace(box=d.box.rotate_clockwise(image_height)) for d in number.digits
                ),
            )
            for number in reading.numbers
        )
    )
