import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import Image

from helpers.documents import PAGE_SIZE, render_page, save_pages
from inkread import InkreadError
from inkread.imaging import pages
from inkread.imaging.discovery import scan_directory

TEXTS = ["1204", "3350", "9876"]


def decode_pages(source):
    return [page.decode_gray().gray_image for page in pages.iterate_pages(source)]


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.tif", {}), ("a.pdf", {}), ("a.pdf", {"resolution": 300})],
    ids=["tiff", "pdf", "pdf at 300 dpi"],
)
def test_every_page_is_decoded_at_the_size_of_its_scan(name, options):
    save_pages(Path(name), TEXTS, **options)
    numbering = [(page.number, page.count) for page in pages.iterate_pages(name)]
    assert numbering == [(1, 3), (2, 3), (3, 3)]
    for actual, text in zip(decode_pages(name), TEXTS, strict=True):
        assert np.abs(actual - np.asarray(render_page(text), float)).mean() < 4


def test_pdf_without_a_scan_is_rendered_at_200_dpi_within_the_pixel_limit():
    with pypdfium2.PdfDocument.new() as document:
        document.new_page(144, 72)
        document.new_page(14400, 7200)
        document.save("a.pdf")
    small, huge = decode_pages("a.pdf")
    assert small.shape == (200, 400) and 35e6 < huge.size < 37e6


def test_pdf_page_rotation_is_applied():
    with pypdfium2.PdfDocument(save_pages(Path("a.pdf"), TEXTS[:1])) as document:
        document[0].set_rotation(90)
        document.save("rotated.pdf")
    assert decode_pages("rotated.pdf")[0].shape == PAGE_SIZE


def test_pdf_page_with_an_undecodable_scan_is_an_error_not_a_blank_page():
    content = save_pages(Path("a.pdf"), TEXTS[:1]).read_bytes()
    with pytest.raises(InkreadError, match="damaged"):
        decode_pages(content.replace(b"\xff\xd8\xff", bytes(3)))
    Image.new("L", PAGE_SIZE, 255).save("blank.pdf")
    assert decode_pages("blank.pdf")[0].min() == 255


def test_pdf_with_a_password_is_named():
    encryption = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>" % (b"o" * 32, b"u" * 32)
    content = save_pages(Path("a.pdf"), TEXTS[:1]).read_bytes()
    with pytest.raises(InkreadError, match="needs a password"):
        decode_pages(content.replace(b"trailer\n<<", b"trailer\n<<" + encryption))


def test_pdfs_render_in_concurrent_threads():
    content = save_pages(Path("a.pdf"), TEXTS).read_bytes()
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(decode_pages, [content] * 12)
    assert all(np.array_equal(first, other) for other in others)


def test_tiff_thumbnail_is_not_a_page():
    thumbnail, second_page = Image.new("L", (8, 6)), Image.new("L", (32, 48))
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    Image.new("L", (64, 48)).save("a.tif", save_all=True, append_images=[thumbnail, second_page])
    assert [page.shape for page in decode_pages("a.tif")] == [(48, 64), (48, 32)]


@pytest.mark.parametrize("name", ["a.tif", "a.pdf"])
def test_page_limit(name, monkeypatch):
    save_pages(Path(name), TEXTS)
    monkeypatch.setattr(pages, "MAX_PAGE_COUNT", 2)
    with pytest.raises(InkreadError, match="limit of 2 pages"):
        next(pages.iterate_pages(name))


def test_stream_limit(monkeypatch):
    monkeypatch.setattr(pages, "MAX_STREAM_BYTES", 10)
    with pytest.raises(InkreadError, match="over the limit"):
        decode_pages(io.BytesIO(bytes(11)))


def test_directory_scan_sorts_naturally_and_reports_what_it_skips():
    for name in ["10.png", "2.PNG", "sub/1.png", "notes.txt", "._2.png", ".git/3.png"]:
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).touch()
    Path("in/link").symlink_to("sub")
    files, skipped = scan_directory(Path("in"), frozenset([".png"]))
    assert list(map(str, files)) == ["in/2.PNG", "in/10.png", "in/sub/1.png"]
    assert {path.name for path in skipped} == {"notes.txt", "._2.png", ".git", "link"}
