"""An image decodes to the same upright pixels however it was saved."""

import struct
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from helpers.corruption import generate_corruptions
from helpers.documents import SAVE_OPTIONS, encode_sample
from helpers.images import render_photo, render_text_mask
from inkread import InkreadError
from inkread.imaging.codec import convert_to_gray, decode_color_image, decode_image, encode_image
from inkread.imaging.pages import iterate_pages

MASK = render_text_mask("4062", size=(320, 240), position=(20, 30))
GRAY = render_photo("4062", size=(320, 240), position=(20, 30))
CLEAN = Image.fromarray(GRAY)
# The transposition that a camera applies to the pixels when it writes each EXIF orientation.
STORED_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def measure_similarity(gray_image, mask=MASK):
    """Return the correlation of `gray_image` with dark text at `mask`."""
    assert gray_image.shape == mask.shape
    return -np.corrcoef(gray_image.ravel(), mask.ravel())[0, 1]


def save_transparent(path, ink_level):
    Image.fromarray(np.dstack([np.full_like(MASK, ink_level)] * 3 + [MASK])).save(path)


def save_cut_out_sheet(path):
    alpha = np.pad(np.full((220, 300), 255, np.uint8), 10)
    Image.fromarray(np.dstack([GRAY * (alpha > 0), alpha])).save(path)


def save_rotated(path, orientation, image=CLEAN):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image.transpose(STORED_TRANSPOSITIONS[orientation]).save(path, exif=exif)


SAVE_FUNCTIONS = {
    "a.webp": CLEAN.save,
    "a.tiff": CLEAN.save,
    "a.gif": CLEAN.save,
    "a.bmp": CLEAN.save,
    "a.heic": lambda path: pillow_heif.from_pillow(CLEAN.convert("RGB")).save(path),
    "cmyk.jpg": lambda path: CLEAN.convert("CMYK").save(path),
    "palette.png": lambda path: CLEAN.convert("RGB").quantize(16).save(path),
    "16-bit.png": lambda path: Image.fromarray(GRAY.astype(np.uint16) * 257).save(path),
    "12-bit.tif": lambda path: Image.fromarray(GRAY.astype(np.uint16) * 16).save(path),
    "transparent.png": lambda path: save_transparent(path, 0),
    "cut-out.png": save_cut_out_sheet,
    "wrong suffix é 数.txt": lambda path: CLEAN.save(path, "PNG"),
}


@pytest.mark.parametrize("name", SAVE_FUNCTIONS)
def test_format_decodes_like_the_clean_image(name):
    SAVE_FUNCTIONS[name](Path(name))
    gray_image, size = decode_image(Path(name), name)
    assert size == (320, 240)
    assert measure_similarity(gray_image) > 0.97 and np.ptp(gray_image) > 140
    assert decode_color_image(Path(name), name).shape == (240, 320, 3)


def test_light_ink_on_transparency_gets_a_dark_background():
    save_transparent(Path("a.png"), 255)
    assert np.array_equal(decode_image(Path("a.png"), "a.png").gray_image, MASK)


@pytest.mark.parametrize("orientation", STORED_TRANSPOSITIONS)
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_exif_orientation_is_applied(name, orientation):
    save_rotated(Path(name), orientation)
    for page in iterate_pages(name):
        assert measure_similarity(page.decode_gray().gray_image) > 0.97
        assert measure_similarity(page.decode_color()[..., 0]) > 0.97


def test_reduced_decode_reports_the_full_upright_size():
    save_rotated(Path("a.jpg"), 6, CLEAN.resize((1280, 960)))
    gray_image, size = decode_image(Path("a.jpg"), "a.jpg", 320 * 240)
    assert size == (1280, 960) and measure_similarity(gray_image) > 0.97


def test_mistyped_exif_tag_does_not_prevent_rotation():
    entries = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    CLEAN.transpose(Image.Transpose.ROTATE_90).save("a.jpg", exif=exif)
    assert measure_similarity(decode_image(Path("a.jpg"), "a.jpg").gray_image) > 0.97


def test_heic_thumbnail_is_never_decoded():
    pillow_heif.from_pillow(CLEAN.convert("RGB")).save("a.heic", thumbnails=[128])
    assert pillow_heif.open_heif("a.heic").info["thumbnails"]
    assert decode_image(Path("a.heic"), "a.heic", 32 * 24).gray_image.shape == (240, 320)


def test_heic_without_pillow_heif_names_the_package(monkeypatch):
    content = encode_sample("heic")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InkreadError, match="needs pillow-heif"):
        decode_image(content, "a.heic")
    with pytest.raises(InkreadError, match="not an image"):
        decode_image(b"plain text", "a.jpg")


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_oversized_image_is_refused_from_its_header(side):
    def make_chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    with pytest.raises(InkreadError, match="120 megapixels"):
        decode_image(b"\x89PNG\r\n\x1a\n" + make_chunk(header) + make_chunk(b"IDAT"), "a.png")


def decode_all_pages(content):
    return [page.decode_gray().gray_image for page in iterate_pages(content, "input")]


@pytest.mark.parametrize("suffix", SAVE_OPTIONS)
def test_truncated_file_is_an_error(suffix):
    content = encode_sample(suffix)
    assert decode_all_pages(content)[0].shape == (160, 320)
    for fraction in (0, 0.01, 0.5):
        with pytest.raises(InkreadError, match="input"):
            decode_all_pages(content[: int(len(content) * fraction)])


@pytest.mark.parametrize("suffix", SAVE_OPTIONS)
def test_corrupted_file_decodes_or_raises_one_line(suffix):
    for content in generate_corruptions(encode_sample(suffix), 24):
        try:
            assert all(page.dtype == np.uint8 for page in decode_all_pages(content))
        except InkreadError as error:
            assert "input" in str(error) and "\n" not in str(error)


def test_decoding_in_threads_leaves_warning_filters_unchanged():
    content, filters = encode_sample("png"), list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(decode_all_pages, [content] * 40))
    assert warnings.filters == filters


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_encoded_image_keeps_its_tag_and_colors(suffix):
    content = encode_image(np.full((8, 8, 3), (200, 90, 20), np.uint8), suffix, tag="inkread:test")
    assert b"inkread:test" in content[:200]
    assert np.allclose(decode_color_image(content, "a"), (200, 90, 20), atol=4)


@pytest.mark.parametrize(
    "array", [np.zeros((9, 9)), np.zeros((9, 9, 2), np.uint8), np.zeros((0, 9), np.uint8)]
)
def test_unsupported_array_is_refused(array):
    with pytest.raises(InkreadError, match="expected"):
        convert_to_gray(array)


def render_color_photo(paper, ink):
    opacity = MASK[..., None] / 255
    noise = np.random.default_rng(0).normal(0, 2, (*MASK.shape, 3))
    return np.uint8(np.clip((1 - opacity) * paper + opacity * ink + noise, 0, 255))


@pytest.mark.parametrize(
    ("paper", "ink"),
    [((60, 125, 40), (40, 40, 215)), ((40, 40, 200), (225, 86, 35)), ((160,) * 3, (20, 140, 250))],
    ids=["red on green", "blue on red", "orange on gray"],
)
def test_ink_that_differs_only_in_hue_is_kept(reader, paper, ink):
    image = render_color_photo(paper, ink)
    assert abs(measure_similarity(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))) < 0.4
    assert measure_similarity(convert_to_gray(image)) > 0.9
    for suffix in (".png", ".jpg"):
        assert reader.read(encode_image(image, suffix)).text == "4062"


def test_dark_ink_beside_hue_only_ink_is_kept():
    image = render_color_photo((60, 125, 40), (40, 40, 215))
    dark_mask = np.flipud(MASK)
    image[dark_mask > 127] = 15
    assert measure_similarity(convert_to_gray(image), MASK | dark_mask) > 0.85


@pytest.mark.parametrize("noise", [0, 12])
def test_ordinary_color_image_converts_to_its_luminance(noise):
    image = render_color_photo((200, 215, 225), (140, 60, 30))
    image = np.uint8(
        np.clip(image + np.random.default_rng(1).normal(0, noise, image.shape), 0, 255)
    )
    assert np.array_equal(convert_to_gray(image), cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
