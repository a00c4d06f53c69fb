"""A size-limited directory of flagged frames, for `inkread teach`."""

import re
from collections import deque
from pathlib import Path

from inkread.array_types import ImageArray
from inkread.imaging.codec import encode_image
from inkread.streaming.events import ReadingEvent
from inkread.streaming.sinks.base import Sink
from inkread.utils.atomic_write import write_file

ARCHIVED_NAME = re.compile(r"doubtful-\d{8}T.*\.jpg")


class FrameArchiveSink(Sink):
    """Above `max_bytes`, it deletes the oldest of its own files, and no other file."""

    def __init__(self, directory: Path, max_bytes: float) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory, self._max_bytes = directory, max_bytes
        paths = sorted(path for path in directory.iterdir() if ARCHIVED_NAME.fullmatch(path.name))
        self._files = deque((path, path.stat().st_size) for path in paths)
        self._total_bytes = sum(size for _, size in self._files)

    def send(self, event: ReadingEvent, frame: ImageArray | None) -> None:
        if frame is None or not event.doubtful:
            return
        region = event.result.region
        content = encode_image(region.crop(frame) if region else frame, ".jpg")
        if len(content) > self._max_bytes:
            return
        parts = ("doubtful", re.sub("[-:.]", "", event.time), str(event.frame), event.region)
        path = self._directory / f"{'-'.join(filter(None, parts))}.jpg"
        write_file(path, content)
        self._files.append((path, len(content)))
        self._total_bytes += len(content)
        while self._total_bytes > self._max_bytes:
            oldest_path, size = self._files.popleft()
            oldest_path.unlink(missing_ok=True)
            self._total_bytes -= size
