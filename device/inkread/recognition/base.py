"""The interface of a recognizer, and what it returns."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from inkread.geometry import Box, RotatedBox
from inkread.imaging.resize import ImagePyramid


class Character(NamedTuple):
    text: str  # a digit, a punctuation mark, UNREADABLE, OTHER or a space
    box: Box
    confidence: float  # the probability that `text` is right
    presence: float = 1.0  # the probability of its class group: for a digit, of being any digit
    probabilities: Sequence[float] = ()  # of the digits 0 to 9; empty if unknown


class LineSegment(NamedTuple):
    """The characters of one text region, from left to right."""

    region: RotatedBox
    characters: list[Character]
    rotation_probability: float = 0.0


class Recognizer(Protocol):
    def recognize_region(self, pyramid: ImagePyramid, region: RotatedBox) -> LineSegment: ...
