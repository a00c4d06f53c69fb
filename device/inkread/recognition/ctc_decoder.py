"""From a strip model's outputs to characters. This is the only strip decoder.

For each time step a strip model gives a logit for each class, then the left, right, top and bottom
of the character there, and (from format 2) a logit that the crop is sideways or upside down.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from inkread.array_types import Array
from inkread.charset import BLANK, DIGITS, OTHER, UNREADABLE
from inkread.config import RECOGNITION
from inkread.inference.metadata import ModelMetadata
from inkread.inference.softmax import compute_probabilities
from inkread.recognition.line_crop import CROP_HEIGHT

TIME_STEP_WIDTH = 4  # crop pixels
BOX_UNIT = 2.0  # crop pixels; box edges are relative to the center of their time step

# A time step is assigned to a group first, so that one split between 1 and 7 is still a digit.
CLASS_GROUPS = (DIGITS + UNREADABLE, ".,", "-", ":", "/", OTHER, " ")
DIGIT_GROUP, POINT_GROUP, _, _, SLASH_GROUP, OTHER_GROUP, SPACE_GROUP = range(len(CLASS_GROUPS))
_FULL_HEIGHT_GROUPS = (DIGIT_GROUP, SLASH_GROUP, OTHER_GROUP)


class CharacterCandidate(NamedTuple):
    text: str  # the most probable class of `group`
    group: int
    edges: list[float]  # left, right, top and bottom, in crop pixels
    presence: float  # the probability that there is any character
    class_probability: float  # of `text`, given that there is a character
    group_probability: float  # of `group`, given that there is a character
    probabilities: list[float]  # of each class, at the candidate's peak time step


class DecodedLine(NamedTuple):
    candidates: list[CharacterCandidate]
    rotation_probability: float

    def select_characters(self) -> list[CharacterCandidate]:
        """Return the candidates that are probable enough to be reported."""
        return [
            candidate
            for index, candidate in enumerate(self.candidates)
            if _is_present(candidate) or self._is_weak_neighbor(index)
        ]

    def is_final(self) -> bool:
        """Return False if the line probably has a digit, and is uncertain or cut by its crop."""
        digits = [
            c
            for c in self.candidates
            if c.group == DIGIT_GROUP and c.presence * c.group_probability > 0.5
        ]
        return not digits or (
            self.compute_min_certainty() >= RECOGNITION.min_certainty
            and all(digit.edges[2] >= 0 and digit.edges[3] <= CROP_HEIGHT for digit in digits)
        )

    def compute_min_certainty(self) -> float:
        """Return the probability of the least certain decision that could change a number."""
        return min(
            (
                max(c.presence * c.class_probability, 1 - c.presence)
                if c.group < OTHER_GROUP
                else 1 - sum(c.probabilities[: len(DIGITS)])
                for c in self.candidates
            ),
            default=1.0,
        )

    def _is_weak_neighbor(self, index: int) -> bool:
        """Beside a digit, a doubtful digit is better shown as "?" than dropped."""
        candidate, neighbors = (
            self.candidates[index],
            self.candidates[max(index - 1, 0) : index + 2],
        )
        return candidate.group == DIGIT_GROUP and any(
            neighbor.group == DIGIT_GROUP and _is_present(neighbor) for neighbor in neighbors
        )


def _is_present(candidate: CharacterCandidate) -> bool:
    is_space = candidate.group == SPACE_GROUP
    return candidate.presence > (RECOGNITION.min_space_presence if is_space else 0.5)


def decode_time_steps(outputs: Array, metadata: ModelMetadata) -> DecodedLine:
    """Decode `outputs` of shape (time step, channel), merging the steps of each character."""
    classes, class_count = metadata.classes, len(metadata.classes)
    probabilities = compute_probabilities(outputs[:, :class_count], metadata)
    presences = 1 - probabilities[:, classes.index(BLANK)]
    steps = (presences > RECOGNITION.min_candidate_probability).nonzero()[0]
    rows, membership = probabilities[steps], _build_group_membership(classes)
    group_probabilities = rows @ membership
    groups = group_probabilities.argmax(axis=1)
    columns = (
        steps,
        groups,
        (rows * membership.T[groups]).argmax(axis=1),
        presences[steps],
        group_probabilities.max(axis=1),
        rows,
        outputs[steps, class_count : class_count + 4] * BOX_UNIT,
    )
    candidates: list[CharacterCandidate] = []
    previous_step = -2
    for step, group, class_index, presence, group_probability, row, edges in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        x, y = (step + 0.5) * TIME_STEP_WIDTH, CROP_HEIGHT / 2
        # A point and a comma give the same value, so confusing them is no error.
        class_probability = group_probability if group == POINT_GROUP else row[class_index]
        candidate = CharacterCandidate(
            classes[class_index],
            group,
            [x - TIME_STEP_WIDTH, x + TIME_STEP_WIDTH, 0, CROP_HEIGHT]
            if group == OTHER_GROUP  # a word has no box
            else [x + edges[0], x + edges[1], y + edges[2], y + edges[3]],
            presence,
            min(class_probability / presence, 1.0),
            min(group_probability / presence, 1.0),
            row,
        )
        _merge_or_append(candidates, candidate, step == previous_step + 1)
        previous_step = step
    logit = float(outputs[:, -1].max()) if outputs.shape[1] > class_count + 4 else -math.inf
    return DecodedLine(candidates, 1 / (1 + math.exp(-logit)))


@cache
def _build_group_membership(classes: str) -> Array:
    return np.array([[c in group for group in CLASS_GROUPS] for c in classes], np.float32)


def _merge_or_append(
    candidates: list[CharacterCandidate], later: CharacterCandidate, is_adjacent: bool
) -> None:
    if candidates and _is_same_character(candidates[-1], later, is_adjacent):
        candidates[-1] = _merge_candidates(candidates[-1], later)
    # A point can lie between two time steps of one digit.
    elif len(candidates) > 1 and _is_same_character(candidates[-2], later, False):
        candidates[-2] = _merge_candidates(candidates[-2], later)
    else:
        candidates.append(later)


def _merge_candidates(earlier: CharacterCandidate, later: CharacterCandidate) -> CharacterCandidate:
    peak = earlier if earlier.probabilities[-1] <= later.probabilities[-1] else later
    # The character is absent only if every one of its time steps is blank.
    presence = 1 - (1 - earlier.presence) * (1 - later.presence)
    edges = peak.edges
    if earlier.group == later.group == OTHER_GROUP:
        edges = [earlier.edges[0], *later.edges[1:]]
    return CharacterCandidate(peak.text, peak.group, edges, presence, *peak[4:])


def _is_same_character(
    earlier: CharacterCandidate, later: CharacterCandidate, is_adjacent: bool
) -> bool:
    if DIGIT_GROUP not in (earlier.group, later.group):
        return is_adjacent and earlier.group == later.group
    if earlier.group not in _FULL_HEIGHT_GROUPS or later.group not in _FULL_HEIGHT_GROUPS:
        return False
    (left, right, _, _), (later_left, later_right, _, _) = earlier.edges, later.edges
    # The box of a plain 1 is narrower than the error of its position.
    width = max(right - left, later_right - later_left, 2 * TIME_STEP_WIDTH)
    return (
        later_left + later_right - left - right
    ) / 2 < RECOGNITION.same_character_distance * width
