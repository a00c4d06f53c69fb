"""The stages of one image: detect, recognize, filter, parse and sort."""

from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from inkread.array_types import ImageArray
from inkread.config import DETECTION, LAYOUT
from inkread.detection.detector import DetectionMap, TextDetector
from inkread.detection.multiscale import can_double_scale, detect_text
from inkread.geometry import RotatedBox
from inkread.imaging.resize import ImagePyramid
from inkread.layout import orientation
from inkread.layout.filters import mark_omitted_digits, reject_false_positives, suppress_duplicates
from inkread.layout.number_parser import parse_numbers
from inkread.layout.reading_order import ParsedSegment, sort_reading_order
from inkread.recognition.base import LineSegment, Recognizer
from inkread.results import Reading


@dataclass
class PipelineResult:
    """A reading with its intermediate results, all in the orientation of the image as given."""

    reading: Reading
    detection_map: DetectionMap
    segments: list[LineSegment]  # one for each detected region, whether or not it has a number
    seconds: dict[str, float]  # threshold: the detector; segment: its boxes; classify: the rest
    quarter_turns: int = 0  # counterclockwise, from the image to the page that was read

    @property
    def regions(self) -> list[RotatedBox]:
        return [segment.region for segment in self.segments]


@dataclass(frozen=True)
class Pipeline:
    detector: TextDetector
    recognizer: Recognizer

    def read_image(
        self, gray_image: ImageArray, min_confidence: float, detect_orientation: bool = True
    ) -> PipelineResult:
        seconds = dict.fromkeys(("threshold", "segment", "classify"), 0.0)
        best = self._read_upright(gray_image, min_confidence, seconds)
        if not detect_orientation or not (
            candidates := orientation.propose_quarter_turns(best.segments)
        ):
            return best
        best_score = orientation.score_orientation(best.segments) + LAYOUT.rotation_margin
        for quarter_turns in candidates:
            rotated = np.ascontiguousarray(np.rot90(gray_image, quarter_turns))
            result = self._read_upright(rotated, min_confidence, seconds)
            if (score := orientation.score_orientation(result.segments)) > best_score:
                best_score = score
                best = _rotate_back(result, rotated.shape, quarter_turns, best.detection_map)
        return best

    def _read_upright(
        self, gray_image: ImageArray, min_confidence: float, seconds: dict[str, float]
    ) -> PipelineResult:
        """Repeat a coarse pass that gives no digit other than 1.

        At a low scale, a block of close lines is detected as one letter, and a column as a 1.
        """
        pyramid = ImagePyramid(gray_image)
        result = self._read_from_scale(pyramid, None, min_confidence, seconds)
        scale = result.detection_map.scale
        is_coarse = scale < DETECTION.max_search_scale and can_double_scale(pyramid, scale)
        if not is_coarse or _has_digit_other_than_one(result.reading):
            return result
        finer = self._read_from_scale(pyramid, 2 * scale, min_confidence, seconds)
        return finer if _has_digit_other_than_one(finer.reading) else result

    def _read_from_scale(
        self,
        pyramid: ImagePyramid,
        scale: float | None,
        min_confidence: float,
        seconds: dict[str, float],
    ) -> PipelineResult:
        start_time, detector_seconds = perf_counter(), self.detector.total_seconds
        regions, detection_map = detect_text(self.detector, pyramid, scale)
        detection_time = perf_counter()
        segments = self._recognize_regions(pyramid, regions)
        segments, parsed = suppress_duplicates(segments), []
        for segment in reject_false_positives(segments):
            characters = mark_omitted_digits(segment, detection_map).characters
            if numbers := parse_numbers(characters, min_confidence):
                parsed.append(ParsedSegment(segment.region, numbers))
        reading = sort_reading_order(parsed).transform_boxes((pyramid.width, pyramid.height))
        detector_seconds = self.detector.total_seconds - detector_seconds
        seconds["threshold"] += detector_seconds
        seconds["segment"] += detection_time - start_time - detector_seconds
        seconds["classify"] += perf_counter() - detection_time
        return PipelineResult(reading, detection_map, segments, seconds)

    def _recognize_regions(
        self, pyramid: ImagePyramid, regions: list[RotatedBox]
    ) -> list[LineSegment]:
        """Read `regions` by descending score, until a whole batch of weak ones has no number.

        That bounds the time spent on clutter. The remaining segments have no characters.
        """
        regions = sorted(regions, key=lambda region: -region.score)
        segments: list[LineSegment] = []
        for start in range(0, len(regions), DETECTION.batch_size):
            batch = regions[start : start + DETECTION.batch_size]
            segments += [self.recognizer.recognize_region(pyramid, region) for region in batch]
            is_weak = batch[-1].score < DETECTION.min_score
            if is_weak and not reject_false_positives(segments[start:]):
                break
        return segments + [LineSegment(region, []) for region in regions[len(segments) :]]


def _has_digit_other_than_one(reading: Reading) -> bool:
    return any(digit.text not in "1?" for number in reading.numbers for digit in number.digits)


def _rotate_back(
    result: PipelineResult, shape: tuple[int, ...], quarter_turns: int, detection_map: DetectionMap
) -> PipelineResult:
    """Map `result` from a rotated image of `shape` to the image that `detection_map` is of."""
    reading, segments = result.reading, result.segments
    for turn in range(quarter_turns):
        height = shape[turn % 2]
        reading = orientation.rotate_reading_clockwise(reading, height)
        segments = [orientation.rotate_segment_clockwise(segment, height) for segment in segments]
    return replace(
        result,
        reading=reading,
        detection_map=detection_map,
        segments=segments,
        quarter_turns=quarter_turns,
    )
