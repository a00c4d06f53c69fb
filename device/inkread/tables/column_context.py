"""Check cells against the other cells of their column, and read uncertain ones again."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from inkread.charset import UNREADABLE
from inkread.tables.cell_reading import CellText
from inkread.tables.config import CELLS
from inkread.tables.grid import CellSpan

DECIMAL_PATTERN = re.compile(r"-?\d*[.,](\d+)")


class DecimalFormat(NamedTuple):
    """What most numbers of a column of decimals have in common."""

    decimal_count: int
    upper_quartile: float

    def matches_text(self, text: str) -> bool:
        match = DECIMAL_PATTERN.fullmatch(text)
        return match is not None and len(match[1]) == self.decimal_count

    def lacks_mark(self, text: str) -> bool:
        """Return True for an integer that is far too large, unless a decimal mark was missed."""
        digits = text.removeprefix("-")
        return (
            digits.isdecimal()
            and len(digits) > self.decimal_count
            and float(digits) > CELLS.min_outlier_ratio * self.upper_quartile
        )


def apply_column_context(
    texts: dict[CellSpan, CellText], read_variants: Callable[[CellSpan], list[CellText]]
) -> dict[CellSpan, CellText]:
    """Return `texts` with tallies emptied, and cells that differ from their column flagged.

    `read_variants` returns further readings of one cell, from slightly different crops.
    """
    columns = defaultdict(list)
    for span in sorted(texts):
        columns[span.column].append(span)
    result: dict[CellSpan, CellText] = {}
    for spans in columns.values():
        cells = [texts[span] for span in spans]
        decimal_format, is_numeric = _infer_decimal_format(cells), _is_numeric(cells)
        for index, (span, cell) in enumerate(zip(spans, cells, strict=True)):
            is_unusual = decimal_format and cell.text and not decimal_format.matches_text(cell.text)
            if cell.is_uncertain or is_unusual or (is_numeric and not cell.text):
                cell = _vote_readings([cell, *read_variants(span)], decimal_format)
            if decimal_format and decimal_format.lacks_mark(cell.text):
                cell = _mask_missing_mark(cell, decimal_format.decimal_count)
            cells[index] = cell
        result.update(zip(spans, _flag_outliers(_remove_tallies(cells)), strict=True))
    return result


def _is_numeric(cells: list[CellText]) -> bool:
    return sum(bool(cell.text) for cell in cells) >= max(3, CELLS.min_numeric_fraction * len(cells))


def _infer_decimal_format(cells: list[CellText]) -> DecimalFormat | None:
    guesses = [cell.guess for cell in cells if cell.guess.strip(UNREADABLE)]
    matches = [match for guess in guesses if (match := DECIMAL_PATTERN.fullmatch(guess))]
    for decimal_count, count in Counter(len(match[1]) for match in matches).most_common(1):
        if count >= max(3, CELLS.min_decimal_fraction * len(guesses), 0.8 * len(matches)):
            values = [abs(float(match[0].replace(",", "."))) for match in matches]
            return DecimalFormat(decimal_count, sorted(values)[3 * (len(values) - 1) // 4])
    return None


def _vote_readings(readings: list[CellText], decimal_format: DecimalFormat | None) -> CellText:
    """Return the reading with the most confidence in total; "?" marks where a rival differs."""
    groups = defaultdict(list)
    for reading in readings:
        groups[reading.guess.replace(",", ".")].append(reading)

    def count_votes(guess: str) -> float:
        is_usual = decimal_format and decimal_format.matches_text(guess)
        total = sum(reading.confidence for reading in groups[guess])
        return total * (CELLS.format_weight if is_usual else 1)

    winner, *rivals = sorted(groups, key=count_votes, reverse=True)
    best = max(groups[winner], key=lambda reading: reading.confidence)
    confidence = sum(reading.confidence for reading in groups[winner]) / len(readings)
    text = best.text
    if decimal_format and decimal_format.matches_text(best.guess):
        index = len(text) - decimal_format.decimal_count - 1
        text = text[:index] + best.guess[index] + text[index + 1 :]
        rivals = [rival for rival in rivals if not decimal_format.lacks_mark(rival)]
    if text and rivals and count_votes(rivals[0]) > CELLS.max_rival_ratio * count_votes(winner):
        text = _mask_difference(text, rivals[0])
    if not text:
        return best._replace(confidence=confidence, is_uncertain=bool(rivals))
    is_readable = UNREADABLE not in text
    is_certain = is_readable and confidence >= CELLS.min_certain_confidence
    return CellText(
        text, "number" if is_readable else "unreadable", confidence, not is_certain, best.guess
    )


def _mask_difference(text: str, rival: str) -> str:
    """Replace the part of `text` between its common start and end with `rival` by one "?"."""
    start, end, normalized = 0, 0, text.replace(",", ".")
    length = min(len(text), len(rival))
    while start < length and normalized[start] == rival[start]:
        start += 1
    while start + end < length and normalized[-1 - end] == rival[-1 - end]:
        end += 1
    return text[:start] + UNREADABLE + text[len(text) - end :]


def _mask_missing_mark(cell: CellText, decimal_count: int) -> CellText:
    """Put a "?" where the decimal mark belongs. A long comma may have been read as a 1."""
    whole, decimals = cell.text[:-decimal_count], cell.text[-decimal_count:]
    text = f"{whole[0]}{whole[1:].removesuffix('1')}{UNREADABLE}{decimals}"
    return CellText(text, "unreadable", cell.confidence, True, cell.guess)


def _remove_tallies(cells: list[CellText]) -> list[CellText]:
    """Upright strokes are a tally where ticks and longer tallies outnumber the other numbers."""
    is_strokes = [bool(re.fullmatch(r"[1?]*1[1?]*", cell.text)) for cell in cells]
    pairs = list(zip(cells, is_strokes, strict=True))
    lengths = [len(cell.text) for cell, strokes in pairs if cell.kind == "number" and not strokes]
    mark_count = sum(
        cell.kind == "mark" or (strokes and len(cell.text) >= 3) for cell, strokes in pairs
    )
    is_tally_column = mark_count >= 2 and mark_count > len(lengths)
    result = []
    for cell, strokes in pairs:
        if strokes and (is_tally_column or len(cell.text) > max([3, *lengths])):
            cell = CellText("", "mark", cell.confidence, not is_tally_column or len(cell.text) < 3)
        elif cell.text and is_tally_column:
            cell = cell._replace(is_uncertain=True)
        result.append(cell)
    return result


def _flag_outliers(cells: list[CellText]) -> list[CellText]:
    """Flag what is no number below the first number of a numeric column: it may be one."""
    if not _is_numeric(cells):
        return cells
    first_index = next(index for index, cell in enumerate(cells) if cell.text)
    return [
        cell._replace(is_uncertain=True) if index > first_index and not cell.text else cell
        for index, cell in enumerate(cells)
    ]
