"""The work of `inkread read` on one page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from inkread.array_types import ImageArray
from inkread.imaging.pages import Page
from inkread.layout.orientation import rotate_reading_clockwise
from inkread.output.annotation import draw_reading, write_annotation
from inkread.output.formatters import merge_readings
from inkread.reader import Reader
from inkread.regions import Region, RegionResult
from inkread.results import Reading

if TYPE_CHECKING:
    from inkread.forms.template import FormTemplate


@dataclass(frozen=True)
class PageReader:
    """A task for batch.process_inputs.

    `size` and `rotate` transform the page as `watch` transforms a frame, and `regions` are in the
    transformed pixels. The boxes of the results are in the pixels of the page as given.
    With a `template`, `regions` are in its pixels, and alignment replaces those transforms.
    """

    regions: Sequence[Region] = ()
    rotate: int = 0  # degrees clockwise
    size: tuple[int, int] | None = None
    annotation_directory: Path | None = None
    template: "FormTemplate | None" = None

    def __call__(self, reader: Reader, page: Page) -> list[RegionResult]:
        if self.template:
            from inkread.forms.form_reader import read_form

            results = read_form(reader, self.template, self.regions, page.decode_gray().gray_image)
        elif self.rotate or self.size:
            results = self._read_transformed(reader, page.decode_gray().gray_image)
        else:
            results = self._read_regions(reader, page)
        if self.annotation_directory:
            drawing = draw_reading(page.decode_color(), merge_readings(results))
            write_annotation(self.annotation_directory, page, drawing)
        return results

    def _read_regions(self, reader: Reader, image: Page | ImageArray) -> list[RegionResult]:
        if not self.regions:
            return [RegionResult(None, reader.read(image))]
        return list(reader.read_regions(image, self.regions).values())

    def _read_transformed(self, reader: Reader, gray_image: ImageArray) -> list[RegionResult]:
        from inkread.streaming.sources.base import CaptureOptions

        frame = CaptureOptions(self.size, self.rotate).transform_frame(gray_image)
        scale = max(gray_image.shape) / max(frame.shape)
        return [
            result._replace(
                reading=_undo_rotation(result.reading, frame.shape, self.rotate).transform_boxes(
                    (gray_image.shape[1], gray_image.shape[0]), scale
                )
            )
            for result in self._read_regions(reader, frame)
        ]


def _undo_rotation(reading: Reading, rotated_shape: tuple[int, ...], degrees: int) -> Reading:
    """Map boxes from an image that was rotated clockwise by `degrees` back to the original."""
    for turn in range(-degrees // 90 % 4):
        reading = rotate_reading_clockwise(reading, rotated_shape[turn % 2])
    return reading
