"""Whether two readings can show the same writing, and the per-digit vote across frames."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import mode

from inkread.charset import UNREADABLE
from inkread.results import Digit, Reading
from inkread.streaming.config import STABILIZER

DIGIT_POSITION = re.compile(r"[\d?]")


def list_digits(reading: Reading) -> list[Digit]:
    return [digit for number in reading.numbers for digit in number.digits]


def normalize_text(reading: Reading) -> str:
    """Return the text without what varies between frames of one page: gaps, and "," for "."."""
    return "".join(reading.text.split()).replace(",", ".")


def are_readings_compatible(first: Reading, second: Reading) -> bool:
    """Return True if both have the same structure and no high-confidence digit differs."""
    if first is second:
        return True
    digits = list_digits(first), list_digits(second)
    patterns = [re.sub(r"\d", "0", normalize_text(reading)) for reading in (first, second)]
    if len(digits[0]) != len(digits[1]) or len(patterns[0]) != len(patterns[1]):
        return False
    return all(
        a.guess == b.guess or min(a.confidence, b.confidence) < STABILIZER.high_confidence
        for a, b in zip(*digits, strict=True)
    ) and all(a == b or UNREADABLE in (a, b) for a, b in zip(*patterns, strict=True))


def vote_reading(readings: Sequence[Reading], min_confidence: float) -> Reading:
    """Vote on each digit over the most common layout. The result may match no single frame."""
    layout = mode(map(_describe_layout, readings))
    readings = [reading for reading in readings if _describe_layout(reading) == layout]
    numbers = []
    for versions in zip(*(reading.numbers for reading in readings), strict=True):
        columns = zip(*(number.digits for number in versions), strict=True)
        digits = tuple(_vote_digit(column, min_confidence) for column in columns)
        # Low-confidence punctuation is also "?", so the version with the fewest locates the digits.
        clearest = min(reversed(versions), key=lambda number: number.text.count(UNREADABLE))
        if len(DIGIT_POSITION.findall(clearest.text)) != len(digits):
            numbers.append(clearest)
            continue
        text = DIGIT_POSITION.sub("{}", clearest.text).format(*(digit.text for digit in digits))
        confidence = math.prod(digit.confidence for digit in digits)
        numbers.append(replace(versions[-1], text=text, digits=digits, confidence=confidence))
    return Reading(tuple(numbers))


def _describe_layout(reading: Reading) -> tuple[tuple[int, int], ...]:
    return tuple((number.line, len(number.digits)) for number in reading.numbers)


def _vote_digit(versions: Sequence[Digit], min_confidence: float) -> Digit:
    votes: dict[str, float] = defaultdict(float)
    for digit in versions:
        votes[digit.guess] += digit.confidence
    guess = max(votes, key=votes.__getitem__)
    has_majority = votes[guess] >= STABILIZER.min_vote_fraction * sum(votes.values())
    was_read = any(digit.text == guess and digit.confidence >= min_confidence for digit in versions)
    text = guess if has_majority and was_read else UNREADABLE
    return Digit(text, versions[-1].box, votes[guess] / len(versions), guess)
