"""What a stream reports: events for its sinks, and a status snapshot for other threads."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from inkread.array_types import ImageArray
from inkread.pipeline import PipelineResult
from inkread.regions import Region, RegionResult
from inkread.results import Number, Reading


class ReadingState(StrEnum):
    CURRENT = "current"  # fresh inferences support the text, which may be empty or flagged
    UNSTABLE = "unstable"  # frames arrive, but support no value
    UNAVAILABLE = "unavailable"  # the source gives no frames, or the region was removed


@dataclass(frozen=True)
class ReadingEvent:
    """A change in one region's text or state. The text is empty unless the state is current."""

    time: str  # UTC, ISO 8601
    source: str
    frame: int  # counted from 1
    result: RegionResult
    state: ReadingState = ReadingState.CURRENT
    # True if the region's first event is an empty reading. It only matters to a sink that keeps
    # the value of an earlier run.
    is_initial: bool = False
    is_new_sheet: bool = False  # with a template: one such event for each region, in order

    @property
    def region(self) -> str:
        return self.result.name

    @property
    def text(self) -> str:
        return self.result.reading.text

    @property
    def numbers(self) -> tuple[Number, ...]:
        return self.result.reading.numbers

    @property
    def doubt(self) -> str | None:
        return self.result.flag_reason

    @property
    def doubtful(self) -> bool:
        return self.doubt is not None

    def to_dict(self) -> dict[str, Any]:
        origin = {"time": self.time, "source": self.source, "frame": self.frame}
        return {**origin, **self.result.to_dict(), "state": self.state.value}


@dataclass(frozen=True)
class RegionStatus:
    region: Region | None  # None is the whole frame
    state: ReadingState
    result: RegionResult  # the last stable reading; stale unless `state` is current
    age: float | None  # seconds since a frame last supported `result`
    result_frame: ImageArray | None  # the frame that the boxes of `result` refer to
    latest: RegionResult  # the newest inference, not stabilized
    pipeline_result: PipelineResult | None  # of that inference, in the pixels of the region's crop

    @classmethod
    def create_empty(cls, region: Region | None) -> "RegionStatus":
        empty = RegionResult(region, Reading())
        return cls(region, ReadingState.UNSTABLE, empty, None, None, empty, None)


@dataclass(frozen=True)
class StreamStatus:
    source: str
    is_available: bool
    frame: ImageArray | None  # the newest frame; regions are in its pixels
    frame_index: int
    frame_age: float | None  # seconds
    fps: float
    hints: tuple[str, ...]
    regions: tuple[RegionStatus, ...]


def format_current_time() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
