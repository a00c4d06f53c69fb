"""Frames in, events out: a region is inferred when it changes, and reported when it is stable."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from inkread.array_types import ImageArray
from inkread.forms.region_reader import read_region_crop
from inkread.reader import Reader
from inkread.regions import Region, RegionResult
from inkread.results import Reading
from inkread.streaming.config import DEFAULT_MIN_STABLE_FRAMES, STABILIZER
from inkread.streaming.events import ReadingEvent, ReadingState, RegionStatus, format_current_time
from inkread.streaming.image_quality import ImageQualityMonitor
from inkread.streaming.motion import Thumbnail, is_frame_unchanged
from inkread.streaming.stabilizer import ReadingStabilizer
from inkread.streaming.stable_window import FrameObservation


class Processor(ABC):
    """The `get_` methods may be called from any thread; the caller serializes the others."""

    def __init__(self, source_name: str, regions: Sequence[Region]) -> None:
        self.source_name, self.regions = source_name, tuple(regions)
        self.frame_count = 0
        self._reported_names: set[str] = set()

    @abstractmethod
    def process_frame(self, frame: ImageArray) -> list[ReadingEvent]: ...

    @abstractmethod
    def mark_unavailable(self) -> list[ReadingEvent]:
        """Withdraw every value, because the source gives no frames."""

    @abstractmethod
    def set_regions(self, regions: Sequence[Region]) -> list[ReadingEvent]:
        """Replace the regions, and return the events that withdraw the replaced values."""

    @abstractmethod
    def get_region_statuses(self) -> tuple[RegionStatus, ...]: ...

    @abstractmethod
    def get_frame(self) -> ImageArray | None:
        """Return the newest frame, in the coordinates of the regions."""

    @abstractmethod
    def find_hints(self) -> list[str]:
        """Return advice on the newest frame's quality."""

    def _create_event(self, result: RegionResult, state: ReadingState) -> ReadingEvent:
        is_empty = state is ReadingState.CURRENT and not result.text and not result.flag_reason
        is_initial = is_empty and result.name not in self._reported_names
        self._reported_names.add(result.name)
        return ReadingEvent(
            format_current_time(), self.source_name, self.frame_count, result, state, is_initial
        )

    def _withdraw_regions(self, old_regions: Sequence[Region | None]) -> list[ReadingEvent]:
        """A region that was edited is unstable; one whose name is gone is unavailable."""
        names = {region.name for region in self.regions} or {""}
        results = [RegionResult(region, Reading()) for region in old_regions]
        return [
            self._create_event(
                result, ReadingState.UNSTABLE if result.name in names else ReadingState.UNAVAILABLE
            )
            for result in results
            if result.name in self._reported_names
        ]


class RegionTracker:
    """Change detection, inference and stabilization of one region."""

    def __init__(self, reader: Reader, region: Region | None, min_stable_frames: int) -> None:
        self._reader, self._region = reader, region
        self._stabilizer = ReadingStabilizer(min_stable_frames, reader.min_confidence)
        self._inferred_thumbnail: Thumbnail | None = None
        self._skipped_count = 0
        self._support_time: float | None = None
        self._status = RegionStatus.create_empty(region)

    def get_status(self) -> RegionStatus:
        if self._support_time is None:
            return self._status
        return replace(self._status, age=time.monotonic() - self._support_time)

    def process_frame(self, frame: ImageArray) -> tuple[RegionResult, ReadingState] | None:
        """Return the new result and state, if `frame` causes a transition."""
        crop = self._region.crop(frame) if self._region else frame
        thumbnail = Thumbnail.from_frame(crop)
        if self._can_skip_inference(thumbnail):
            self._skipped_count += 1
            self._support_time = time.monotonic()
            return None
        self._inferred_thumbnail, self._skipped_count = thumbnail, 0
        pipeline_result = read_region_crop(self._reader, self._region, crop)
        latest = RegionResult.from_crop(self._region, pipeline_result.reading, frame)
        transition = self._stabilizer.add_observation(
            FrameObservation(pipeline_result.reading, thumbnail, latest.problem)
        )
        if self._stabilizer.is_supported:
            self._support_time = time.monotonic()
        status = replace(self._status, latest=latest, pipeline_result=pipeline_result)
        if transition is None:
            self._status = status
            return None
        if transition.state is not ReadingState.CURRENT:
            self._status = replace(status, state=transition.state)
            return RegionResult(self._region, Reading()), transition.state
        result = RegionResult.from_crop(self._region, transition.reading, frame)
        result = result._replace(problem=transition.problem)
        self._status = replace(status, state=transition.state, result=result, result_frame=frame)
        return result, transition.state

    def mark_unavailable(self) -> tuple[RegionResult, ReadingState] | None:
        if self._stabilizer.mark_unavailable() is None:
            return None
        self._status = replace(self._status, state=ReadingState.UNAVAILABLE)
        return RegionResult(self._region, Reading()), ReadingState.UNAVAILABLE

    def _can_skip_inference(self, thumbnail: Thumbnail) -> bool:
        """A skipped frame is never an observation, so only separate inferences can agree."""
        return (
            self._stabilizer.is_settled
            and self._skipped_count < STABILIZER.refresh_interval
            and self._inferred_thumbnail is not None
            and is_frame_unchanged(self._inferred_thumbnail, thumbnail)
        )


class FrameProcessor(Processor):
    """Tracks each region independently, at a fixed position in the frame."""

    def __init__(
        self,
        reader: Reader,
        source_name: str,
        regions: Sequence[Region] = (),
        min_stable_frames: int = DEFAULT_MIN_STABLE_FRAMES,
    ) -> None:
        super().__init__(source_name, regions)
        self._reader, self._min_stable_frames = reader, min_stable_frames
        self._frame: ImageArray | None = None
        self._trackers: dict[Region | None, RegionTracker] = {}
        self._quality_monitor = ImageQualityMonitor()
        self.set_regions(regions)

    def process_frame(self, frame: ImageArray) -> list[ReadingEvent]:
        self.frame_count, self._frame = self.frame_count + 1, frame
        changes = [tracker.process_frame(frame) for tracker in self._trackers.values()]
        return [self._create_event(*change) for change in changes if change]

    def mark_unavailable(self) -> list[ReadingEvent]:
        changes = [tracker.mark_unavailable() for tracker in self._trackers.values()]
        return [self._create_event(*change) for change in changes if change]

    def set_regions(self, regions: Sequence[Region]) -> list[ReadingEvent]:
        if self._frame is not None:
            for region in regions:
                region.crop(self._frame)  # raises if it lies outside
        old_trackers, self.regions = self._trackers, tuple(regions)
        self._trackers = {
            region: old_trackers.get(region)
            or RegionTracker(self._reader, region, self._min_stable_frames)
            for region in regions or (None,)
        }
        return self._withdraw_regions([key for key in old_trackers if key not in self._trackers])

    def get_region_statuses(self) -> tuple[RegionStatus, ...]:
        return tuple(tracker.get_status() for tracker in self._trackers.values())

    def get_frame(self) -> ImageArray | None:
        return self._frame

    def find_hints(self) -> list[str]:
        if self._frame is None:
            return []
        readings = [status.latest.reading for status in self.get_region_statuses()]
        return self._quality_monitor.check_frame(self._frame, readings)
