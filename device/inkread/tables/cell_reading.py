"""The marks of one cell -> its text."""

import math
import re
from typing import NamedTuple, Protocol

from inkread.array_types import ImageArray
from inkread.charset import DIGITS, OTHER, UNREADABLE
from inkread.geometry import RotatedBox
from inkread.pipeline import PipelineResult
from inkread.recognition.base import Character
from inkread.tables.cell_crop import CellCrop
from inkread.tables.config import CELLS
from inkread.tables.results import CellKind

# Unlike on a page, a "-" between digits does not end the number: in a cell it is a date or range.
NUMBER_PATTERN = re.compile(r"-?(?:(?<![.,x])[.,])?[\d?]+(?:[-.,:/][\d?]+)*")


class CellReader(Protocol):
    """The part of Reader that tables are read with."""

    min_confidence: float

    def run_pipeline(
        self, gray_image: ImageArray, detect_orientation: bool = True
    ) -> PipelineResult: ...

    def recognize_region(self, gray_image: ImageArray, region: RotatedBox) -> list[Character]: ...


class CellText(NamedTuple):
    text: str
    kind: CellKind
    confidence: float
    is_uncertain: bool = False
    guess: str = ""  # `text` with the most probable character in place of each uncertain one


def read_cell(reader: CellReader, crop: CellCrop) -> CellText:
    characters = reader.recognize_region(crop.pixels, crop.region)
    cell = parse_cell(characters, reader.min_confidence)
    # The recognizer may report a whole word as one character.
    is_wide = crop.region.length > CELLS.min_word_aspect * crop.region.height
    is_word = is_wide and any(character.text == OTHER for character in characters)
    return cell._replace(kind="text") if cell.kind == "mark" and is_word else cell


def parse_cell(characters: list[Character], min_confidence: float) -> CellText:
    """Return the one number that `characters` spell, or the kind of writing that they are."""
    text = "".join(character.text for character in characters)
    digit_count = sum(symbol in DIGITS + UNREADABLE for symbol in text)
    letter_count = text.count(OTHER)
    match = NUMBER_PATTERN.search(text.replace(" ", ""))
    # Letters after a space are a unit; letters before the digits make a label such as "A1".
    unit = re.search(rf" {OTHER}{{1,3}}\W*$", text) if digit_count else None
    attached_count = letter_count - (unit[0].count(OTHER) if unit else 0)
    is_label = text.lstrip().startswith(OTHER) and digit_count <= attached_count + 1
    if not match or is_label or attached_count > digit_count:
        confidences = [c.confidence for c in characters if c.text != " "]
        confidence = sum(confidences) / len(confidences) if confidences else 0.0
        return CellText("", "text" if letter_count + digit_count > 1 else "mark", confidence)

    # Digits of one cell are one number, however far apart they stand.
    parts = [c for c in characters[: unit.start() if unit else None] if c.text != " "]
    symbols = "".join(UNREADABLE if part.text == OTHER else part.text for part in parts)
    matches = list(NUMBER_PATTERN.finditer(symbols))
    parts = parts[matches[0].start() : matches[-1].end()]
    # A number has one decimal mark, so a point before "12.5" is a speck or a dot of a rule.
    if parts[0].text in ".," and any(part.text in ".," for part in parts[1:]):
        del parts[0]
    guess = "".join(part.text for part in parts).replace(OTHER, UNREADABLE)
    shown = "".join(
        symbol if part.confidence >= min_confidence else UNREADABLE
        for symbol, part in zip(guess, parts, strict=True)
    )
    confidence = math.prod(part.confidence for part in parts)
    if not any(symbol in DIGITS for symbol in shown) or len(matches) > 1:
        return CellText(UNREADABLE, "unreadable", confidence, True, UNREADABLE)
    if UNREADABLE in shown:
        return CellText(shown, "unreadable", confidence, True, guess)
    return CellText(shown, "number", confidence, confidence < CELLS.min_certain_confidence, guess)
