"""The debounce state machine: one observation for each inference, one transition for each change.

    any state -> CURRENT        a different reading has been stable for its delay
    any state -> UNSTABLE       no observation has supported the value for a timeout
    any state -> UNAVAILABLE    the source gives no frames

The delays and timeouts are in StabilizerConfig.
"""

from typing import NamedTuple

from inkread.charset import UNREADABLE
from inkread.results import Reading
from inkread.streaming.config import STABILIZER
from inkread.streaming.events import ReadingState
from inkread.streaming.motion import detect_occlusion
from inkread.streaming.stable_window import (
    FrameObservation,
    StableWindow,
    count_unmoved_digits,
    detect_scene_change,
)
from inkread.streaming.voting import list_digits, normalize_text


class Transition(NamedTuple):
    state: ReadingState
    reading: Reading  # empty unless `state` is CURRENT
    problem: str | None = None


class ReadingStabilizer:
    def __init__(self, min_stable_frames: int, min_confidence: float) -> None:
        self.state: ReadingState | None = None  # None until the first transition
        self._min_stable_frames, self._min_confidence = min_stable_frames, min_confidence
        self._window = StableWindow(min_stable_frames, min_confidence)
        self._value: FrameObservation | None = None  # set only in the state CURRENT
        # Both count the observations since the last one that supported `_value`.
        self._unsupported_count = self._contradicting_count = 0
        self._is_settled = False

    @property
    def is_supported(self) -> bool:
        """True if the latest observation supports the current value."""
        return self._value is not None and self._unsupported_count == 0

    @property
    def is_settled(self) -> bool:
        """True if more inferences on an unchanged scene are not expected to cause a transition."""
        return self._is_settled

    def add_observation(self, observation: FrameObservation) -> Transition | None:
        self._is_settled = False
        candidate = None
        if self._window.add_observation(observation):
            candidate = self._find_candidate(observation)
        if candidate and self._is_new_value(candidate) and self._is_accepted(candidate):
            return self._enter_state(ReadingState.CURRENT, candidate)
        if self._supports_value(observation) or (candidate and self._supports_value(candidate)):
            self._unsupported_count = self._contradicting_count = 0
            self._is_settled = not self._is_new_value(observation) or self._has_waited(
                STABILIZER.motion_timeout_factor
            )
            return None
        self._unsupported_count += 1
        if self.state is not ReadingState.UNSTABLE and self._has_timed_out(observation):
            return self._enter_state(ReadingState.UNSTABLE)
        return None

    def mark_unavailable(self) -> Transition | None:
        if self.state is ReadingState.UNAVAILABLE:
            return None
        self._window = StableWindow(self._min_stable_frames, self._min_confidence)
        return self._enter_state(ReadingState.UNAVAILABLE)

    def _enter_state(
        self, state: ReadingState, value: FrameObservation | None = None
    ) -> Transition:
        self.state, self._value, self._is_settled = state, value, False
        self._unsupported_count = self._contradicting_count = 0
        if value is None:
            return Transition(state, Reading())
        return Transition(state, value.reading, value.problem)

    def _find_candidate(self, observation: FrameObservation) -> FrameObservation | None:
        """Return the window's vote, unless `observation` only repeats the current value."""
        reading = self._window.vote_reading() if self._is_new_value(observation) else None
        return None if reading is None else observation._replace(reading=reading)

    def _is_new_value(self, observation: FrameObservation) -> bool:
        return (
            self._value is None
            or self._value.reading.text != observation.reading.text
            or self._value.problem != observation.problem
        )

    def _supports_value(self, observation: FrameObservation) -> bool:
        """A "?" in the value matches any character. A "?" in `observation` supports no digit."""
        if self._value is None or self._value.problem != observation.problem:
            return False
        expected, actual = normalize_text(self._value.reading), normalize_text(observation.reading)
        return len(expected) == len(actual) and all(
            a in (b, UNREADABLE) for a, b in zip(expected, actual, strict=True)
        )

    def _has_waited(self, factor: int) -> bool:
        return self._window.frame_count >= factor * self._min_stable_frames

    def _is_accepted(self, candidate: FrameObservation) -> bool:
        """Return True if `candidate` has been stable for its delay, and is not transient."""
        if self._min_stable_frames == 1:
            return True
        value, digits = self._value, list_digits(candidate.reading)
        old_digits = list_digits(value.reading) if value else []
        unmoved_count = count_unmoved_digits(old_digits, digits)
        is_same_page = 2 * unmoved_count >= len(digits) > 0  # one digit may coincide by chance
        # Different text from the same pixels is a reinterpretation, and not new writing.
        is_same_image = bool(value and is_same_page and not detect_scene_change(value, candidate))
        is_same_layout = is_same_image or unmoved_count == len(digits)
        if value and is_same_layout and _differs_only_in_gaps(value, candidate):
            return False
        if not self._has_waited(_select_delay_factor(candidate, is_same_page, is_same_image)):
            return False
        if self._has_waited(STABILIZER.motion_timeout_factor):
            return True
        if is_same_page and unmoved_count < len(old_digits) and self._is_occluded(candidate):
            return False
        factor = 1 if digits else STABILIZER.empty_delay_factor
        return not self._window.detect_motion(factor * self._min_stable_frames)

    def _has_timed_out(self, observation: FrameObservation) -> bool:
        """Count an unsupporting `observation`. It contradicts unless it merely hides digits."""
        old_digits = list_digits(self._value.reading) if self._value else []
        digits = [digit for digit in list_digits(observation.reading) if digit.text != UNREADABLE]
        has_other_digits = count_unmoved_digits(old_digits, digits) < len(digits)
        if has_other_digits or not self._is_occluded(observation):
            self._contradicting_count += 1
        unit = self._min_stable_frames
        return (
            self._contradicting_count >= STABILIZER.contradiction_timeout_factor * unit
            or self._unsupported_count >= STABILIZER.occlusion_timeout_factor * unit
        )

    def _is_occluded(self, observation: FrameObservation) -> bool:
        if self._value is None:
            return False
        boxes = [digit.box for digit in list_digits(self._value.reading)]
        return detect_occlusion(self._value.thumbnail, observation.thumbnail, boxes)


def _differs_only_in_gaps(first: FrameObservation, second: FrameObservation) -> bool:
    is_text_equal = normalize_text(first.reading) == normalize_text(second.reading)
    return is_text_equal and first.problem == second.problem


def _select_delay_factor(
    candidate: FrameObservation, is_same_page: bool, is_same_image: bool
) -> int:
    digits = list_digits(candidate.reading)
    is_uncertain = any(digit.confidence < STABILIZER.high_confidence for digit in digits)
    is_flagged = candidate.problem or UNREADABLE in candidate.reading.text
    if is_flagged or is_same_image or (is_same_page and is_uncertain):
        return STABILIZER.low_confidence_delay_factor
    return 1 if digits else STABILIZER.empty_delay_factor
