"""Check this device, step by step, and print the remedy for each failure."""

# No third-party library is imported at module level: it may be the one that is broken.
import argparse
import platform
import sys
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from itertools import islice

from inkread.errors import InkreadError, summarize_error
from inkread.inference.runtime import NUMPY_REMEDY, get_runtime_name
from inkread.utils.console import suppress_native_stderr

INSTALL_REMEDY = "Run: pip install . in the checkout"
OPENCV_REMEDY = (
    "On a Pi: sudo apt install python3-opencv, and create the venv with --system-site-packages. "
    "Elsewhere: pip install opencv-python-headless"
)
MAX_FRAME_POLL_COUNT = 40


class _CheckSkipped(Exception):
    """The check does not apply to this device."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source",
        help="the camera or stream to test, as in inkread watch (default: the Pi camera, on a Pi)",
    )


def run(args: argparse.Namespace) -> int:
    prerequisites: dict[str, Callable[[], str]] = {  # each depends on the ones before it
        "Python": _describe_python,
        "numpy": lambda: _get_version("numpy", INSTALL_REMEDY),
        "OpenCV": lambda: _get_version("cv2", OPENCV_REMEDY),
        "Pillow": lambda: _get_version("PIL.Image", INSTALL_REMEDY),
        "runtime": _check_runtime,
    }
    if not all(_run_check(name, check) for name, check in prerequisites.items()):
        return 1
    passed = [_run_check("reading", _check_reading), _run_check("picamera2", _check_picamera2)]
    if passed[-1] or args.source:
        passed.append(_run_check("camera", lambda: _check_camera(args.source)))
    return 0 if all(passed) else 1


def _run_check(name: str, check: Callable[[], str]) -> bool:
    """Print the outcome of `check`, and return False if it failed."""
    try:
        with suppress_native_stderr():
            status, detail = "ok", check()
    except _CheckSkipped as reason:
        status, detail = "skip", str(reason)
    except InkreadError as error:
        status, detail = "FAIL", str(error)
    except ImportError as error:
        status, detail = "FAIL", f"{summarize_error(error)}. {INSTALL_REMEDY}"
    print(f"{status:5}{name:10} {detail}", flush=True)
    return status != "FAIL"


def _get_version(module: str, remedy: str) -> str:
    try:
        return str(import_module(module).__version__)
    except Exception as error:  # native modules also raise OSError, ValueError and others
        if module != "numpy" and ("numpy" in str(error) or "_ARRAY_API" in str(error)):
            remedy = NUMPY_REMEDY
        raise InkreadError(f"{summarize_error(error)}. {remedy}") from error


def _describe_python() -> str:
    return f"{platform.python_version()} on {platform.machine()}, at {sys.executable}"


def _check_runtime() -> str:
    from inkread.inference.input_format import load_probe_digits
    from inkread.inference.model import TFLiteModel

    # Under numpy 2, tflite-runtime imports, and fails only when it is used.
    TFLiteModel.load("glyph").predict_glyphs(load_probe_digits()[0][:1])
    return get_runtime_name()


def _check_reading() -> str:
    from inkread.assets import SAMPLE_PATH, SAMPLE_TEXT
    from inkread.reader import Reader

    if (text := Reader().read(SAMPLE_PATH).text) != SAMPLE_TEXT:
        raise InkreadError(
            f"the bundled image reads {text!r}, expected {SAMPLE_TEXT!r}. Install inkread again"
        )
    return f"the bundled image reads {text!r}"


def _check_picamera2() -> str:
    from inkread.streaming.sources.picamera import import_picamera2, is_picamera_expected

    if not is_picamera_expected():
        raise _CheckSkipped(
            "not installed, and this is not a Pi. On a Pi: sudo apt install python3-picamera2, "
            "and create the venv with --system-site-packages"
        )
    if not hasattr(import_picamera2().Picamera2, "cancel_all_and_flush"):
        raise InkreadError(
            "this version has no capture timeout. Run: sudo apt update && sudo apt full-upgrade"
        )
    return "imports"


def _check_camera(source: str | None) -> str:
    from inkread.streaming.sources.base import CaptureOptions
    from inkread.streaming.sources.factory import open_source
    from inkread.streaming.sources.picamera import is_picamera_expected

    if source is None and not is_picamera_expected():
        raise _CheckSkipped("to test a USB camera, add --source 0")
    with closing(open_source(source, CaptureOptions())) as camera:
        for frame in islice(camera.read_frames(), MAX_FRAME_POLL_COUNT):
            if frame is not None:
                return f"{camera.name} gives {frame.shape[1]}x{frame.shape[0]} frames"
    raise InkreadError(f"{camera.name} gave no frame. Check its cable or address")
