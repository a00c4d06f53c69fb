"""A running live view with a controllable camera, an HTTP client, and browser pages."""

import json
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import NamedTuple

import inkread
from inkread.streaming.preview.live_view import LiveView

PHONE = {"viewport": {"width": 390, "height": 664}, "has_touch": True, "is_mobile": True}
LANDSCAPE_PHONE = {**PHONE, "viewport": {"width": 740, "height": 340}}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
TIMEOUT_MILLISECONDS = 30_000


class HttpResponse(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def send_request(port, path, method="GET", body=None, json_body=None, **headers):
    """Send one request to loopback. In a keyword's name, "_" stands for "-"."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if json_body is not None:
        body, headers["Content-Type"] = json.dumps(json_body), "application/json"
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return HttpResponse(response.status, dict(response.headers), response.read())
    finally:
        connection.close()


class LiveStream:
    """Shows `frame`, which may be None (no signal) or a function of the frame index."""

    def __init__(self, frame, regions=(), reader=None, host="127.0.0.1", port=0, **view_options):
        self.frame, self.events = frame, []
        self.runner = inkread.watch(self._generate_frames(), regions=regions, reader=reader)
        self.view = LiveView(self.runner, host, port, **view_options)
        self.runner.add_sink(self.view)
        self.port = self.view.port
        self.url = f"http://127.0.0.1:{self.port}/"
        self._thread = threading.Thread(target=self._collect_events)

    def _collect_events(self):
        for event in self.runner:
            self.events.append(event)

    def _generate_frames(self):
        for index in range(10**9):
            time.sleep(0.04)
            yield self.frame(index) if callable(self.frame) else self.frame

    def get_state(self):
        return send_request(self.port, "/state").json

    def stop(self):
        self.runner.stop()
        self._thread.join()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.stop()


@contextmanager
def open_page(browser, url, device=DESKTOP, **context_options):
    """Yield a page, and then assert that it had no script error and requested no other origin."""
    from playwright.sync_api import expect

    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    context = browser.new_context(**device, **context_options)
    page, errors, requested_urls = context.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requested_urls.append(request.url.removeprefix("blob:")))
    try:
        page.goto(url)
        yield page
    finally:
        context.close()
    assert not errors
    assert all(each.startswith(url.partition("?")[0]) for each in requested_urls)


def get_stage_points(page, *fractions):
    """Return the viewport coordinates of each (x, y) fraction of the image."""
    area = page.locator("#stage").bounding_box()
    return [(area["x"] + x * area["width"], area["y"] + y * area["height"]) for x, y in fractions]


def drag_mouse(page, start, end):
    start, end = get_stage_points(page, start, end)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def drag_fingers(page, *paths):
    """Move one finger along each (start, end) of `paths`, in fractions of the image."""
    session = page.context.new_cdp_session(page)
    paths = [get_stage_points(page, *path) for path in paths]
    for step in range(7):
        points = [
            {"id": index, "x": x0 + (x1 - x0) * step / 6, "y": y0 + (y1 - y0) * step / 6}
            for index, ((x0, y0), (x1, y1)) in enumerate(paths)
        ]
        event_type = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
