import csv
import re
from pathlib import Path

import cv2
import pytest
from playwright.sync_api import expect

from helpers.cli import start_cli_process
from helpers.images import render_photo
from helpers.mjpeg_server import MjpegServer
from helpers.system import wait_until
from helpers.web import (
    LANDSCAPE_PHONE,
    PHONE,
    LiveStream,
    drag_fingers,
    drag_mouse,
    open_page,
    send_request,
)
from inkread import Region
from inkread.streaming.sources import base

FIRST, SECOND = render_photo("2735"), render_photo("48")
STALE = re.compile("is-stale")


def read_csv(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def test_watch_serves_the_page_and_saves_a_drawn_region(browser):
    settings = Path("inkread.toml")
    settings.write_text("# The kitchen camera\nview = true\nport = 0  # any free port\n")
    with MjpegServer(lambda _: FIRST, fps=15) as camera:
        process = start_cli_process("watch", "--settings", settings, "--source", camera.url)
        try:
            with open_page(browser, re.search(r"http://\S+", process.stderr.readline())[0]) as page:
                expect(page.locator(".value")).to_have_text("2735")
                expect(page.locator("#banner")).to_have_text(re.compile(r"Live [\d.]+ frames"))
                drag_mouse(page, (0.25, 0.25), (0.75, 0.75))
                page.get_by_label("Name").fill("score")
                page.get_by_label("Digits").fill("3")
                page.get_by_role("button", name="Apply").click()
                expect(page.locator(".reading")).to_contain_text("Doubtful: expected 3 digits")
                region = Region.parse(page.locator("#options").input_value().removeprefix("--roi "))
        finally:
            process.terminate()
            output, _ = process.communicate()
    assert region.box == pytest.approx((160, 120, 320, 240), abs=3)
    assert "score: 2735 (doubtful: expected 3 digits)" in output
    text = settings.read_text()
    assert all(part in text for part in ("# The kitchen camera", "# any free port", str(region)))


def test_regions_are_checked_as_typed_and_edits_apply_at_once(browser, reader):
    regions = [Region("first", (100, 150, 440, 180)), Region("empty", (0, 0, 200, 100))]
    with LiveStream(FIRST, regions, reader) as stream, open_page(browser, stream.url) as page:
        expect(page.locator(".value")).to_have_text(["2735", "No number"])
        page.get_by_label("Edit first").click()
        for name, message in (("empty", "Another region"), ("a b", "Use only"), ("", "Enter")):
            page.get_by_label("Name").fill(name)
            expect(page.locator("#region-error")).to_contain_text(message)
            expect(page.get_by_role("button", name="Apply")).to_be_disabled()
        page.get_by_label("Name").fill("größe")
        page.get_by_label("Unit").fill("<b>kg</b>")
        page.get_by_label("X", exact=True).fill("900")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator("#region-error")).to_contain_text("outside the 640x480 image")
        page.get_by_label("X", exact=True).fill("100")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator(".reading h2")).to_have_text(["größe", "empty"])
        expect(page.locator(".line").first).to_have_text("2735<b>kg</b>")
        page.get_by_label("Edit empty").click()
        page.get_by_role("button", name="Remove").click()
        expect(page.locator(".reading h2")).to_have_text(["größe"])
        expect(page.locator("#settings-note")).to_contain_text("--settings")
        assert ("größe", "2735") in [(event.region, event.text) for event in stream.events]


def test_stale_reading_is_marked_with_its_cause_and_age(browser, reader, monkeypatch):
    monkeypatch.setattr(base, "STALL_TIMEOUT_SECONDS", 1.5)
    changing_frames = [render_photo(text) for text in ("4806", "5923", "6348")]

    def expect_stale(cause):
        expect(page.locator("#banner")).to_contain_text(cause)
        expect(page.locator(".reading")).to_have_class(STALE)
        expect(page.locator(".note")).to_have_text(re.compile(r"Last seen \d+ s ago"))

    def expect_current():
        expect(page.locator("#banner")).to_contain_text("Live")
        expect(page.locator(".reading")).not_to_have_class(STALE)

    with LiveStream(FIRST, reader=reader) as stream, open_page(browser, stream.url) as page:
        expect_current()
        for frame, cause in ((None, "No frames"), (lambda i: changing_frames[i % 3], "not stable")):
            stream.frame = frame
            expect_stale(cause)
            stream.frame = FIRST
            expect_current()
        page.context.set_offline(True)
        expect_stale("This device is offline")
        page.context.set_offline(False)
        expect_current()
        page.route("**/state*", lambda route: None)  # the request hangs
        expect_stale("No connection to inkread")
        page.unroute_all(behavior="ignoreErrors")
        expect_current()
        stream.stop()
        expect_stale("No connection to inkread")
        expect(page.locator("#banner")).not_to_contain_text("frames a second")


def test_history_has_dates_keeps_a_selection_and_downloads(browser, reader):
    with LiveStream(FIRST, reader=reader) as stream, open_page(browser, stream.url) as page:
        expect(page.locator("#history span")).to_have_text(["2735"])
        expect(page.locator("#history time")).to_contain_text(re.compile(r"\b20\d\d\b"))
        page.locator("#history span").select_text()
        stream.frame = SECOND
        expect(page.locator("#history span")).to_have_text(["48", "2735"])
        assert page.evaluate("getSelection().toString()") == "2735"
        with page.expect_download() as download:
            page.get_by_text("Download CSV").click()
        rows = read_csv(download.value.path())
    assert [(row["time"], row["text"]) for row in rows] == [(e.time, e.text) for e in stream.events]


def test_hints_and_ink_are_shown(browser, reader):
    with LiveStream(FIRST, reader=reader) as stream, open_page(browser, stream.url) as page:
        with page.expect_response(lambda response: "ink.png" in response.url and response.ok):
            page.get_by_text("Show ink").click()
        Path("ink.png").write_bytes(send_request(stream.port, "/ink.png").body)
        mask = cv2.imread("ink.png", cv2.IMREAD_GRAYSCALE)
        assert mask[200:280, 200:440].any() and not mask[:150].any()
        stream.frame = FIRST // 8
        expect(page.locator("#hints")).to_contain_text("too dark")


def test_correction_saves_the_crop_that_was_shown(browser, reader):
    frame = render_photo("2735\n48")
    with (
        LiveStream(frame, reader=reader, collect_directory=Path("samples")) as stream,
        open_page(browser, stream.url, PHONE) as page,
    ):
        page.get_by_role("button", name="48", exact=True).tap()
        text_field = page.get_by_label("What is written", exact=True)
        expect(text_field).to_have_value("48")
        stream.frame = FIRST
        wait_until(lambda: stream.events[-1].text == "2735")
        text_field.fill("4x")
        expect(page.get_by_role("button", name="Save")).to_be_disabled()
        text_field.fill("04")
        page.get_by_label("Insert a comma").tap()
        page.keyboard.type("8\n")
        expect(page.locator("#label-count")).to_have_text("1 labelled image.")
    (row,) = read_csv("samples/labels.csv")
    assert row["text"] == "04,8" and reader.read(Path("samples", row["file"])).text == "48"


def test_flagged_reading_is_queued_for_review(browser, reader):
    regions = [Region("score", (100, 150, 440, 180), digits=3)]
    with (
        LiveStream(FIRST, regions, reader, collect_directory=Path("samples")) as stream,
        open_page(browser, stream.url) as page,
    ):
        expect(page.locator("#review")).to_have_text("Review 1 uncertain")
        stream.frame = SECOND
        page.get_by_text("Review 2 uncertain").click()
        expect(page.locator("#correction-text")).to_have_value("2735")
        page.keyboard.type("273\n")
        expect(page.locator("#correction-text")).to_have_value("48")
        page.get_by_role("button", name="Discard").click()
        expect(page.locator("#review")).to_be_hidden()
    assert [row["text"] for row in read_csv("samples/labels.csv")] == ["273"]
    assert not list(Path("samples/review").iterdir())


@pytest.mark.parametrize("device", [PHONE, LANDSCAPE_PHONE], ids=["portrait", "landscape"])
def test_phone_shows_the_reading_and_draws_only_on_request(browser, reader, device, tmp_path):
    with LiveStream(FIRST, reader=reader) as stream, open_page(browser, stream.url, device) as page:
        expect(page.get_by_role("button", name="2735")).to_be_in_viewport(ratio=1)
        expect(page.locator("#stage")).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]

        page.get_by_role("button", name="2735").tap()
        expect(page.locator("#correction-note")).to_contain_text("--collect DIR")
        expect(page.get_by_role("button", name="Save")).to_be_hidden()
        page.get_by_role("button", name="Close").tap()

        page.get_by_text("Add region").tap()
        drag_fingers(page, ((0.2, 0.2), (0.8, 0.8)))
        page.get_by_role("button", name="Apply").tap()
        expect(page.locator(".reading h2")).to_have_text("field1")

        drag_fingers(page, ((0.6, 0.9), (0.4, 0.1)))
        page.wait_for_function("() => scrollY > 0")
        page.get_by_text("Add region").tap()
        drag_fingers(page, ((0.45, 0.45), (0.1, 0.1)), ((0.55, 0.55), (0.9, 0.9)))
        page.wait_for_function("() => visualViewport.scale > 1")
        expect(page.locator("#region")).to_be_hidden()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
