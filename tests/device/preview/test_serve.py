import csv
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest
from PIL import Image
from playwright.sync_api import expect
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from helpers.cli import start_cli_process
from helpers.images import render_photo, save_image
from helpers.tables import render_table_photo
from helpers.web import LANDSCAPE_PHONE, PHONE, drag_mouse, open_page, send_request
from inkread import Reader
from inkread.streaming.preview import document_routes, uploads
from inkread.streaming.preview.upload_server import start_upload_server

TABLE_ROWS = [["24", "357", "68"], ["402", "", "53"], ["86", "29", "740"]]


@pytest.fixture
def server(reader):
    directory = Path("samples")
    server = start_upload_server([reader, Reader()], "127.0.0.1", 0, collect_directory=directory)
    with closing(server):
        yield server


def save_pdf(path, *texts):
    first, *others = (Image.fromarray(render_photo(text)) for text in texts)
    first.save(path, save_all=True, append_images=others, resolution=150)
    return Path(path)


def download_file(page, button_name):
    with page.expect_download() as download:
        page.get_by_role("button", name=button_name).click()
    download.value.save_as(path := Path(download.value.suggested_filename).absolute())
    return path


def correct_value(page, button_name, text):
    page.locator("#result").get_by_role("button", name=button_name, exact=True).click()
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.press("Delete")
    page.keyboard.type(text + "\n")
    expect(page.locator("#correction")).to_be_hidden()


def test_command_serves_until_sigterm():
    content = save_image(Path("a.jpg"), render_photo("2735")).read_bytes()
    with start_cli_process("serve", "--port", 0) as process:
        try:
            port = int(re.search(r"http://127.0.0.1:(\d+)/", process.stderr.readline())[1])
            assert send_request(port, "/read", "POST", content).json["text"] == "2735"
        finally:
            process.terminate()
        assert process.wait() == 0 and "Traceback" not in process.stderr.read()
    assert [path.name for path in Path().iterdir()] == ["a.jpg"]


@pytest.mark.parametrize(
    ("verb", "name", "roi"),
    [
        ("read", "a.jpg", None),
        ("read", "a.jpg", "total=100,150,440,180,digits=3"),
        ("read", "pages.pdf", None),
        ("table", "table.png", None),
        ("table", "a.jpg", None),
    ],
)
def test_response_equals_the_output_of_the_command(server, run_cli, verb, name, roi):
    save_image(Path("a.jpg"), render_photo("2735"))
    save_pdf("pages.pdf", "48", "2735")
    if name == "table.png":
        save_image(Path(name), render_table_photo(TABLE_ROWS))
    expected = run_cli(verb, name, "--json", *(["--roi", roi] if roi else [])).out
    content, query = Path(name).read_bytes(), f"roi={roi}" if roi else ""
    response = send_request(server.port, f"/{verb}?name={name}&{query}", "POST", content)
    assert expected and (response.status, response.body.decode()) == (200, expected)

    with Path(name).open("rb") as file:
        boundary, body = encode_multipart({"file": FileStorage(file, name)})
    content_type = f"multipart/form-data; boundary={boundary}"
    response = send_request(
        server.port, f"/{verb}?{query}", "POST", body, Content_Type=content_type
    )
    assert response.body.decode() == expected


def test_twenty_concurrent_clients_each_get_their_own_result(server):
    texts = [str(2300 + 22 * index) for index in range(20)]
    contents = [save_image(Path(f"{text}.jpg"), render_photo(text)).read_bytes() for text in texts]
    expected = [Reader().read(content).text for content in contents]
    with ThreadPoolExecutor(20) as clients:
        responses = clients.map(
            lambda body: send_request(server.port, "/read", "POST", body), contents
        )
    assert [response.json["text"] for response in responses] == expected
    assert len(set(expected)) == 20


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("POST", "/read", b"", 400, "empty"),
        ("POST", "/read", b"plain text", 400, "not an image"),
        ("POST", "/table", b"%PDF-1.4 truncated", 400, ""),
        ("POST", "/read?roi=a=1,2", b"x", 400, "cannot parse the region"),
        ("POST", "/documents", b"plain text", 400, "not an image"),
        ("GET", "/read", None, 405, "not allowed"),
        ("POST", "/pages/unknown-1/numbers", None, 410, "no longer in memory"),
        ("GET", "/crops/unknown-1?box=1,2,3", None, 400, "X,Y,WIDTH,HEIGHT"),
        ("GET", "/review/unknown", None, 400, "no longer in the review queue"),
        ("POST", "/exports/tables.xlsx", b'{"records": [{"tables": 1}]}', 400, "records"),
        ("POST", "/exports/numbers.csv", b"[]", 400, "records"),
    ],
)
def test_bad_request_gets_one_message(server, method, path, body, status, message):
    response = send_request(server.port, path, method, body, Content_Type="application/json")
    assert response.status == status and message in response.json["error"]


def test_limits_on_size_and_pages(server, monkeypatch):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        length = uploads.MAX_FILE_SIZE + 1
        head = f"POST /read HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
        connection.sendall(head.encode())
        assert b" 413 " in connection.recv(100)
    monkeypatch.setattr(uploads, "MAX_PAGE_COUNT", 2)
    response = send_request(server.port, "/read", "POST", save_pdf("a.pdf", *"234").read_bytes())
    assert response.status == 413 and "3 pages" in response.json["error"]


def test_numbers_of_a_pdf_are_corrected_and_downloaded(browser, server):
    name = "=<b>pages.pdf"
    Path("notes.txt").write_text("plain text")
    save_pdf(name, "2735 48", "602", "59")
    with open_page(browser, f"http://127.0.0.1:{server.port}/") as page:
        page.set_input_files("#file-input", [Path("notes.txt").absolute(), Path(name).absolute()])
        expect(page.locator("#upload-error")).to_contain_text("notes.txt")
        expect(page.locator("#page-name")).to_have_text(name)
        correct_value(page, "2735", "27.35")
        correct_value(page, "48", "")
        page.get_by_label("Next page").click()
        expect(page.locator(".value")).to_have_text(["602"])
        drag_mouse(page, (0.1, 0.1), (0.3, 0.3))
        page.keyboard.type("7\n")
        expect(page.locator(".value")).to_have_text(["7", "602"])
        rows = list(csv.DictReader(download_file(page, "CSV").read_text().splitlines()))
        records = map(json.loads, download_file(page, "JSON").read_text().splitlines())
    expected = [("1", "27.35"), ("2", "7"), ("2", "602"), ("3", "59")]
    assert [(row["page"], row["text"]) for row in rows] == expected
    assert rows[0]["file"] == f"'{name}"
    assert [record["text"] for record in records] == ["27.35", "7\n602", "59"]
    labels = csv.DictReader(Path("samples/labels.csv").read_text().splitlines())
    assert [label["text"] for label in labels] == ["27.35", "", "7"]


@pytest.mark.parametrize("device", [PHONE, LANDSCAPE_PHONE], ids=["portrait", "landscape"])
def test_table_photo_is_corrected_and_downloaded_on_a_phone(browser, server, device):
    photo = save_image(Path("marks.jpg").absolute(), render_table_photo(TABLE_ROWS))
    with open_page(browser, f"http://127.0.0.1:{server.port}/", device) as page:
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Take photo").tap()
        chooser.value.set_files(photo)
        page.get_by_role("button", name="Table").tap()
        expect(page.locator("td")).to_have_count(9)
        expect(page.locator("td").first).to_be_in_viewport(ratio=1)
        correct_value(page, "Empty cell", "007")
        sheet = openpyxl.load_workbook(download_file(page, "Excel")).active
        assert (sheet["A1"].value, sheet["B2"].value) == (24, "007")
        assert download_file(page, "CSV").read_text().splitlines()[1] == "402,007,53"


def test_dropped_file_is_uploaded_again_after_eviction(browser, reader, monkeypatch):
    monkeypatch.setattr(document_routes, "MAX_CACHED_BYTES", 1)
    content = save_image(Path("a.jpg"), render_photo("2735")).read_bytes()
    server = start_upload_server([reader], "127.0.0.1", 0, collect_directory=Path("samples"))
    with closing(server), open_page(browser, f"http://127.0.0.1:{server.port}/") as page:
        page.evaluate(
            """(bytes) => {
              const dataTransfer = new DataTransfer();
              dataTransfer.items.add(new File([new Uint8Array(bytes)], "a.jpg"));
              document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
            }""",
            list(content),
        )
        expect(page.locator(".value")).to_have_text("2735")
        assert send_request(server.port, "/documents", "POST", content).status == 200
        correct_value(page, "2735", "2785")
    assert "2785" in Path("samples/labels.csv").read_text()
