"""Events on standard output."""

import json

from inkread.array_types import ImageArray
from inkread.streaming.events import ReadingEvent, ReadingState
from inkread.streaming.sinks.base import Sink
from inkread.utils.console import log_message


class JsonLinesSink(Sink):
    def send(self, event: ReadingEvent, frame: ImageArray | None) -> None:
        if not event.is_initial:
            print(json.dumps(event.to_dict()), flush=True)


class TextSink(Sink):
    """Prints each value, and an empty one when it ends. Other states go to standard error."""

    def __init__(self) -> None:
        self._regions_with_value: set[str] = set()

    def send(self, event: ReadingEvent, frame: ImageArray | None) -> None:
        if event.state is not ReadingState.CURRENT:
            log_message(f"{event.region or 'The reading'} is {event.state}")
        if event.text or event.doubtful:
            self._regions_with_value.add(event.region)
        elif event.region in self._regions_with_value:
            self._regions_with_value.remove(event.region)
        else:
            return
        print(event.result, flush=True)
