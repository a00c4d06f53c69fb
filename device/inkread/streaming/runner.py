"""The frame loop: source -> processor -> sinks, with a rate limit, a timeout and a watchdog."""

import math
import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from inkread.array_types import ImageArray
from inkread.errors import InkreadError, UsageError
from inkread.forms.template import FormTemplate
from inkread.reader import Reader
from inkread.regions import Region, check_regions
from inkread.streaming import systemd
from inkread.streaming.config import DEFAULT_MIN_STABLE_FRAMES
from inkread.streaming.events import ReadingEvent, ReadingState, StreamStatus
from inkread.streaming.processor import FrameProcessor, Processor
from inkread.streaming.settings import parse_setting
from inkread.streaming.sheet_processor import SheetProcessor
from inkread.streaming.sinks.base import Sink
from inkread.streaming.sources import base
from inkread.streaming.sources.base import CaptureOptions, FrameSource
from inkread.streaming.sources.factory import SourceSpec, open_source
from inkread.utils.console import log_message

TICK_SECONDS = 1.0  # between updates of the frame rate, the hints and the watchdog
HINT_REPEAT_SECONDS = 600
STOP_POLL_SECONDS = 0.2


def watch(
    source: SourceSpec = None,
    *,
    regions: Iterable[Region] = (),
    reader: Reader | None = None,
    agree: int = DEFAULT_MIN_STABLE_FRAMES,
    size: tuple[int, int] | None = None,
    rotate: int = 0,
    fps: float | None = None,
    timeout: float | None = None,
    once: bool = False,
    template: str | os.PathLike[str] | None = None,
) -> "StreamRunner":
    """Open `source` and return an iterable of ReadingEvents, one for each change.

    `source` is any value of --source, or an iterable of images. `reader` defaults to `Reader()`.
    The other parameters are the options of `inkread watch`. Raises InkreadError.
    """
    options = CaptureOptions(
        _validate("size", size), _validate("rotate", rotate) or 0, _validate("fps", fps)
    )
    agree, timeout = _validate("agree", agree), _validate("timeout", timeout)
    regions = tuple(regions)
    check_regions(regions)
    reader = reader or Reader()
    create_processor: Callable[..., Processor] = FrameProcessor
    if template is not None:
        form_template = FormTemplate.load(Path(template))
        form_template.check_regions(regions)
        create_processor = partial(SheetProcessor, form_template)
    frame_source = open_source(source, options)
    min_stable_frames = 1 if frame_source.is_single_file else agree
    processor = create_processor(reader, frame_source.name, regions, min_stable_frames)
    return StreamRunner(reader, frame_source, options, processor, timeout, once)


class StreamRunner:
    """Iterating runs the loop. Ending the iteration closes the source and the sinks.

    `get_status`, `set_regions` and `stop` may be called from any thread.
    """

    def __init__(
        self,
        reader: Reader,
        source: FrameSource,
        options: CaptureOptions,
        processor: Processor,
        timeout: float | None = None,
        once: bool = False,
    ) -> None:
        self.reader, self.source = reader, source
        self._options, self._processor = options, processor
        self._timeout, self._once = timeout, once
        self._frame_interval = 1 / options.fps if source.is_live and options.fps else 0
        self._sinks: list[Sink] = []
        self._resources = ExitStack()
        self._resources.callback(source.close)
        self._iterator: Generator[ReadingEvent, None, None] | None = None
        self._is_stopping = False
        self._completed_names: set[str] = set()  # with `once`, the regions that have reported

        self._processor_lock = threading.Lock()
        self._pending_events: list[ReadingEvent] = []
        self._sink_regions = processor.regions

        self._arrival_time = self._tick_time = time.monotonic()  # of the newest frame, used or not
        self._frame_time: float | None = None  # of the newest processed frame
        self._tick_frame_count, self._fps = 0, 0.0
        self._hints: tuple[str, ...] = ()
        self._hint_log_times: dict[str, float] = {}

    @property
    def is_complete(self) -> bool:
        """With `once`, True when every region has reported its reading."""
        names = {region.name for region in self._processor.regions} or {""}
        return names <= self._completed_names

    def add_sink(self, sink: Sink) -> None:
        """Send each event to `sink`, after the sinks added before it, and close it at the end."""
        self._resources.callback(sink.close)
        self._sinks.append(sink)
        sink.set_regions(self._sink_regions)

    def get_status(self) -> StreamStatus:
        frame_time, processor = self._frame_time, self._processor
        is_stalled, regions = self._is_stalled(), processor.get_region_statuses()
        if is_stalled:  # also when the loop hangs, and cannot make the transition
            regions = tuple(replace(each, state=ReadingState.UNAVAILABLE) for each in regions)
        is_available = frame_time is not None and not is_stalled
        return StreamStatus(
            source=self.source.name,
            is_available=is_available,
            frame=processor.get_frame(),
            frame_index=processor.frame_count,
            frame_age=None if frame_time is None else time.monotonic() - frame_time,
            fps=self._fps if is_available else 0.0,
            hints=self._hints if is_available else (),
            regions=regions,
        )

    def set_regions(self, regions: Sequence[Region]) -> None:
        """Replace the regions; none means the whole frame. Unchanged regions keep their value."""
        check_regions(regions)
        with self._processor_lock:
            for sink in self._sinks:
                sink.check_regions(regions)
            self._pending_events += self._processor.set_regions(regions)

    def stop(self) -> None:
        """End the iteration after the current frame. Safe in a signal handler."""
        self._is_stopping = True

    def close(self) -> None:
        self.stop()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: Any) -> None:
        self._resources.__exit__(*exception_info)
        self.stop()

    def __iter__(self) -> Iterator[ReadingEvent]:
        # Not stored, so that `break` releases the generator, which closes the source.
        return self._iterator or self._generate_events()

    def __next__(self) -> ReadingEvent:
        self._iterator = self._iterator or self._generate_events()
        return next(self._iterator)

    def _generate_events(self) -> Generator[ReadingEvent, None, None]:
        self._arrival_time = self._tick_time = time.monotonic()
        deadline = time.monotonic() + (self._timeout or math.inf)
        systemd.send_notification("READY=1")
        with self:
            frames = self.source.read_frames()
            while not self._is_stopping and time.monotonic() < deadline:
                try:
                    frame = self._select_frame(next(frames))
                except StopIteration:
                    break
                except InkreadError:
                    if self._frame_time is not None:
                        yield from self._dispatch_events(None, is_unavailable=True)
                    raise
                yield from self._dispatch_events(frame, frame is None and self._is_stalled())
                self._run_periodic_tasks()
                if self._once and self.is_complete:
                    break
                self._wait_for_frame_interval(deadline)
            systemd.send_notification("STOPPING=1")

    def _select_frame(self, frame: ImageArray | None) -> ImageArray | None:
        """Return `frame` transformed, or None if there is none or the rate limit drops it."""
        if frame is None:
            return None
        now = self._arrival_time = time.monotonic()
        if self._frame_time is not None and now < self._frame_time + self._frame_interval:
            return None
        self._frame_time = now
        return self._options.transform_frame(frame)

    def _wait_for_frame_interval(self, deadline: float) -> None:
        """Wait at most one tick, so that a lost source is noticed at any frame rate."""
        if self._frame_interval and self._frame_time is not None:
            tick_end = time.monotonic() + TICK_SECONDS
            end = min(self._frame_time + self._frame_interval, tick_end, deadline)
            while not self._is_stopping and (remaining := end - time.monotonic()) > 0:
                time.sleep(min(remaining, STOP_POLL_SECONDS))

    def _is_stalled(self) -> bool:
        return time.monotonic() - self._arrival_time > base.STALL_TIMEOUT_SECONDS

    def _dispatch_events(
        self, frame: ImageArray | None, is_unavailable: bool
    ) -> list[ReadingEvent]:
        """Process `frame`, send the events to the sinks, and return those for the caller."""
        with self._processor_lock:
            events, self._pending_events = self._pending_events, []
            regions = self._processor.regions
            if frame is not None:
                events += self._processor.process_frame(frame)
            elif is_unavailable:
                events += self._processor.mark_unavailable()
        if regions != self._sink_regions:
            self._sink_regions = regions
            for sink in self._sinks:
                sink.set_regions(regions)
        if self._once:
            events = self._select_first_values(events)
        for event in events:
            for sink in self._sinks:
                sink.send(event, frame)
        return [event for event in events if not event.is_initial]

    def _select_first_values(self, events: list[ReadingEvent]) -> list[ReadingEvent]:
        """Return each region's first value that is not flagged. A sheet passes whole or not."""
        if any(event.is_new_sheet for event in events):
            is_valid = not any(event.doubtful for event in events)
            selected = events if is_valid and any(event.text for event in events) else []
        else:
            selected = [
                event
                for event in events
                if event.text and not event.doubtful and event.region not in self._completed_names
            ]
        self._completed_names.update(event.region for event in selected)
        return selected

    def _run_periodic_tasks(self) -> None:
        now, frame_count = time.monotonic(), self._processor.frame_count
        if now - self._tick_time < max(TICK_SECONDS, self._frame_interval):
            return
        self._fps = (frame_count - self._tick_frame_count) / (now - self._tick_time)
        self._tick_time, self._tick_frame_count = now, frame_count
        if self._is_stalled():
            systemd.send_notification(f"STATUS=No frames from {self.source.name}")
            return
        systemd.send_notification("WATCHDOG=1")
        systemd.send_notification(f"STATUS={self._fps:.1f} frames a second")
        hints = tuple(self._processor.find_hints())
        for hint in hints:
            # A hint that lasts for two ticks is not caused by a passing hand.
            if hint in self._hints and now >= self._hint_log_times.get(hint, now):
                log_message(f"Hint: {hint}")
                self._hint_log_times[hint] = now + HINT_REPEAT_SECONDS
        self._hints = hints


def _validate(name: str, value: object) -> Any:
    try:
        return None if value is None else parse_setting(name, value)
    except ValueError as error:
        raise UsageError(f"{name} {error}") from None
