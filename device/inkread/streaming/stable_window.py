"""The latest run of consecutive observations that can show the same writing."""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

from inkread.charset import UNREADABLE
from inkread.geometry import Box
from inkread.results import Digit, Reading
from inkread.streaming.config import STABILIZER
from inkread.streaming.motion import Thumbnail, detect_motion
from inkread.streaming.voting import are_readings_compatible, list_digits, vote_reading


class FrameObservation(NamedTuple):
    """One inference. The boxes of `reading` are in the pixels that `thumbnail` was made from."""

    reading: Reading
    thumbnail: Thumbnail
    problem: str | None = None  # RegionResult.problem


class StableWindow:
    def __init__(self, min_stable_frames: int, min_confidence: float) -> None:
        self.frame_count = 0  # of the run, which may be longer than `_observations`
        self._min_stable_frames, self._min_confidence = min_stable_frames, min_confidence
        capacity = STABILIZER.low_confidence_delay_factor * min_stable_frames
        self._observations: deque[FrameObservation] = deque(maxlen=capacity)
        self._outlier: FrameObservation | None = None

    def add_observation(self, observation: FrameObservation) -> bool:
        """Extend the run or start a new one. Return False for a lone frame that misses digits."""
        outlier, self._outlier = self._outlier, None
        if self._observations and not _are_compatible(self._observations[-1], observation):
            digit_count = len(list_digits(observation.reading))
            is_incomplete = digit_count < len(list_digits(self._observations[-1].reading))
            if is_incomplete and self._min_stable_frames > 1 and not outlier:
                self._outlier = observation
                return False
            self._observations.clear()
            if outlier and _are_compatible(outlier, observation):
                self._observations.append(outlier)
            self.frame_count = len(self._observations)
        self._observations.append(observation)
        self.frame_count += 1
        return True

    def vote_reading(self) -> Reading | None:
        """Vote over `min_stable_frames`, or over the whole window if that leaves a "?"."""
        if self.frame_count < self._min_stable_frames:
            return None
        readings = [observation.reading for observation in self._observations]
        reading = vote_reading(readings[-self._min_stable_frames :], self._min_confidence)
        if UNREADABLE in reading.text and self._min_stable_frames > 1:
            return vote_reading(readings, self._min_confidence)
        return reading

    def detect_motion(self, frame_count: int) -> bool:
        """Return True if the page, or anything near its text, moved in the last `frame_count`."""
        return detect_scene_change(self._observations[-frame_count], self._observations[-1])


def detect_scene_change(first: FrameObservation, last: FrameObservation) -> bool:
    """Return True if the page slid, or if pixels near the text of `first` changed."""
    old_digits, new_digits = list_digits(first.reading), list_digits(last.reading)
    if not old_digits or not new_digits:
        return detect_motion(first.thumbnail, last.thumbnail, [])
    height = round(median(digit.box.height for digit in new_digits))
    displacement = STABILIZER.max_digit_offset * height
    if len(old_digits) == len(new_digits):
        pairs = zip(old_digits, new_digits, strict=True)
        displacement = median(_compute_distance(old.box, new.box) for old, new in pairs)
    if displacement > STABILIZER.max_page_displacement * height:
        return True
    boxes = [digit.box for digit in old_digits]
    return detect_motion(first.thumbnail, last.thumbnail, boxes, height, displacement)


def count_unmoved_digits(old_digits: list[Digit], new_digits: list[Digit]) -> int:
    """Count the `new_digits` at the position of an equal old digit. A "?" equals any digit."""
    old_boxes: dict[str, list[Box]] = {}
    for digit in old_digits:
        for key in (digit.guess, UNREADABLE):
            old_boxes.setdefault(key, []).append(digit.box)
    return sum(
        any(
            _compute_distance(box, digit.box) < STABILIZER.max_digit_offset * box.height
            for box in old_boxes.get(digit.text, [])
        )
        for digit in new_digits
    )


def _are_compatible(first: FrameObservation, second: FrameObservation) -> bool:
    return first.problem == second.problem and are_readings_compatible(
        first.reading, second.reading
    )


def _compute_distance(first: Box, second: Box) -> float:
    """Return the distance between the centers, in pixels."""
    return math.hypot(
        second.x - first.x + (second.width - first.width) / 2,
        second.y - first.y + (second.height - first.height) / 2,
    )
