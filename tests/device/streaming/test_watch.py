"""`inkread watch` and `inkread.watch`."""

import csv
import os
import signal
import socket
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

import inkread
from helpers.cli import start_cli_process
from helpers.images import render_photo, save_image, save_video
from helpers.mjpeg_server import MjpegServer
from inkread.streaming import runner
from inkread.streaming.sinks.console import TextSink
from inkread.streaming.sources import base

FIRST, SECOND, BLANK = render_photo("2735"), render_photo("48"), render_photo("")
VERSION_1_HEADER = b"time,source,region,line,text,x,y,width,height,confidence,doubt\r\n"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    frames = [BLANK] * 10 + [FIRST] * 12 + [SECOND] * 12 + [BLANK] * 20
    return save_video(tmp_path_factory.mktemp("clip") / "clip.avi", frames)


def read_columns(path, *names):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return [tuple(row[name] for name in names) for row in csv.DictReader(file)]


def test_video_prints_each_change_and_stores_nothing(run_cli, clip):
    assert run_cli("watch", "--source", clip)[:2] == (0, "2735\n48\n\n")
    assert not list(Path().iterdir())


def test_json_has_utc_times_and_fps_thins_a_video(run_cli, clip):
    first, second, _ = run_cli("watch", "--source", clip, "--json", "--fps", 15).objects
    assert (first["text"], first["state"], first["frame"], second["frame"]) == (
        "2735",
        "current",
        9,
        15,
    )
    assert abs((datetime.now(UTC) - datetime.fromisoformat(first["time"])).total_seconds()) < 120


def test_rotate_and_size_apply_to_a_directory(run_cli):
    for index in range(5):
        save_image(Path(f"frames/{index}.png"), np.rot90(FIRST))
    options = ["--rotate", 90, "--size", "240x320", "--json"]
    (event,) = run_cli("watch", "--source", "frames", *options).objects
    assert event["text"] == "2735" and abs(event["numbers"][0]["box"][3] - 32) < 8


def test_unstable_state_is_the_same_in_every_sink(run_cli):
    save_video("clip.avi", [FIRST] * 6 + [SECOND, render_photo("96")] * 15)
    result = run_cli("watch", "--source", "clip.avi", "--csv", "log.csv")
    assert result.out == "2735\n\n" and "The reading is unstable" in result.err
    events = run_cli("watch", "--source", "clip.avi", "--json").objects
    expected = [("2735", "current"), ("", "unstable")]
    assert [(event["text"], event["state"]) for event in events] == expected
    assert read_columns("log.csv", "text", "state") == expected


def test_once_waits_for_a_reading_that_is_not_flagged(run_cli, clip):
    arguments = ["watch", "--source", clip, "--once"]
    assert run_cli(*arguments)[:2] == (0, "2735\n")
    assert run_cli(*arguments, "--roi", "a=0,0,640,480,max=99")[:2] == (0, "a: 48\n")
    result = run_cli(*arguments, "--roi", "a=0,0,640,480,max=9")
    result.assert_failed("no stable reading")
    assert result.out == ""


def test_timeout_ends_a_live_source(run_cli):
    with MjpegServer(lambda _: BLANK) as camera:
        options = ["--once", "--timeout", 0.5, "--fps", 0.05]
        run_cli("watch", "--source", camera.url, *options).assert_failed("no stable reading")


def test_csv_is_appended_and_a_restart_records_the_empty_scene(run_cli, clip):
    for _ in range(2):
        run_cli("watch", "--source", clip, "--csv", "log.csv")
    texts = [text for (text,) in read_columns("log.csv", "text")]
    assert texts == ["2735", "48", "", "", "2735", "48", ""]


@pytest.mark.parametrize("prefix", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("last_line", [b"", b"2026-01-01T00:00:02Z,0,", b'2026,"cut, in a quo'])
def test_version_1_log_gains_the_state_column_and_loses_nothing(run_cli, prefix, last_line):
    rows = [b'2026,"caf\xe9, 1",a,1,"21,5",1,2,3,4,0.9,', b"2026,0,,,,,,,,,"]
    log = Path("log.csv")
    log.write_bytes(prefix + VERSION_1_HEADER + b"".join(row + b"\r\n" for row in rows) + last_line)
    log.chmod(0o640)
    assert run_cli("watch", "--source", save_image(Path("a.png"), SECOND), "--csv", log).status == 0
    assert log.read_bytes().splitlines()[:-1] == [
        prefix + VERSION_1_HEADER.strip() + b",state",
        *(row + b",current" for row in rows),
        *filter(None, [last_line]),
    ]
    assert b",48," in log.read_bytes().splitlines()[-1] and log.stat().st_mode & 0o777 == 0o640


def test_outputs_never_touch_an_input_or_another_table(run_cli):
    image = save_image(Path("frames/a.png"), FIRST)
    Path("other.csv").write_text("name,age")
    Path("empty.toml").touch()
    arguments = ["watch", "--settings", "empty.toml", "--source"]
    run_cli(*arguments, image, "--csv", "other.csv").assert_failed("other columns")
    for path in (image, "empty.toml", "-", "frames"):
        run_cli(*arguments, image, "--csv", path).assert_failed("--csv", status=2)
    run_cli(*arguments, "frames", "--save-doubtful", "frames").assert_failed("input", status=2)
    assert Path("other.csv").read_text() == "name,age" and not Path("empty.toml").read_text()


def test_frame_archive_stays_within_its_limit(run_cli, clip):
    user_file = save_image(Path("kept/mine.jpg"), FIRST)
    options = ["--roi", "a=0,0,640,480,max=9", "--save-doubtful", "kept"]
    run_cli("watch", "--source", clip, *options)
    sizes = [path.stat().st_size for path in Path("kept").glob("doubtful-*")]
    assert len(sizes) == 2
    run_cli("watch", "--source", clip, *options, "--save-limit-mb", 1.2 * max(sizes) / 1e6)
    assert len(list(Path("kept").glob("doubtful-*"))) == 1 and user_file.exists()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_stops_a_stream_cleanly(signal_number):
    with MjpegServer(lambda _: FIRST) as camera:
        process = start_cli_process("watch", "--source", camera.url, "--timeout", 60)
        assert process.stdout.readline() == "2735\n"
        process.send_signal(signal_number)
        process.communicate()
    assert process.returncode == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_closed_pipe_and_full_disk_give_one_line(clip):
    read_end, closed_pipe = os.pipe()
    os.close(read_end)
    full_device = os.open("/dev/full", os.O_WRONLY)
    for output, cause in ((closed_pipe, "Broken pipe"), (full_device, "No space")):
        process = start_cli_process("watch", "--source", clip, stdout=output)
        _, message = process.communicate()[1].splitlines()
        assert process.returncode == 1 and cause in message
        os.close(output)


def test_watchdog_is_fed_only_while_frames_arrive(reader, monkeypatch):
    def receive_notifications():
        notifications = []
        with suppress(BlockingIOError):
            while True:
                notifications.append(systemd.recv(999))
        return notifications

    def generate_frames():
        yield FIRST
        received.append(receive_notifications())
        monkeypatch.setattr(base, "STALL_TIMEOUT_SECONDS", -1)
        yield None
        received.append(receive_notifications())

    received = []
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    monkeypatch.setattr(runner, "TICK_SECONDS", 0)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.setblocking(False)
        events = list(inkread.watch(generate_frames(), reader=reader, agree=1))
    assert [event.state for event in events] == ["current", "unavailable"]
    assert received[0][:2] == [b"READY=1", b"WATCHDOG=1"]
    assert received[1] == [b"STATUS=No frames from frames"]


def test_api_yields_the_events_of_the_command(clip):
    assert [event.text for event in inkread.watch(clip)] == ["2735", "48", ""]
    assert next(inkread.watch(str(clip))).numbers[0].value == 2735


def test_leaving_the_loop_closes_the_source_and_the_sinks(reader, clip):
    closed, stream, sink = [], inkread.watch(clip, reader=reader), TextSink()
    sink.close = lambda: closed.append(True)
    stream.add_sink(sink)
    for _ in stream:
        break
    assert closed == [True] and not stream.source._capture.isOpened()


def test_status_is_unavailable_when_the_loop_hangs(reader, monkeypatch):
    stream = inkread.watch([FIRST] * 9, reader=reader)
    next(stream)
    (region,) = stream.get_status().regions
    assert (region.state, region.result.text) == ("current", "2735") and region.age >= 0
    monkeypatch.setattr(base, "STALL_TIMEOUT_SECONDS", 0)
    status = stream.get_status()
    assert not status.is_available and status.regions[0].state == "unavailable"


@pytest.mark.parametrize(
    "parameters",
    [{"agree": 0}, {"rotate": 45}, {"size": 9}, {"regions": ["a=0,0,9,9"]}, {"source": 1.5}],
)
def test_api_names_an_invalid_parameter(reader, parameters):
    with pytest.raises(inkread.InkreadError, match=next(iter(parameters))):
        inkread.watch(**{"source": [], "reader": reader, **parameters})


def test_records_need_a_template(run_cli, clip):
    run_cli("watch", "--source", clip, "--records", "r.csv").assert_failed("--template", status=2)
