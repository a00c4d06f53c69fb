import ssl
import struct
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from unittest.mock import MagicMock, call

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from helpers.certificates import create_certificates
from helpers.cli import run_cli_process
from helpers.images import render_photo, save_image, save_video
from helpers.mjpeg_server import MjpegServer
from helpers.system import find_free_port
from inkread import InkreadError
from inkread.streaming.sources import opencv, urls
from inkread.streaming.sources.base import CaptureOptions
from inkread.streaming.sources.factory import open_source


def read_all_frames(source):
    with closing(open_source(source, CaptureOptions())) as frame_source:
        return list(frame_source.read_frames()), frame_source.failure_count


def write_mp4(frames):
    path = Path("clip.mp4")
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 15, frames[0].shape[::-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


def make_counter_frames(count):
    noise = np.random.default_rng(0).integers(0, 20, (count, 48, 64), np.uint8)
    return [noise[index] + 3 * index for index in range(count)]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_video_is_upright_for_each_display_matrix(degrees):
    upright = np.zeros((48, 64), np.uint8)
    upright[:16, :16] = 255
    path = write_mp4([np.rot90(upright, degrees // 90).copy()] * 2)
    content = bytearray(path.read_bytes())
    cosine, sine = (round(f(np.radians(degrees))) << 16 for f in (np.cos, np.sin))
    offset = content.index(b"tkhd") + 44  # the matrix of ISO 14496-12, which rotates clockwise
    content[offset : offset + 20] = struct.pack(">5i", cosine, sine, 0, -sine, cosine)
    path.write_bytes(content)
    frame = read_all_frames(path)[0][0]
    assert frame.shape == upright.shape and cv2.absdiff(frame, upright).mean() < 10


def test_video_is_read_past_damage_which_counts_as_a_failure():
    path = write_mp4(make_counter_frames(60))
    assert [len(read_all_frames(path)[0]), read_all_frames(path)[1]] == [60, 0]
    content = bytearray(path.read_bytes())
    start, end = len(content) // 4, len(content) // 2
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
    frames, failure_count = read_all_frames(path)
    assert len(frames) < 60 and frames[-1].mean() > 175 and failure_count


def test_truncated_video_exits_with_status_1(run_cli):
    path = save_video(Path("clip.avi"), make_counter_frames(60))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    run_cli("watch", "--source", path).assert_failed("truncated", "of 60 frames")


@pytest.mark.parametrize("suffix", [".mp4", ".avi"])
def test_seeded_video_damage_ends_without_an_unexpected_exception(suffix):
    frames, rng = make_counter_frames(12), np.random.default_rng(0)
    path = write_mp4(frames) if suffix == ".mp4" else save_video(Path("clip.avi"), frames)
    original, outcomes = np.fromfile(path, np.uint8), set()
    for index in range(20):
        content = original[: rng.integers(1, len(original))] if index % 2 else original.copy()
        content = content.copy()
        content[rng.integers(len(content), size=8)] ^= 0xFF
        content.tofile(path)
        try:
            outcomes.add(bool(read_all_frames(path)[0]))
        except InkreadError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_every_page_of_a_file_is_a_frame_and_bad_files_are_counted(run_cli):
    pages = [Image.fromarray(render_photo(text)) for text in ("27", "48")]
    pages[0].save("pages.tif", save_all=True, append_images=pages[1:])
    assert run_cli("watch", "--source", "pages.tif")[:2] == (0, "27\n48\n")
    save_image(Path("frames/2.png"), render_photo("27"))
    Path("frames/1.png").write_text("not an image")
    Path("frames/notes.txt").touch()
    result = run_cli("watch", "--source", "frames", "--agree", 1)
    result.assert_failed("1.png")
    assert result.out == "27\n" and "Skipped 1 " in result.err


@pytest.mark.parametrize("source", ["missing.mp4", "empty.mp4", "x" * 300])
def test_unusable_source_is_named(run_cli, source):
    Path("empty.mp4").touch()
    run_cli("watch", "--source", source).assert_failed(source)


def test_usb_camera_is_asked_for_mjpeg_before_the_size_and_a_stall_fails(run_cli, monkeypatch):
    capture = MagicMock(**{"read.return_value": (False, None)})
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: capture)
    monkeypatch.setattr(opencv.base, "STALL_TIMEOUT_SECONDS", 0.25)
    run_cli("watch", "--source", 0).assert_failed("stopped giving frames")
    assert capture.set.call_args_list[:2] == [
        call(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")),
        call(cv2.CAP_PROP_FRAME_WIDTH, 1280),
    ]
    capture.isOpened.return_value = False
    run_cli("watch", "--source", 0).assert_failed("cannot open the camera 0")


@given(
    st.sampled_from(
        [
            "rtsp://admin:{}@camera.local:554/live",
            "http://192.168.1.9/user=admin&password={}&channel=1",
            "https://camera.local/video?token={}",
            "http://camera.local/live#{}",
            "http://camera.local;password={}",
            "rtsp:/admin:{}@camera.local",
            "admin:{}@192.168.1.9/live",
            "192.168.1.9/{}/live",
        ]
    ),
    st.lists(st.sampled_from(["Zq", "9087", *"@/:?#&=.% ["]), min_size=1, max_size=6),
)
def test_no_part_of_a_password_survives_redaction(pattern, password_parts):
    redacted = urls.redact_source(pattern.format("".join(password_parts)))
    assert not any(secret in redacted for secret in ("Zq", "9087", "admin", "live"))


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("rtsp://admin:p@ss@camera.local:554/live?x=1", "rtsp://camera.local:554"),
        ("http://[::1]:81/password=p@ss", "http://[::1]:81"),
        ("rtsp://admin:123/4@camera.local/live", "rtsp://..."),
    ],
)
def test_redaction_keeps_an_unambiguous_host_and_port(url, expected):
    assert urls.redact_url(url) == expected


def test_password_in_the_path_reaches_no_output(run_cli):
    page, path = render_photo("27"), "/user=admin&password=secret&channel=1"
    with MjpegServer(lambda _: page) as camera:
        options = ["--json", "--once", "--timeout", 30, "--csv", "log.csv"]
        result = run_cli("watch", "--source", camera.origin + path, *options)
        camera.is_down = True
        refused = run_cli("watch", "--source", camera.origin + path)
    unreachable = run_cli("watch", "--source", f"http://127.0.0.1:{find_free_port()}{path}")
    assert result.objects[0]["source"] == camera.origin
    refused.assert_failed(camera.origin, "password")
    unreachable.assert_failed("refused", "port")
    assert "secret" not in f"{result}{refused}{unreachable}{Path('log.csv').read_text()}"


def test_https_camera_uses_the_ca_bundle_and_names_a_certificate_error(tmp_path, monkeypatch):
    create_certificates(tmp_path)
    context, page = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), render_photo("27")
    context.load_cert_chain("server.crt", "server.key")
    with MjpegServer(lambda _: page, tls_context=context) as camera:
        assert "certificate is not valid" in urls.diagnose_stream_failure(camera.url)
        monkeypatch.setenv("SSL_CERT_FILE", "ca.crt")
        arguments = ["watch", "--source", camera.url, "--once", "--timeout", 30]
        assert run_cli_process(*arguments)[:2] == (0, "27\n")


def test_ffmpeg_is_given_the_system_ca_bundle(monkeypatch):
    monkeypatch.setattr(urls.os, "environ", {})
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: MagicMock(cafile="system.pem"))
    with MjpegServer(lambda _: np.zeros((64, 64), np.uint8)) as camera:
        open_source(camera.url, CaptureOptions()).close()
    assert urls.os.environ["SSL_CERT_FILE"] == "system.pem"


def test_snapshot_url_is_polled_quietly(run_cli):
    page = render_photo("27")
    with MjpegServer(lambda _: page, is_snapshot=True) as camera:
        result = run_cli("watch", "--source", camera.url, "--once", "--timeout", 30)
    assert result[:2] == (0, "27\n") and len(result.err.splitlines()) == 1
    assert camera.sent_count >= 4


def test_slow_consumer_gets_the_newest_frame():
    with (
        MjpegServer(lambda index: np.full((64, 64), min(index, 250), np.uint8)) as camera,
        closing(open_source(camera.url, CaptureOptions())) as source,
    ):
        frames = (frame for frame in source.read_frames() if frame is not None)
        first_index = next(frames).mean()
        while camera.sent_count < first_index + 40:
            time.sleep(0.05)
        (newest,) = islice(frames, 1)
        assert newest.mean() > first_index + 10  # a queue would give the next one
