"""The Pi camera, against a fake that behaves as picamera2 0.3 does and has its signatures."""

import errno
import os
import sys
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock, create_autospec, patch

import numpy as np
import pytest

from helpers.images import render_photo, render_text_mask


class FakeCamera:
    def __init__(self):
        self.camera_controls = {"AfMode": (0, 2, 0)}
        self.format, self.remaining_count, self.held_count, self.calls = "YUV420", 10, 0, []

    def create_preview_configuration(self, main, sensor, controls):
        return {"main": main, "sensor": sensor, "controls": controls}

    def configure(self, configuration):
        if not set(configuration["controls"]) <= set(self.camera_controls):
            raise RuntimeError("Control AfMode is not advertised by libcamera")
        assert isinstance(configuration["main"]["size"], tuple)
        self.requested = configuration

    def camera_configuration(self):
        return {"main": {**self.requested["main"], "format": self.format}}

    def start(self):
        self.calls.append("start")

    def capture_request(self, wait):
        assert type(wait) is float and wait > 0 and not self.held_count
        if not self.remaining_count:
            raise TimeoutError
        self.remaining_count, self.held_count = self.remaining_count - 1, 1
        width, height = self.requested["main"]["size"]
        rows = np.pad(render_photo("2735", size=(width, height)), ((0, 0), (0, -width % 128)))
        layouts = {"YUYV": np.dstack([rows, rows * 0]), "XBGR8888": np.dstack([rows] * 4)}
        array = layouts.get(self.format, np.pad(rows, ((0, height // 2), (0, 0))))

        def release():
            self.held_count -= 1
            array[:] = 0  # the camera reuses the memory

        return SimpleNamespace(array=array, release=release)

    def cancel_all_and_flush(self):
        self.calls.append("cancel")

    def close(self):
        self.calls.append("close")


@pytest.fixture(scope="module")
def picamera2():
    """The real library, as `make test` unpacks it, without the hardware's modules."""
    directory = Path(sys.prefix, "picamera2")
    if not directory.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("make test fetches picamera2")
    absent = "libcamera pykms prctl av piexif simplejpeg pidng.camdefs pidng.core videodev2"
    modules = {name: MagicMock() for name in absent.split()}
    with patch.dict(sys.modules, modules), patch.object(sys, "path", [str(directory), *sys.path]):
        return import_module("picamera2")


@pytest.fixture
def camera(picamera2, monkeypatch):
    """Each call must fit the real method before it reaches the fake."""
    camera = FakeCamera()
    camera.connected, camera.failure = [{"Model": "imx708"}], None
    camera_class, mapped = map(create_autospec, (picamera2.Picamera2, picamera2.MappedArray))

    def open_camera(camera_index):
        camera.index = camera_index
        if camera.failure:
            raise RuntimeError("Camera __init__ sequence did not complete.") from camera.failure
        checked = camera_class.return_value
        checked.sensor_resolution, checked.camera_controls = (4608, 2592), camera.camera_controls
        for name in vars(FakeCamera):
            if not name.startswith("_"):
                getattr(checked, name).side_effect = getattr(camera, name)
        return checked

    camera_class.side_effect, camera_class.global_camera_info.side_effect = (
        open_camera,
        lambda: camera.connected,
    )
    mapped.side_effect = lambda request, stream, write: nullcontext(request)
    monkeypatch.setitem(
        sys.modules, "picamera2", SimpleNamespace(Picamera2=camera_class, MappedArray=mapped)
    )
    return camera


def test_signatures_reject_an_unknown_argument(camera):
    with pytest.raises(TypeError, match="unexpected keyword argument 'timeout'"):
        sys.modules["picamera2"].Picamera2(0).capture_request(timeout=2.0)


def test_default_is_the_full_field_of_view_with_autofocus(run_cli, camera):
    assert run_cli("watch", "--once")[:2] == (0, "2735\n")
    assert camera.requested == {
        "main": {"format": "YUV420", "size": (1280, 720)},
        "sensor": {"output_size": (2304, 1296)},
        "controls": {"AfMode": 2},
    }
    assert camera.calls == ["start", "close"] and not camera.held_count


@pytest.mark.parametrize("pixel_format", ["YUV420", "NV12", "YUYV", "XBGR8888"])
def test_padded_rows_other_formats_and_a_fixed_lens(run_cli, camera, pixel_format):
    camera.format, camera.camera_controls = pixel_format, {}
    (event,) = run_cli(
        "watch", "--source", "picamera", "--size", "800x600", "--once", "--json"
    ).objects
    expected_height = render_text_mask("2735", size=(800, 600)).any(axis=1).sum()
    assert event["text"] == "2735" and abs(event["numbers"][0]["box"][3] - expected_height) < 10


def test_a_stall_cancels_before_closing_and_fails(run_cli, camera):
    run_cli("watch").assert_failed("no frame", "cable")
    assert camera.calls == ["start", "cancel", "close"]


def test_no_camera_and_a_busy_camera(run_cli, camera):
    camera.failure = RuntimeError("Failed to acquire camera: Device or resource busy")
    run_cli("watch").assert_failed("busy", "other program")
    camera.connected = []
    run_cli("watch").assert_failed("no Pi camera")


def test_second_camera_is_selected_by_index(run_cli, camera):
    run_cli("watch", "--source", "picamera:1").assert_failed("index 1", "1 connected")
    camera.connected *= 2
    Path("a.toml").write_text('source = "picamera:1"')
    (event,) = run_cli("watch", "--settings", "a.toml", "--once", "--json").objects
    assert (camera.index, event["source"]) == (1, "picamera:1")


@pytest.mark.parametrize("method", ["configure", "start", "capture_request"])
def test_out_of_memory_is_named_with_its_remedy(run_cli, camera, method):
    setattr(camera, method, MagicMock(side_effect=OSError(errno.ENOMEM, "Cannot allocate memory")))
    run_cli("watch").assert_failed("Pi camera", "Cannot allocate memory", "--size")
    assert camera.calls[-1] == "close"


@pytest.mark.parametrize(
    ("statement", "substrings"),
    [
        ("import missing_libcamera", ("missing_libcamera", "apt install")),
        ("raise ValueError('numpy.dtype size changed')", ("size changed", "numpy<2")),
        ("raise ImportError('libcamera.so.0.4: cannot open')", ("libcamera.so.0.4", "reinstall")),
    ],
)
def test_import_failure_is_named(run_cli, tmp_path, monkeypatch, statement, substrings):
    Path("picamera2.py").write_text(statement)
    monkeypatch.syspath_prepend(tmp_path)
    run_cli("watch", "--source", "picamera").assert_failed(*substrings)
