"""Axis-aligned and rotated boxes, and an index for finding a box's neighbors."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

Item = TypeVar("Item")


class Box(NamedTuple):
    """An axis-aligned rectangle in the pixels of the image as given, after its EXIF rotation."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def compute_union(cls, boxes: Iterable["Box"]) -> "Box":
        edges = [(x, y, x + width, y + height) for x, y, width, height in boxes]
        lefts, tops, rights, bottoms = zip(*edges, strict=True)
        x, y = min(lefts), min(tops)
        return cls(x, y, max(rights) - x, max(bottoms) - y)

    @property
    def center(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    def clip_to_size(self, width: int, height: int) -> "Box":
        """Return the part inside an image of this size, at least one pixel wide and high."""
        x, y, box_width, box_height = self
        if x >= 0 and y >= 0 and x + box_width <= width and y + box_height <= height:
            return self
        left, top = min(max(x, 0), width - 1), min(max(y, 0), height - 1)
        right, bottom = min(x + box_width, width), min(y + box_height, height)
        return Box(left, top, max(right - left, 1), max(bottom - top, 1))

    def compute_overlap(self, other: "Box") -> float:
        """Return the area of the intersection as a fraction of the smaller box's area."""
        width = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        height = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        smaller_area = min(self.width * self.height, other.width * other.height)
        return max(width, 0) * max(height, 0) / smaller_area

    def rotate_clockwise(self, image_height: int) -> "Box":
        """Return this box after a quarter turn of an image that is `image_height` pixels high."""
        return Box(image_height - self.y - self.height, self.x, self.height, self.width)


class RotatedBox(NamedTuple):
    """A text region: a rectangle centered on (x, y), in image pixels."""

    x: float
    y: float
    length: float
    height: float
    angle: float = 0.0  # radians, clockwise
    is_light_on_dark: bool = False
    score: float = 1.0  # the detector's mean probability

    def project_point(self, x: float, y: float) -> tuple[float, float]:
        """Return the point's offsets from the center, along and across the line."""
        x, y, cos, sin = x - self.x, y - self.y, math.cos(self.angle), math.sin(self.angle)
        return cos * x + sin * y, cos * y - sin * x

    def contains_point(self, x: float, y: float) -> bool:
        along, across = self.project_point(x, y)
        return abs(along) <= self.length / 2 and abs(across) <= self.height / 2

    def extend_to_include(self, other: "RotatedBox") -> "RotatedBox":
        """Return the smallest box at this angle that holds both, given that they are parallel."""
        along, across = self.project_point(other.x, other.y)
        left = min(-self.length / 2, along - other.length / 2)
        right = max(self.length / 2, along + other.length / 2)
        top = min(-self.height / 2, across - other.height / 2)
        bottom = max(self.height / 2, across + other.height / 2)
        along, across = (left + right) / 2, (top + bottom) / 2
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        x, y = self.x + cos * along - sin * across, self.y + sin * along + cos * across
        score = max(self.score, other.score)
        return RotatedBox(
            x, y, right - left, bottom - top, self.angle, self.is_light_on_dark, score
        )

    def compute_bounding_box(self) -> Box:
        cos, sin = abs(math.cos(self.angle)), abs(math.sin(self.angle))
        width, height = cos * self.length + sin * self.height, cos * self.height + sin * self.length
        left, top = round(self.x - width / 2), round(self.y - height / 2)
        return Box(left, top, max(round(width), 1), max(round(height), 1))

    def rotate_clockwise(self, image_height: int) -> "RotatedBox":
        """Return this box after a quarter turn of an image that is `image_height` pixels high."""
        return self._replace(x=image_height - self.y, y=self.x, angle=self.angle + math.pi / 2)


class RowIndex(Generic[Item]):
    """Items bucketed by image row, so that a neighbor query does not scan a whole page."""

    def __init__(self, row_height: float) -> None:
        self._row_height = max(row_height, 1.0)
        self._rows: defaultdict[int, list[Item]] = defaultdict(list)

    def add_item(self, item: Item, box: Box) -> None:
        first, last = int(box.y // self._row_height), int((box.y + box.height) // self._row_height)
        for row in range(first, last + 1):
            self._rows[row].append(item)

    def find_items(self, y: float) -> list[Item]:
        """Return the items whose boxes span `y`, and possibly others close to it."""
        return self._rows.get(int(y // self._row_height), [])
