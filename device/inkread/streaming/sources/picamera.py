"""The Raspberry Pi camera, through picamera2."""

import errno
import os
import sys
from collections.abc import Iterator
from concurrent import futures
from importlib.util import find_spec
from typing import Any

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.errors import InkreadError, summarize_error
from inkread.streaming.sources.base import (
    DEFAULT_WIDTH,
    STALL_TIMEOUT_SECONDS,
    CaptureOptions,
    FrameSource,
)
from inkread.utils.platform_info import get_board_name

CONTINUOUS_AUTOFOCUS = 2
PLANAR_FORMATS = ("YUV420", "YVU420", "NV12", "NV21")
INTERLEAVED_FORMATS = ("YUYV", "YVYU")
# picamera2 names formats by bit order, so its RGB888 is B, G, R in memory.
GRAY_CONVERSIONS = {
    "RGB888": cv2.COLOR_BGR2GRAY,
    "BGR888": cv2.COLOR_RGB2GRAY,
    "XRGB8888": cv2.COLOR_BGRA2GRAY,
    "XBGR8888": cv2.COLOR_RGBA2GRAY,
    "MJPEG": cv2.COLOR_RGB2GRAY,
}
CAMERA_ERRORS = (RuntimeError, IndexError, ValueError, OSError, MemoryError)


def is_picamera_expected() -> bool:
    is_installed = "picamera2" in sys.modules or find_spec("picamera2") is not None
    return is_installed or "Raspberry Pi" in get_board_name()


def import_picamera2() -> Any:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        import picamera2
    except ModuleNotFoundError as error:
        raise InkreadError(
            f"{error.name or 'picamera2'} cannot be imported. On a Pi: sudo apt install "
            "python3-picamera2, and create the venv with --system-site-packages. "
            "Elsewhere: use --source 0 for a USB camera"
        ) from error
    except Exception as error:  # a binary module or libcamera binding of another version
        remedy = (
            f'It was built for a numpy before {np.__version__}. Run: pip install "numpy<2"'
            if "numpy" in str(error)
            else "Run: pip uninstall picamera2; sudo apt install --reinstall python3-picamera2"
        )
        raise InkreadError(
            f"picamera2 fails on import: {summarize_error(error)}. {remedy}"
        ) from error
    return picamera2


class PiCameraSource(FrameSource):
    is_live = True

    def __init__(self, options: CaptureOptions, camera_index: int = 0) -> None:
        self.name = f"picamera:{camera_index}" if camera_index else "picamera"
        self._library = import_picamera2()
        # Checked first, because versions differ in what opening a missing camera raises.
        camera_count = len(self._library.Picamera2.global_camera_info())
        if camera_index >= camera_count:
            raise InkreadError(
                f"no Pi camera was found at index {camera_index} ({camera_count} connected). "
                "Power off and reseat its cable, then check with rpicam-hello --list-cameras"
            )
        try:
            self._camera = self._library.Picamera2(camera_index)
        except CAMERA_ERRORS as error:
            raise _explain_error("open", error, "Check its cable") from error
        try:
            self._start_camera(options)
        except CAMERA_ERRORS as error:
            self._camera.close()
            raise _explain_error("start", error, "Try another --size") from error

    def read_frames(self) -> Iterator[ImageArray]:
        while True:
            try:
                frame = self._capture_frame()
            except futures.TimeoutError as error:
                self._camera.cancel_all_and_flush()  # else closing waits behind the expired job
                raise InkreadError(
                    f"the Pi camera gave no frame for {STALL_TIMEOUT_SECONDS:.0f} s. "
                    "Check its cable"
                ) from error
            except CAMERA_ERRORS as error:
                raise _explain_error("read", error, "Check its cable") from error
            yield frame

    def close(self) -> None:
        self._camera.close()

    def _start_camera(self, options: CaptureOptions) -> None:
        camera = self._camera
        width, height = camera.sensor_resolution
        size = options.size or (DEFAULT_WIDTH, round(DEFAULT_WIDTH * height / width / 2) * 2)
        # Small sensor modes are crops. Half size is the binned mode with the whole field of view.
        is_binned = size[0] <= width // 2 and size[1] <= height // 2
        sensor_size = (width // 2, height // 2) if is_binned else (width, height)
        # Module 3 starts focused at one metre; fixed lenses refuse the control.
        controls = {"AfMode": CONTINUOUS_AUTOFOCUS} if "AfMode" in camera.camera_controls else {}
        camera.configure(
            # The preview configuration has full-range luminance, and keeps only the newest frame.
            camera.create_preview_configuration(
                main={"format": "YUV420", "size": size},
                sensor={"output_size": sensor_size},
                controls=controls,
            )
        )
        self._stream = camera.camera_configuration()["main"]  # may differ from the request
        if self._stream["format"] not in (*PLANAR_FORMATS, *INTERLEAVED_FORMATS, *GRAY_CONVERSIONS):
            raise ValueError(f"its pixel format {self._stream['format']} is not supported")
        camera.start()

    def _capture_frame(self) -> ImageArray:
        request = self._camera.capture_request(wait=STALL_TIMEOUT_SECONDS)
        try:
            with self._library.MappedArray(request, "main", write=False) as mapped:
                return self._copy_luminance(mapped.array)
        finally:
            request.release()

    def _copy_luminance(self, buffer: ImageArray) -> ImageArray:
        """Return a gray copy without the row padding. The camera reuses `buffer`."""
        width, height = self._stream["size"]
        visible, pixel_format = buffer[:height, :width], self._stream["format"]
        if pixel_format in GRAY_CONVERSIONS:
            gray_image: ImageArray = cv2.cvtColor(visible, GRAY_CONVERSIONS[pixel_format])
            return gray_image
        return (visible if pixel_format in PLANAR_FORMATS else visible[..., 0]).copy()


def _explain_error(action: str, error: BaseException, default_remedy: str) -> InkreadError:
    """picamera2 wraps the real error in a generic RuntimeError."""
    cause = error.__cause__ or error
    description, remedy = summarize_error(cause), default_remedy
    if "busy" in description:
        remedy = "Stop the other program that uses it"
    elif getattr(cause, "errno", None) == errno.ENOMEM or "memory" in description.lower():
        remedy = "Lower --size, or raise the CMA size (dtoverlay=vc4-kms-v3d,cma-320 in config.txt)"
    return InkreadError(f"cannot {action} the Pi camera: {description}. {remedy}")
