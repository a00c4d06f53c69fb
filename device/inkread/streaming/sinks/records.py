"""One CSV row for each sheet of a form."""

from collections.abc import Sequence
from pathlib import Path

from inkread.array_types import ImageArray
from inkread.errors import InkreadError
from inkread.forms.records import RecordLog
from inkread.regions import Region, RegionResult
from inkread.streaming.events import ReadingEvent
from inkread.streaming.sinks.base import Sink


class RecordSink(Sink):
    def __init__(self, path: Path, regions: Sequence[Region]) -> None:
        self._names = [region.name for region in regions]
        self._log = RecordLog(path, self._names)
        self._results: dict[str, RegionResult] = {}

    def check_regions(self, regions: Sequence[Region]) -> None:
        if {region.name for region in regions} != set(self._names):
            raise InkreadError(
                f"--records has the columns {', '.join(self._names)}. Keep those region names, "
                "or restart with a new --records file"
            )

    def send(self, event: ReadingEvent, frame: ImageArray | None) -> None:
        if event.is_new_sheet:
            self._results[event.region] = event.result
        if len(self._results) == len(self._names):
            results = [self._results.pop(name) for name in self._names]
            self._log.append_record(event.time, event.source, results)
