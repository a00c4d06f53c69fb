"""Reading the regions of a form through its alignment to the template."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.forms.homography import compute_scale, get_corners, transform_box, transform_points
from inkread.forms.ink import MIN_INK_LEVEL, compute_ink_image, estimate_background
from inkread.forms.region_reader import read_region_crop
from inkread.forms.template import Alignment, FormTemplate
from inkread.geometry import Box
from inkread.regions import NOT_THIS_FORM, OUTSIDE_IMAGE, Region, RegionResult
from inkread.results import Reading

if TYPE_CHECKING:
    from inkread.reader import Reader


def read_form(
    reader: "Reader", template: FormTemplate, regions: Sequence[Region], gray_image: ImageArray
) -> list[RegionResult]:
    """Return one result for each region, or one for the whole sheet if there is no region.

    Boxes are in the pixels of `gray_image`. If it shows another form, nothing is read: each
    result is empty and flagged with NOT_THIS_FORM.
    """
    alignment = template.align(gray_image, regions)
    if alignment is None:
        return make_empty_results(regions, NOT_THIS_FORM)
    return map_results_to_image(
        read_aligned_regions(reader, template, regions, alignment), alignment
    )


def make_empty_results(
    regions: Sequence[Region], flag_reason: str | None = None
) -> list[RegionResult]:
    return [RegionResult(region, Reading(), flag_reason) for region in regions or (None,)]


def read_aligned_regions(
    reader: "Reader", template: FormTemplate, regions: Sequence[Region], alignment: Alignment
) -> list[RegionResult]:
    """Return the results with boxes in the pixels of the template."""
    return [_read_region(reader, template, region, alignment) for region in regions or (None,)]


def map_results_to_image(
    results: Sequence[RegionResult], alignment: Alignment
) -> list[RegionResult]:
    size = (alignment.pyramid.width, alignment.pyramid.height)
    return [
        result._replace(
            reading=_transform_reading(result.reading, alignment.template_to_image, size)
        )
        for result in results
    ]


def _read_region(
    reader: "Reader", template: FormTemplate, region: Region | None, alignment: Alignment
) -> RegionResult:
    box = region.box if region else template.sheet_box
    # Sampled at the image's own resolution, with a margin in which cut writing is detected.
    scale = compute_scale(box, alignment.template_to_image)
    margin = min(box.width, box.height) if region else 0
    window_box = Box(
        box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin
    )
    window, window_to_template = alignment.warp_box(window_box, scale)
    if region:
        local_box = transform_box(box, np.linalg.inv(window_to_template))
        local_region = replace(region, box=local_box.clip_to_size(*window.shape[::-1]))
        reading = read_region_crop(reader, region, local_region.crop(window)).reading
        result = RegionResult.from_crop(local_region, reading, window)
        if result.problem:  # the region's edge may cut only the form's own print
            template_window, _ = template.identity_alignment.warp_box(window_box, scale)
            writing = _erase_print(window, template_window, local_region.box)
            result = RegionResult.from_crop(local_region, reading, writing)
    else:
        result = RegionResult(None, reader.run_pipeline(window, detect_orientation=False).reading)
    corners = transform_points(get_corners(box), alignment.template_to_image)
    size = np.array([alignment.pyramid.width, alignment.pyramid.height])
    is_outside = region is not None and bool((corners < -2).any() or (corners > size + 1).any())
    reading = _transform_reading(result.reading, window_to_template, template.box[2:])
    return RegionResult(region, reading, OUTSIDE_IMAGE if is_outside else result.problem)


def _erase_print(window: ImageArray, template_window: ImageArray, box: Box) -> ImageArray:
    """Erase the template's ink, except inside `box`, where a filled template has writing."""
    is_print = (compute_ink_image(template_window) > MIN_INK_LEVEL).astype(np.uint8)
    inset = min(box.width, box.height) // 6
    is_print[
        box.y + inset : box.y + box.height - inset, box.x + inset : box.x + box.width - inset
    ] = 0
    is_print = cv2.dilate(is_print, np.ones((5, 5), np.uint8))
    return np.where(is_print, estimate_background(window), window)


def _transform_reading(reading: Reading, homography: Array, size: Sequence[int]) -> Reading:
    def map_box(box: Box) -> Box:
        return transform_box(box, homography).clip_to_size(*size)

    return Reading(
        tuple(
            replace(
                number,
                box=map_box(number.box),
                digits=tuple(digit._replace(box=map_box(digit.box)) for digit in number.digits),
            )
            for number in reading.numbers
        )
    )
