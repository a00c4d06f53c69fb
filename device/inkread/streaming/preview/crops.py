"""The part of an image that a person labels when correcting a number."""

from typing import Any, NamedTuple

from inkread.array_types import ImageArray
from inkread.charset import UNREADABLE
from inkread.geometry import Box
from inkread.regions import RegionResult
from inkread.results import Number

REVIEW_CONFIDENCE = 0.9  # numbers below this are queued for review
# In heights of the number. A dropped first or last digit must still be inside the crop.
HORIZONTAL_MARGIN = 1.0
VERTICAL_MARGIN = 0.4


class Correctable(NamedTuple):
    """A text that the page lets a person correct. Boxes are in the pixels of the whole image."""

    text: str
    box: Box
    crop_box: Box
    needs_review: bool

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


def list_correctables(result: RegionResult, size: tuple[int, int]) -> list[Correctable]:
    """Return a region as one item, and a whole image of `size` as one item for each number."""
    numbers = result.reading.numbers
    if result.region:
        box = Box(*result.region.box).clip_to_size(*size)
        needs_review = bool(result.flag_reason) or any(map(_needs_review, numbers))
        return [Correctable(result.text, box, box, needs_review and bool(numbers))]
    return [
        Correctable(
            number.text, number.box, _compute_crop_box(number, numbers, size), _needs_review(number)
        )
        for number in numbers
    ]


def crop_image(image: ImageArray, box: Box) -> ImageArray:
    x, y, width, height = box.clip_to_size(image.shape[1], image.shape[0])
    return image[y : y + height, x : x + width]


def _needs_review(number: Number) -> bool:
    return UNREADABLE in number.text or number.confidence < REVIEW_CONFIDENCE


def _compute_crop_box(number: Number, numbers: tuple[Number, ...], size: tuple[int, int]) -> Box:
    """Pad the number's box, by at most half of the gap to any other number."""
    x, y, width, height = number.box
    left = right = HORIZONTAL_MARGIN * height
    top = bottom = VERTICAL_MARGIN * height
    for other in numbers:
        other_x, other_y, other_width, other_height = other.box
        left_gap, right_gap = x - other_x - other_width, other_x - x - width
        top_gap, bottom_gap = y - other_y - other_height, other_y - y - height
        if other is number or max(left_gap, right_gap) > HORIZONTAL_MARGIN * height:
            continue
        if other.line != number.line and other_y < y:
            top = min(top, max(top_gap, 0) / 2)
        elif other.line != number.line:
            bottom = min(bottom, max(bottom_gap, 0) / 2)
        elif other_x < x:
            left = min(left, max(left_gap, 0) / 2)
        else:
            right = min(right, max(right_gap, 0) / 2)
    padded = (x - left, y - top, width + left + right, height + top + bottom)
    return Box(*(round(value) for value in padded)).clip_to_size(*size)
