"""Decoding a region's characters under its constraints."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from inkread.charset import DIGITS, UNREADABLE
from inkread.forms.config import DECODING
from inkread.geometry import Box
from inkread.recognition.base import Character, LineSegment
from inkread.regions import Region
from inkread.results import Digit, Number, Reading


def decode_with_constraints(
    region: Region, reading: Reading, segments: Sequence[LineSegment]
) -> Reading:
    """Return a reading that fits the constraints of `region` if the image supports exactly one.

    Otherwise return `reading`, which its violation then flags. `segments` are the characters that
    `reading` was parsed from. A "?" is never replaced or removed.
    """
    if not reading.numbers or not region.find_constraint_violation(reading.text):
        return reading
    characters = [each for segment in segments for each in segment.characters if each.text != " "]
    number = _join_numbers(reading.numbers, characters, region.digits)
    if number is None:
        return reading
    if UNREADABLE in number.text or not region.find_constraint_violation(number.text):
        return Reading((number,))
    edits = [
        (odds, edited)
        for odds, edited in _generate_edits(number, characters)
        if not region.find_constraint_violation(edited.text)
    ]
    if edits:
        odds, edited = max(edits, key=lambda edit: edit[0])
        other_odds = sum(each for each, _ in edits) - odds
        if odds >= max(DECODING.min_edit_odds, DECODING.min_edit_margin * other_odds):
            return Reading((edited,))
    return reading


def _join_numbers(
    numbers: Sequence[Number], characters: Sequence[Character], digit_count: int | None
) -> Number | None:
    """Return `numbers` as one, if they are `digit_count` digits in a row with nothing between."""
    if len(numbers) == 1:
        return numbers[0]
    if sum(len(number.digits) for number in numbers) != digit_count:
        return None
    numbers = sorted(numbers, key=lambda number: number.box.x)
    text, confidence = numbers[0].text, math.prod(number.confidence for number in numbers)
    for left, right in pairwise(numbers):
        left_box, right_box = left.digits[-1].box, right.digits[0].box
        if not _are_neighbors(left_box, right_box) or right.text.startswith("-"):
            return None
        start, end = left.box.x + left.box.width, right.box.x
        between = [each for each in characters if start < each.box.center[0] < end]
        if between:  # only a decimal separator in a box of its own is part of the number
            if len(between) > 1 or between[0].text not in ".,":
                return None
            text, confidence = text + between[0].text, confidence * between[0].confidence
        text += right.text
    digits = tuple(digit for number in numbers for digit in number.digits)
    return Number(text, Box.compute_union(number.box for number in numbers), confidence, digits)


def _are_neighbors(left: Box, right: Box) -> bool:
    smaller, larger = sorted((left.height, right.height))
    return (
        smaller >= DECODING.min_height_ratio * larger
        and abs(left.center[1] - right.center[1]) < larger / 2
        and right.x - left.x - left.width < DECODING.max_digit_gap * larger
    )


def _generate_edits(
    number: Number, characters: Sequence[Character]
) -> Iterator[tuple[float, Number]]:
    """Yield each number that differs in at most one digit, with its odds against `number`."""
    positions = [position for position, text in enumerate(number.text) if text in DIGITS]
    for index, (position, digit) in enumerate(zip(positions, number.digits, strict=True)):
        character = min(characters, key=lambda each: math.dist(each.box.center, digit.box.center))
        if character.text != digit.text or not character.probabilities:
            continue
        for text, probability in zip(DIGITS, character.probabilities, strict=True):
            odds = probability / max(character.probabilities[int(digit.text)], 1e-6)
            new_digit = Digit(text, digit.box, digit.confidence * odds, text)
            edited = replace(
                number,
                text=number.text[:position] + text + number.text[position + 1 :],
                digits=(*number.digits[:index], new_digit, *number.digits[index + 1 :]),
                confidence=number.confidence * odds,
            )
            yield odds, edited
