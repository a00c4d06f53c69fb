"""Selects the frame source that a --source value names."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from inkread.array_types import ImageArray
from inkread.errors import InkreadError
from inkread.streaming.sources.base import CaptureOptions, FrameSource
from inkread.streaming.sources.image_directory import PAGE_SUFFIXES, ImageDirectorySource
from inkread.streaming.sources.iterable import IterableSource
from inkread.streaming.sources.opencv import NetworkStreamSource, UsbCameraSource, VideoFileSource
from inkread.streaming.sources.picamera import PiCameraSource, is_picamera_expected
from inkread.streaming.sources.urls import is_stream_url, redact_source

SourceSpec = str | int | os.PathLike[str] | Iterable[ImageArray | None] | None


def open_source(source: SourceSpec, options: CaptureOptions) -> FrameSource:
    """If `source` is None: the Pi camera where picamera2 is installed, else USB camera 0."""
    if source is None:
        source = "picamera" if is_picamera_expected() else 0
    if isinstance(source, os.PathLike):
        return _open_path(os.fspath(source), options)
    if not isinstance(source, str | int):
        if isinstance(source, bytes) or not isinstance(source, Iterable):
            raise InkreadError(
                "source must be a name, a path or an iterable of frames, "
                f"got {type(source).__name__}"
            )
        return IterableSource(source)
    name = str(source)
    if match := re.fullmatch(r"picamera(?::(\d{1,3}))?", name):
        return PiCameraSource(options, int(match[1] or 0))
    if name.isdecimal():
        return UsbCameraSource(name, options)
    if is_stream_url(name):
        return NetworkStreamSource(name, options)
    return _open_path(name, options)


def _open_path(name: str, options: CaptureOptions) -> FrameSource:
    if re.fullmatch(r"/dev/(video\d+|v4l/.*)", name):
        return UsbCameraSource(name, options)
    if not os.path.exists(name):  # noqa: PTH110 (Path.exists can raise, and would show the name)
        raise InkreadError(
            f"there is no source {redact_source(name)}. Give picamera, a USB camera's number, "
            "a video, a directory, or an rtsp:// or http:// URL"
        )
    path = Path(name)
    if path.is_dir() or path.suffix.lower() in PAGE_SUFFIXES - {".gif"}:
        return ImageDirectorySource(path)
    return VideoFileSource(path, options)
