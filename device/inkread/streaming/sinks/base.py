"""The interface of a destination for reading events."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from inkread.array_types import ImageArray
from inkread.regions import Region
from inkread.streaming.events import ReadingEvent


class Sink(ABC):
    """Every method but `check_regions` is called on the thread of the frame loop."""

    @abstractmethod
    def send(self, event: ReadingEvent, frame: ImageArray | None) -> None:
        """Deliver `event`. `frame` is None while the source is unavailable."""

    def check_regions(self, regions: Sequence[Region]) -> None:  # noqa: B027
        """Raise InkreadError to refuse a change to `regions`."""

    def set_regions(self, regions: Sequence[Region]) -> None:  # noqa: B027
        """Receive the regions in use, before the first event and after each change."""

    def close(self) -> None:  # noqa: B027
        """Deliver what is pending and release resources."""
