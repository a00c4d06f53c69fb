"""The interface of a frame source, and the options that apply to every source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import cv2

from inkread.array_types import ImageArray

# Camera Module 3 sees 39 cm across from 30 cm away, so a 5 mm digit is then 16 pixels high.
DEFAULT_WIDTH = 1280
STALL_TIMEOUT_SECONDS = 5.0  # without a frame, a live source is unavailable
ROTATE_CODES = {
    90: cv2.ROTATE_90_CLOCKWISE,
    180: cv2.ROTATE_180,
    270: cv2.ROTATE_90_COUNTERCLOCKWISE,
}


class CaptureOptions(NamedTuple):
    size: tuple[int, int] | None = None  # maximum width and height, before the rotation
    rotate: int = 0  # degrees clockwise
    fps: float | None = None

    def transform_frame(self, frame: ImageArray) -> ImageArray:
        height, width = frame.shape
        if self.size and (scale := min(self.size[0] / width, self.size[1] / height)) < 1:
            size = (max(round(width * scale), 1), max(round(height * scale), 1))
            frame = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
        return rotate_frame(frame, self.rotate)


class FrameSource(ABC):
    name: str  # shown and sent with each event, so it never holds a secret
    is_live = False  # a live source gives its newest frame; any other gives every frame
    is_single_file = False  # its pages are unrelated images, so none need agree
    failure_count = 0  # damaged parts that were logged and skipped

    @abstractmethod
    def read_frames(self) -> Iterator[ImageArray | None]:
        """Yield gray frames. None means that no frame has arrived yet, but one still may."""

    def close(self) -> None:  # noqa: B027
        """Release the device."""


def rotate_frame(frame: ImageArray, degrees_clockwise: int) -> ImageArray:
    code = ROTATE_CODES.get(degrees_clockwise)
    rotated: ImageArray = frame if code is None else cv2.rotate(frame, code)
    return rotated
