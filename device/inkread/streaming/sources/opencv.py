"""Sources that OpenCV opens: video files, USB cameras and network streams."""

import os
import threading
import time
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2

from inkread.array_types import ImageArray
from inkread.errors import InkreadError
from inkread.imaging.codec import convert_to_gray
from inkread.streaming.sources import base, urls
from inkread.streaming.sources.base import DEFAULT_WIDTH, CaptureOptions, FrameSource, rotate_frame
from inkread.utils.console import log_message, suppress_native_stderr

IDLE_SECONDS = 0.25
RECONNECT_SECONDS = 1.0
SNAPSHOT_INTERVAL_SECONDS = 0.2
MAX_CONSECUTIVE_DECODE_FAILURES = 1000  # OpenCV reports damage and the end of a file alike
MIN_DECODED_FRACTION = 0.9  # of a video's declared length, which may be an estimate


def open_capture(*arguments: Any) -> Any:
    # FFmpeg and OpenCV would log the whole URL, password included.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # OpenCV 4 has it at the top level
    return cv2.VideoCapture(*arguments)


class VideoFileSource(FrameSource):
    def __init__(self, path: Path, options: CaptureOptions) -> None:
        self.name = str(path)
        with suppress_native_stderr():
            self._capture = open_capture(str(path.resolve()))
        self._video_fps = self._capture.get(cv2.CAP_PROP_FPS)
        is_thinned = options.fps and self._video_fps > options.fps
        self._kept_fraction = options.fps / self._video_fps if is_thinned else 1
        self._rotation = self._disable_automatic_rotation()

    def read_frames(self) -> Iterator[ImageArray]:
        decoded_count = yielded_count = failed_count = 0
        position_seconds = 0.0
        while failed_count < MAX_CONSECUTIVE_DECODE_FAILURES:
            if not self._capture.grab():
                failed_count += 1
                continue
            if failed_count:
                self._report_damage(f"is damaged after frame {decoded_count}; reading on")
            failed_count = 0
            position_seconds = max(position_seconds, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1e3)
            is_kept = decoded_count * self._kept_fraction >= yielded_count
            decoded_count += 1
            if is_kept and (frame := self._capture.retrieve()[1]) is not None:
                yielded_count += 1
                yield rotate_frame(convert_to_gray(frame), self._rotation)
        if not yielded_count:
            raise InkreadError(f"{self.name} is empty, truncated or not a video. Check --source")
        declared_count = int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))
        # With a variable frame rate, only the timestamps can reach the declared length.
        end_index = max(decoded_count, position_seconds * self._video_fps + 1)
        if end_index < MIN_DECODED_FRACTION * declared_count:
            self._report_damage(f"is truncated: {decoded_count} of {declared_count} frames decode")

    def close(self) -> None:
        self._capture.release()

    def _disable_automatic_rotation(self) -> int:
        """Return the clockwise rotation in degrees that makes the frames upright.

        OpenCV 4.11 does not apply it (opencv issue 26795), and 4.6 negates it (issue 22088).
        """
        if not self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0):
            return 0
        degrees = round(self._capture.get(cv2.CAP_PROP_ORIENTATION_META))
        return int(-degrees if cv2.__version__.startswith("4.6.") else degrees) % 360

    def _report_damage(self, description: str) -> None:
        if not self.failure_count:
            log_message(f"inkread: {self.name} {description}")
        self.failure_count += 1


class LatestFrameSource(FrameSource):
    """OpenCV queues stale frames, so a thread takes each on arrival and keeps only the newest."""

    is_live = True

    def __init__(self, capture: Any) -> None:
        self._capture, self._frame = capture, None
        self._frame_arrived, self._closing = threading.Condition(), threading.Event()
        self._thread = threading.Thread(target=self._capture_frames, daemon=True)
        self._thread.start()

    def read_frames(self) -> Iterator[ImageArray | None]:
        while True:
            with self._frame_arrived:
                self._frame_arrived.wait_for(lambda: self._frame is not None, IDLE_SECONDS)
                frame, self._frame = self._frame, None
            yield None if frame is None else convert_to_gray(frame)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(base.STALL_TIMEOUT_SECONDS + 1)

    @abstractmethod
    def _recover_capture(self, frame_count: int) -> None:
        """Handle a failed read that followed `frame_count` successful ones."""

    def _capture_frames(self) -> None:
        frame_count = 0
        while not self._closing.is_set():
            has_frame, frame = self._capture.read()
            if has_frame:
                frame_count += 1
                with self._frame_arrived:
                    self._frame = frame
                    self._frame_arrived.notify()
            else:
                self._recover_capture(frame_count)
                frame_count = 0
        self._capture.release()


class UsbCameraSource(LatestFrameSource):
    def __init__(self, device: str, options: CaptureOptions) -> None:
        self.name = device
        with suppress_native_stderr():
            capture = open_capture(
                int(device) if device.isdecimal() and len(device) < 4 else device
            )
        if not capture.isOpened():
            raise InkreadError(
                f"cannot open the camera {device}. Plug it in, close other programs that use it, "
                "or give a video with --source"
            )
        # USB 2 carries uncompressed 1280x720 at about 10 frames a second. The format must be set
        # before the size; a camera without MJPEG keeps its own.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        width, height = options.size or (DEFAULT_WIDTH, DEFAULT_WIDTH * 9 // 16)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        super().__init__(capture)

    def read_frames(self) -> Iterator[ImageArray | None]:
        idle_count = 0
        for frame in super().read_frames():
            idle_count = idle_count + 1 if frame is None else 0
            if idle_count * IDLE_SECONDS >= base.STALL_TIMEOUT_SECONDS:
                raise InkreadError(f"the camera {self.name} stopped giving frames. Check its cable")
            yield frame

    def _recover_capture(self, frame_count: int) -> None:
        self._closing.wait(IDLE_SECONDS)


class NetworkStreamSource(LatestFrameSource):
    """An RTSP or HTTP stream, which is reconnected, or the URL of one image, which is polled."""

    def __init__(self, url: str, options: CaptureOptions) -> None:
        self.name, self._url = urls.redact_url(url), url
        frame_seconds = min(1 / options.fps, RECONNECT_SECONDS) if options.fps else None
        self._snapshot_interval = frame_seconds or SNAPSHOT_INTERVAL_SECONDS
        urls.configure_ca_bundle()
        capture = self._connect()
        if not capture.isOpened():
            cause = urls.diagnose_stream_failure(url)
            raise InkreadError(f"cannot open the stream {self.name}: {cause}")
        super().__init__(capture)

    def _connect(self) -> Any:
        timeout = int(base.STALL_TIMEOUT_SECONDS * 1000)
        timeouts = [
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            timeout,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            timeout,
        ]
        return open_capture(self._url, cv2.CAP_FFMPEG, timeouts)

    def _recover_capture(self, frame_count: int) -> None:
        if frame_count > 1:
            log_message(f"Lost {self.name} at {time.strftime('%H:%M:%S')}; reconnecting")
        self._capture.release()
        delay = self._snapshot_interval if frame_count == 1 else RECONNECT_SECONDS
        if not self._closing.wait(delay):
            self._capture = self._connect()
