"""Runs beside libcamera's virtual camera: `doctor`, `watch`, a busy camera, a stall, reopening."""

import mmap
import os
import sys
from collections.abc import Callable
from contextlib import closing, nullcontext, redirect_stdout
from io import StringIO
from itertools import islice
from typing import Any
from unittest.mock import MagicMock

from inkread.assets import SAMPLE_TEXT
from inkread.cli import main
from inkread.errors import InkreadError
from inkread.streaming.sources.base import CaptureOptions
from inkread.streaming.sources.picamera import PiCameraSource, import_picamera2

# picamera2 imports these for displays and for saving files, which inkread does not ask of it.
UNUSED_MODULES = "pykms prctl av piexif simplejpeg pidng pidng.camdefs pidng.core"


def adapt_picamera2() -> None:
    """The virtual camera has no raw stream, and a chroot has no DMA heap."""
    sys.modules.update({name: MagicMock() for name in UNUSED_MODULES.split()})
    library, libcamera = import_picamera2(), sys.modules["libcamera"]
    base: Any = library.allocators.Allocator

    class MemoryAllocator(base):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self._buffers: list[Any] = []
            self._memory: dict[Any, mmap.mmap] = {}
            self.sync = lambda _, buffer, write: nullcontext(self._memory[buffer])

        def allocate(self, configuration: Any, _: Any) -> None:
            stream = configuration.at(0)
            luma_size = stream.stride * stream.size.height
            self._buffers = [self._allocate_nv12(luma_size) for _ in range(stream.buffer_count)]

        def buffers(self, _: Any) -> list[Any]:
            return self._buffers

        def _allocate_nv12(self, luma_size: int) -> Any:
            descriptor = os.memfd_create("frame")
            os.ftruncate(descriptor, luma_size * 3 // 2)
            planes = [libcamera.FrameBuffer.Plane() for _ in range(2)]
            for plane, offset, length in zip(
                planes, (0, luma_size), (luma_size, luma_size // 2), strict=True
            ):
                plane.fd, plane.offset, plane.length = descriptor, offset, length
            buffer = libcamera.FrameBuffer(planes)
            self._memory[buffer] = mmap.mmap(descriptor, 0)
            return buffer

    library.picamera2.DmaAllocator = MemoryAllocator
    library.Picamera2._get_raw_modes = lambda _: [{"format": "NV12", "size": (2560, 1920)}]
    # It also leaves each buffer's status uninitialized, so picamera2 would drop frames at random.
    libcamera.FrameMetadata.status = libcamera.FrameMetadata.Status.Success


def check_equal(name: str, actual: object, expected: object) -> None:
    if actual != expected:
        sys.exit(f"FAIL {name}: expected {expected!r}, got {actual!r}")
    print(f"ok   {name}", flush=True)


def capture_error(action: Callable[[], object]) -> str:
    try:
        action()
    except InkreadError as error:
        return str(error)
    return ""


def run_watch_once() -> str:
    with redirect_stdout(StringIO()) as output:
        main(["watch", "--once", "--timeout", "20"])
    return output.getvalue().strip()


if __name__ == "__main__":
    adapt_picamera2()
    check_equal("doctor", main(["doctor"]), 0)
    check_equal("watch --once", run_watch_once(), SAMPLE_TEXT)
    with closing(PiCameraSource(CaptureOptions())) as camera:
        shapes = [frame.shape for frame in islice(camera.read_frames(), 300)]
        check_equal("300 gray frames", shapes, [(960, 1280)] * 300)
        check_equal(
            "a busy camera", "busy" in capture_error(lambda: PiCameraSource(CaptureOptions())), True
        )
        # Taking its buffers away stalls it, as a loose cable does.
        held_requests: list[Any] = []
        for _ in range(4):
            try:
                held_requests.append(camera._camera.capture_request(wait=1.0))
            except TimeoutError:
                break
        check_equal(
            "a stall", "no frame" in capture_error(lambda: next(camera.read_frames())), True
        )
    check_equal("opening it again", run_watch_once(), SAMPLE_TEXT)
