"""Readings and events built without a model."""

from inkread.geometry import Box
from inkread.regions import RegionResult
from inkread.results import Digit, Number, Reading
from inkread.streaming.events import ReadingEvent, ReadingState


def make_reading(text, confidence=0.99, guesses=None):
    """A one-line reading. Each "?" has a low confidence, and takes its guess from `guesses`."""
    numbers, remaining_guesses, index = [], iter(guesses or ""), 0
    for word in text.split():
        digits = []
        for character in word:
            box = Box(100 + 40 * index, 100, 30, 60)
            if character == "?":
                digits.append(Digit("?", box, 0.3, next(remaining_guesses, "?")))
            elif character.isdigit():
                digits.append(Digit(character, box, confidence, character))
            index += character == "?" or character.isdigit()
        box = Box.compute_union(digit.box for digit in digits)
        numbers.append(Number(word, box, confidence, tuple(digits)))
    return Reading(tuple(numbers))


def make_event(text="", frame=1, region=None, state=ReadingState.CURRENT):
    result = RegionResult(region, make_reading(text))
    return ReadingEvent("2027-01-01T00:00:00.000Z", "test", frame, result, state)
