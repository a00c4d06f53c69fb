"""Multi-page files, and one small file of each supported input format."""

import io

import numpy as np
from PIL import Image

from helpers.images import render_photo

PAGE_SIZE = (320, 160)
SAVE_OPTIONS = {
    "jpg": {"format": "JPEG"},
    "progressive.jpg": {"format": "JPEG", "progressive": True},
    "png": {"format": "PNG"},
    "webp": {"format": "WEBP"},
    "gif": {"format": "GIF"},
    "bmp": {"format": "BMP"},
    "ppm": {"format": "PPM"},
    "avif": {"format": "AVIF", "speed": 10},
    "heic": {"format": "HEIF"},
    "tif": {"format": "TIFF", "save_all": True},
    "lzw.tif": {"format": "TIFF", "save_all": True, "compression": "tiff_lzw"},
    "pdf": {"format": "PDF", "save_all": True},
}


def render_page(text):
    return Image.fromarray(render_photo(text, size=PAGE_SIZE))


def save_pages(path, texts, **options):
    """Save a TIFF or PDF with one page for each of `texts`."""
    first_page, *other_pages = map(render_page, texts)
    first_page.save(path, save_all=True, append_images=other_pages, **options)
    return path


def encode_sample(suffix):
    """Return a color file that reads "4062", with EXIF data or two pages if the format allows."""
    if suffix == "heic":
        import pillow_heif

        pillow_heif.register_heif_opener()
    page = Image.fromarray(np.uint8(np.asarray(render_page("4062"))[..., None] * [1, 0.95, 0.9]))
    options = dict(SAVE_OPTIONS[suffix])
    if options.get("save_all"):
        options["append_images"] = [page.copy()]
    else:
        options["exif"] = Image.Exif()
        options["exif"].update({0x0112: 1, 0x011A: 72.0, 0x0128: 2})
    buffer = io.BytesIO()
    page.save(buffer, **options)
    return buffer.getvalue()
