import socket
import stat
import threading
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from helpers.images import render_photo
from helpers.system import wait_until
from helpers.web import LiveStream, open_page, send_request
from inkread import InkreadError, Region
from inkread.streaming.preview import server as server_module
from inkread.streaming.preview.application import STATIC_DIRECTORY
from inkread.streaming.preview.upload_server import start_upload_server

FRAME = render_photo("2735")
PRIVATE_PATHS = ("/", "/state", "/frame.jpg", "/ink.png", "/history.csv", "/collection")
CROSS_SITE_REQUESTS = """async (target) => {
  const body = JSON.stringify({ definition: "added=0,0,50,50" });
  const headers = { "Content-Type": "application/json" };
  const requests = [
    ["state", {}],
    ["regions", { method: "POST", body, headers }],
    ["regions", { method: "POST", body, mode: "no-cors" }],
    ["regions/score", { method: "DELETE" }],
    ["snapshots?region=score", { method: "POST", mode: "no-cors" }],
  ];
  const readable = [];
  for (const [path, options] of requests) {
    const response = await fetch(target + path, options).catch(() => null);
    if (response?.ok) readable.push(path);
  }
  const image = Object.assign(new Image(), { src: target + "frame.jpg" });
  await image.decode().then(() => readable.push("frame.jpg"), () => {});
  const frame = Object.assign(document.createElement("iframe"), { src: target });
  await new Promise((resolve) => { frame.onload = resolve; document.body.append(frame); });
  return readable;
}"""


@pytest.fixture
def require_token(monkeypatch):
    """Treat loopback like any other address, so that the tests listen on nothing else."""
    monkeypatch.setattr(server_module, "is_loopback", lambda host: False)


@contextmanager
def serve_other_site():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Other site")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_port
        server.shutdown()


def get_token(stream):
    return urlsplit(stream.view.describe_access().split()[-1]).query.removeprefix("token=")


@pytest.mark.parametrize("other_host", ["127.0.0.1", "localhost"])  # same-site, and cross-site
def test_another_site_can_neither_read_nor_change_anything(browser, reader, other_host):
    regions = [Region("score", (100, 150, 440, 180))]
    with (
        LiveStream(FRAME, regions, reader) as stream,
        serve_other_site() as other_port,
        closing(browser.new_page()) as page,
    ):
        wait_until(lambda: stream.events)
        page.goto(f"http://{other_host}:{other_port}/")
        assert page.evaluate(CROSS_SITE_REQUESTS, stream.url) == []
        assert page.frames[1].locator("#readings").count() == 0

        page.set_content(f'<form method="post" action="{stream.url}snapshots?region=score">')
        with page.expect_navigation() as navigation:
            page.evaluate("document.forms[0].submit()")
        assert navigation.value.status == 403
        assert [region["name"] for region in stream.get_state()["regions"]] == ["score"]

        page.goto(f"http://{other_host}:{other_port}/")
        page.set_content(f'<a href="{stream.url}">Open</a>')
        page.get_by_text("Open").click()
        expect(page.locator(".value")).to_have_text("2735", timeout=30_000)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
    ],
)
def test_both_servers_refuse_foreign_headers(reader, headers):
    with (
        LiveStream(FRAME, reader=reader) as stream,
        closing(start_upload_server([reader], "127.0.0.1", 0)) as server,
    ):
        assert send_request(stream.port, "/state").status == 200
        assert send_request(stream.port, "/state", **headers).status == 403
        assert send_request(server.port, "/read", "POST", b"x").status == 400
        assert send_request(server.port, "/read", "POST", b"x", **headers).status == 403


def test_token_is_required_for_everything_but_static_files(reader, require_token):
    with LiveStream(FRAME, reader=reader) as stream:
        wait_until(lambda: stream.events)
        token = get_token(stream)
        for path in PRIVATE_PATHS:
            assert send_request(stream.port, path).status == 403
            assert send_request(stream.port, f"{path}?token=%C3%A9").status == 403
            assert send_request(stream.port, f"{path}?token={token}").status == 200
            assert send_request(stream.port, path, Authorization=f"Bearer {token}").status == 200
        assert send_request(stream.port, "/regions/a", "DELETE").status == 403
        assert send_request(stream.port, "/static/api.js").status == 200


def test_bookmark_survives_a_restart_until_the_token_is_renewed(
    browser, reader, require_token, tmp_path
):
    with LiveStream(FRAME, reader=reader) as stream:
        port, link = stream.port, f"{stream.url}?token={get_token(stream)}"
    assert stat.S_IMODE((tmp_path / ".state/inkread/token").stat().st_mode) == 0o600
    with LiveStream(FRAME, reader=reader, port=port) as stream, open_page(browser, link) as page:
        expect(page.locator(".value")).to_have_text("2735")
        stream.stop()
        with LiveStream(FRAME, reader=reader, port=port, renew_token=True):
            expect(page.locator("#banner")).to_contain_text("This link is out of date")
            page.reload()
            expect(page.locator("h2")).to_have_text("This link does not work")


def test_unwritable_state_directory_gives_a_temporary_token(
    reader, require_token, tmp_path, capsys
):
    (tmp_path / ".state").write_text("a file")
    with LiveStream(FRAME, reader=reader) as stream:
        assert send_request(stream.port, f"/state?token={get_token(stream)}").status == 200
    assert "cannot be stored" in capsys.readouterr().err


def test_content_types_do_not_depend_on_the_system_registry(reader, monkeypatch):
    monkeypatch.setattr("mimetypes.guess_type", lambda *_, **__: ("text/plain", None))
    expected_types = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
    with LiveStream(FRAME, reader=reader) as stream:
        assert send_request(stream.port, "/").headers["Content-Type"].startswith("text/html")
        for path in STATIC_DIRECTORY.iterdir():
            response = send_request(stream.port, f"/static/{path.name}")
            assert response.headers["Content-Type"].startswith(expected_types[path.suffix])


@pytest.mark.parametrize(("count", "sent"), [(110, b""), (250, b"GET /state HTTP/1.1\r\n")])
def test_idle_connections_do_not_block_the_page(reader, monkeypatch, count, sent):
    monkeypatch.setattr(server_module, "IDLE_TIMEOUT_SECONDS", 3600)
    with LiveStream(FRAME, reader=reader) as stream, ExitStack() as connections:
        for _ in range(count):
            connection = socket.create_connection(("127.0.0.1", stream.port))
            connections.enter_context(connection).sendall(sent)
        assert send_request(stream.port, "/state").status == 200


def test_client_that_never_reads_stops_neither_the_stream_nor_the_page(reader):
    with LiveStream(FRAME, reader=reader) as stream:
        wait_until(lambda: stream.events)
        with socket.create_connection(("127.0.0.1", stream.port)) as connection:
            connection.sendall(b"GET /frame.jpg HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200)
            stream.frame = render_photo("48")
            wait_until(lambda: stream.get_state()["history"][-1]["text"] == "48")


def test_ssh_session_gets_the_forwarding_command(reader, monkeypatch):
    monkeypatch.setenv("SSH_CONNECTION", "127.0.0.2 50000 127.0.0.3 22")
    with LiveStream(FRAME, reader=reader) as stream:
        assert f"ssh -N -L {stream.port}:127.0.0.1:{stream.port}" in stream.view.describe_access()


def test_port_in_use_is_one_error(reader):
    with LiveStream(FRAME, reader=reader) as stream, pytest.raises(InkreadError, match="--port"):
        start_upload_server([reader], "127.0.0.1", stream.port)
