"""Rendering PDF pages with PDFium."""

import math
import threading
from contextlib import closing
from pathlib import Path
from typing import Any

from PIL import Image

from inkread.errors import InkreadError, summarize_error

POINTS_PER_INCH = 72
DEFAULT_DPI = 200
MIN_SCAN_DPI = 60  # a coarser image is a background, not a scan
MIN_SCAN_COVERAGE = 0.5  # fraction of the page area
MAX_RENDER_PIXEL_COUNT = 36_000_000  # A4 at 600 dpi
BLANK_SAMPLE_SIZE = (64, 64)  # a page is blank if this grid of its pixels has one color

_pdfium_lock = threading.RLock()  # PDFium is not thread-safe, even across documents


class PdfRenderer:
    """An open PDF document."""

    def __init__(self, source: Path | bytes, name: str) -> None:
        try:
            import pypdfium2
        except ImportError as error:
            raise InkreadError(
                f"cannot read {name}: {summarize_error(error)}. Run: pip install pypdfium2"
            ) from error
        with _pdfium_lock:
            try:
                self._document = pypdfium2.PdfDocument(source)
            except pypdfium2.PdfiumError as error:
                if "password" in str(error).lower():
                    raise InkreadError(f"{name} needs a password. Save it without one") from error
                raise
            self._document.init_forms()  # without this, filled form fields are not drawn
            self.page_count = len(self._document)

    def render_page(self, index: int) -> Image.Image:
        """Render a scanned page at its own resolution, and any other page at DEFAULT_DPI."""
        with _pdfium_lock, closing(self._document[index]) as page:
            area = math.prod(page.get_size())
            scale = min(_select_scale(page, area), math.sqrt(MAX_RENDER_PIXEL_COUNT / area))
            # render() rounds the size up: a rounding error must not add a row and a column.
            with closing(page.render(scale=scale * (1 - 1e-5))) as bitmap:
                image: Image.Image = bitmap.to_pil().convert("RGB")  # a copy: the bitmap is freed
            if image.resize(BLANK_SAMPLE_SIZE, Image.Resampling.NEAREST).getcolors(1):
                _check_images_decode(page)
            return image

    def close(self) -> None:
        """Release the document."""
        with _pdfium_lock:
            self._document.close()


def _check_images_decode(page: Any) -> None:
    """Raise PdfiumError for an undecodable image, which PDFium renders as blank without error."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    for image in page.get_objects([FPDF_PAGEOBJ_IMAGE]):
        if math.prod(image.get_px_size()) <= MAX_RENDER_PIXEL_COUNT:
            image.get_bitmap().close()


def _select_scale(page: Any, page_area: float) -> float:
    """Return the pixels per point at which to render `page`."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    scan_scales = []
    for image in page.get_objects([FPDF_PAGEOBJ_IMAGE], max_depth=1):
        left, bottom, right, top = image.get_bounds()
        if (area := (right - left) * (top - bottom)) >= MIN_SCAN_COVERAGE * page_area:
            scan_scales.append(math.sqrt(math.prod(image.get_px_size()) / area))
    scale = max(scan_scales, default=0.0)
    return scale if scale * POINTS_PER_INCH >= MIN_SCAN_DPI else DEFAULT_DPI / POINTS_PER_INCH
