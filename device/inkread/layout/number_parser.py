"""From a line's characters to its numbers."""

import math
import re
from collections.abc import Sequence

from inkread.charset import PUNCTUATION, UNREADABLE
from inkread.geometry import Box
from inkread.recognition.base import Character
from inkread.results import Digit, Number

NUMBER_PATTERN = re.compile(
    r"""
    (?: (?<![\d?.,-]) - )?      # a sign; after a digit, a dash is a subtraction or a hyphen
    (?: (?<![\d?.,x]) \. )?     # a leading point; after a word, it ends an abbreviation
    [\d?]+ (?: [.,:/] [\d?]+ )*
    """,
    re.VERBOSE,
)


def extract_number_text(characters: str) -> str:
    return " ".join(NUMBER_PATTERN.findall(characters))


def parse_numbers(characters: Sequence[Character], min_confidence: float) -> list[Number]:
    """Return the numbers in `characters`, with "?" for each one below `min_confidence`."""
    numbers = []
    for match in NUMBER_PATTERN.finditer("".join(character.text for character in characters)):
        parts = characters[match.start() : match.end()]
        box = Box.compute_union(part.box for part in parts)
        confidence = math.prod(part.confidence for part in parts)
        if not match[0].strip(UNREADABLE + PUNCTUATION):  # struck out: its length is unknown too
            parts = [Character(UNREADABLE, box, confidence)]
        texts = [part.text if part.confidence >= min_confidence else UNREADABLE for part in parts]
        digits = tuple(
            Digit(text, part.box, part.confidence, part.text)
            for text, part in zip(texts, parts, strict=True)
            if part.text not in PUNCTUATION
        )
        numbers.append(Number("".join(texts), box, confidence, digits))
    return numbers
