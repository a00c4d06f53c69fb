"""Reconciling the recognizer with the detector: false positives, duplicates and omissions."""

import math
from collections import defaultdict

from inkread.charset import DIGITS, OTHER, UNREADABLE
from inkread.config import LAYOUT
from inkread.detection.detector import DetectionMap
from inkread.detection.postprocess import find_digit_centers
from inkread.geometry import Box, RowIndex
from inkread.recognition.base import Character, LineSegment
from inkread.utils.statistics import compute_mean, compute_median

MAX_PRESENCE = 0.999  # bounds the logit


def is_digit_like(character: Character) -> bool:
    return character.text in DIGITS or character.text == UNREADABLE


def reject_false_positives(segments: list[LineSegment]) -> list[LineSegment]:
    """Return the segments whose digits are probably text, and not clutter or letters.

    Weak segments are kept only if the image also has a strong one.
    """
    candidates = [s for s in segments if any(map(is_digit_like, s.characters))]
    if not candidates:
        return []
    empty_fraction = 1 - len(candidates) / len(segments)
    logits = [_compute_text_logit(segment, empty_fraction) for segment in candidates]
    if max(logits) < LAYOUT.min_image_logit:
        return []
    return [
        s for s, logit in zip(candidates, logits, strict=True) if logit > LAYOUT.min_segment_logit
    ]


def _compute_text_logit(segment: LineSegment, empty_fraction: float) -> float:
    """`empty_fraction` of the image's regions have no digit, which is typical of clutter."""
    presences = [c.presence for c in segment.characters if is_digit_like(c)]
    presence = min(compute_mean(presences), MAX_PRESENCE)
    other_fraction = compute_mean([c.text == OTHER for c in segment.characters])
    return (
        math.log(presence / (1 - presence))
        + LAYOUT.digit_count_weight * math.log(len(presences))
        + LAYOUT.other_fraction_weight * other_fraction
        + LAYOUT.empty_fraction_weight * empty_fraction
    )


def suppress_duplicates(segments: list[LineSegment]) -> list[LineSegment]:
    """Remove the characters that a crop's margin took from a neighboring region."""
    if sum(bool(segment.characters) for segment in segments) < 2:
        return segments
    row_height = compute_median(segment.region.height for segment in segments)
    regions: RowIndex[int] = RowIndex(row_height)
    for index, segment in enumerate(segments):
        if segment.characters:
            regions.add_item(index, segment.region.compute_bounding_box())

    def is_foreign(character: Character, index: int) -> bool:
        x, y = character.box.center
        return not segments[index].region.contains_point(x, y) and any(
            segments[other].region.contains_point(x, y) for other in regions.find_items(y)
        )

    # Where regions overlap, the one with more characters has the better context.
    accepted: defaultdict[int, RowIndex[Box]] = defaultdict(lambda: RowIndex(row_height))
    results = list(segments)
    for index in sorted(range(len(segments)), key=lambda index: -_count_evidence(segments[index])):
        characters = []
        for character in segments[index].characters:
            x, y = character.box.center
            neighbors = accepted[int(x // row_height)].find_items(y)
            overlap = max(map(character.box.compute_overlap, neighbors), default=0)
            is_duplicate = is_digit_like(character) and overlap > LAYOUT.max_duplicate_overlap
            if character.text == " " or not (is_duplicate or is_foreign(character, index)):
                characters.append(character)
        for box in (character.box for character in characters if is_digit_like(character)):
            for column in range(
                int(box.x // row_height), int((box.x + box.width) // row_height) + 1
            ):
                accepted[column].add_item(box, box)
        results[index] = segments[index]._replace(characters=characters)
    return results


def mark_omitted_digits(segment: LineSegment, detection_map: DetectionMap) -> LineSegment:
    """Insert UNREADABLE where the detector sees a digit and the recognizer gives no character."""
    region, characters = segment.region, list(segment.characters)
    centers = find_digit_centers(detection_map, region)
    if len(centers) <= sum(map(is_digit_like, characters)):
        return segment
    positions = [region.project_point(*character.box.center)[0] for character in characters]
    for x, y in centers:
        position = region.project_point(x, y)[0]
        index = sum(other < position for other in positions)
        nearby = characters[max(index - 2, 0) : index + 2]
        if not any(_covers_point(character, x, y, region.height) for character in nearby):
            box = Box(
                round(x - region.height / 4),
                round(y - region.height / 2),
                round(region.height / 2),
                round(region.height),
            )
            characters.insert(index, Character(UNREADABLE, box, 0.0, 0.0))
            positions.insert(index, position)
    return segment._replace(characters=characters)


def _covers_point(character: Character, x: float, y: float, line_height: float) -> bool:
    (center_x, center_y), box = character.box.center, character.box
    margin = line_height * LAYOUT.omission_margin * (2 if character.text == OTHER else 1)
    return (
        character.text != " "
        and abs(x - center_x) < box.width / 2 + margin
        and abs(y - center_y) < box.height / 2 + line_height / 2
    )


def _count_evidence(segment: LineSegment) -> float:
    """Return the expected number of correct digits, less that of wrong ones."""
    return sum(2 * each.confidence - 1 for each in segment.characters if is_digit_like(each))
