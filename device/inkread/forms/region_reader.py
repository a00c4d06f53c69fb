"""The one function that reads the crop of a region, for `read`, `watch` and forms alike."""

from dataclasses import replace
from typing import TYPE_CHECKING

from inkread.array_types import ImageArray
from inkread.forms.box_lines import erase_digit_boxes
from inkread.forms.constrained_decoder import decode_with_constraints
from inkread.pipeline import PipelineResult
from inkread.regions import Region

if TYPE_CHECKING:
    from inkread.reader import Reader


def read_region_crop(reader: "Reader", region: Region | None, crop: ImageArray) -> PipelineResult:
    """Read `crop` with the help of what `region` expects. Boxes are in the pixels of `crop`."""
    if region is None:
        return reader.run_pipeline(crop)
    result = reader.run_pipeline(
        erase_digit_boxes(crop, region.digits or 0), detect_orientation=False
    )
    reading = decode_with_constraints(region, result.reading, result.segments)
    return replace(result, reading=reading)
