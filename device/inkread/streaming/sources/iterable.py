"""Frames that a program supplies as arrays."""

from collections.abc import Iterable, Iterator

from inkread.array_types import ImageArray
from inkread.imaging.sources import load_gray_image
from inkread.streaming.sources.base import FrameSource


class IterableSource(FrameSource):
    name = "frames"

    def __init__(self, frames: Iterable[ImageArray | None]) -> None:
        self._frames = frames

    def read_frames(self) -> Iterator[ImageArray | None]:
        for frame in self._frames:
            # The copy lets the program reuse its buffer.
            yield None if frame is None else load_gray_image(frame).copy()
