"""Frames in, events out, for --template: all the regions of a sheet are reported together."""

import time
from collections.abc import Sequence
from dataclasses import replace

from inkread.array_types import ImageArray
from inkread.forms.sheet_tracker import SheetTracker, SheetUpdate
from inkread.forms.template import FormTemplate
from inkread.reader import Reader
from inkread.regions import Region, RegionResult
from inkread.results import Reading
from inkread.streaming.events import ReadingEvent, ReadingState, RegionStatus
from inkread.streaming.image_quality import ImageQualityMonitor
from inkread.streaming.processor import Processor


class SheetProcessor(Processor):
    """Events have boxes in frame pixels. Statuses and `get_frame` use the template's pixels."""

    def __init__(
        self,
        template: FormTemplate,
        reader: Reader,
        source_name: str,
        regions: Sequence[Region],
        min_stable_frames: int,
    ) -> None:
        super().__init__(source_name, regions)
        self._tracker = SheetTracker(reader, template, regions, min_stable_frames)
        self._quality_monitor = ImageQualityMonitor()
        self._frame: ImageArray | None = None
        self._update: SheetUpdate | None = None
        self._support_time: float | None = None
        self._reset_statuses()

    def process_frame(self, frame: ImageArray) -> list[ReadingEvent]:
        self.frame_count, self._frame = self.frame_count + 1, frame
        update = self._update = self._tracker.process_frame(frame)
        state = ReadingState(update.state)
        if state is ReadingState.CURRENT:
            self._support_time = time.monotonic()
        if not update.is_changed:
            return []
        if state is ReadingState.CURRENT:
            preview = update.render_preview()
            self._statuses = tuple(
                RegionStatus(result.region, state, result, None, preview, result, None)
                for result in update.template_results
            )
        else:
            self._set_state(state)
        events = [self._create_event(result, state) for result in update.results]
        if update.is_new_sheet:
            return [replace(event, is_initial=False, is_new_sheet=True) for event in events]
        return events

    def mark_unavailable(self) -> list[ReadingEvent]:
        if self._statuses[0].state is ReadingState.UNAVAILABLE:
            return []
        self._tracker.reset()
        self._set_state(ReadingState.UNAVAILABLE)
        return [
            self._create_event(RegionResult(status.region, Reading()), status.state)
            for status in self._statuses
        ]

    def set_regions(self, regions: Sequence[Region]) -> list[ReadingEvent]:
        self._tracker.set_regions(regions)
        old_regions, self.regions = self.regions or (None,), tuple(regions)
        self._reset_statuses()
        return self._withdraw_regions(old_regions)

    def get_region_statuses(self) -> tuple[RegionStatus, ...]:
        support_time = self._support_time
        age = None if support_time is None else time.monotonic() - support_time
        return tuple(replace(status, age=age) for status in self._statuses)

    def get_frame(self) -> ImageArray | None:
        return self._update.render_preview() if self._update else None

    def find_hints(self) -> list[str]:
        update, frame = self._update, self._frame
        if update is None or frame is None:
            return []
        readings = [result.reading for result in update.results]
        return [*self._quality_monitor.check_frame(frame, readings), *filter(None, [update.hint])]

    def _reset_statuses(self) -> None:
        self._support_time = None
        self._statuses = tuple(map(RegionStatus.create_empty, self.regions or (None,)))

    def _set_state(self, state: ReadingState) -> None:
        self._statuses = tuple(replace(status, state=state) for status in self._statuses)
