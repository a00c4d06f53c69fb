"""Whether two aligned images show the same physical sheet, from its writing and its position."""

from collections.abc import Sequence

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.forms.config import ALIGNMENT, TRACKING
from inkread.forms.homography import get_corners, transform_points
from inkread.forms.ink import MIN_INK_LEVEL, compute_ink_image, estimate_background
from inkread.forms.template import Alignment, FormTemplate
from inkread.geometry import Box
from inkread.regions import RegionResult

STROKE_LEVEL = 2 * MIN_INK_LEVEL
MIN_STROKE_PIXEL_COUNT = 200  # keeps the fraction of a nearly blank region from being noise
MAX_SIGNATURE_WIDTH = 1000  # pixels
TOLERANCE_KERNEL = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
INTERIOR = np.s_[2:-2, 2:-2]  # print on a region's edge may fall on either side of it
SHEET_TOLERANCE_KERNEL = np.ones((5, 5), np.uint8)
OCCLUSION_KERNEL = np.ones((15, 15), np.uint8)


class SheetSignature:
    def __init__(
        self, template: FormTemplate, alignment: Alignment, results: Sequence[RegionResult]
    ) -> None:
        """`results` are in the pixels of the template."""
        sheet_box = template.sheet_box
        self._corners = transform_points(get_corners(sheet_box), alignment.template_to_image)
        sheet, _ = alignment.warp_box(sheet_box, ALIGNMENT.sheet_side / max(sheet_box[2:]))
        self._sheet_ink = compute_ink_image(sheet) & template.sheet_mask
        self._background = estimate_background(sheet)
        self._regions = {
            result.region: (
                result,
                _render_region_ink(alignment, result.region.box)
                if result.region
                else self._sheet_ink,
            )
            for result in results
        }

    def measure_drift(self, other: "SheetSignature") -> float:
        """Return how far the sheet has moved, as a fraction of its longer side."""
        side = np.hypot(*np.diff(self._corners, axis=0).T).max()
        return float(np.hypot(*(self._corners - other._corners).T).mean() / side)

    def has_same_writing(self, other: "SheetSignature") -> bool:
        """Compare ink, not values: a second sheet with equal values has other handwriting."""
        for region in self._regions.keys() & other._regions.keys():
            (first, first_ink), (second, second_ink) = self._regions[region], other._regions[region]
            is_new_value = first.text != second.text and not (
                first.flag_reason or second.flag_reason
            )
            limit = (
                TRACKING.min_new_value_fraction
                if is_new_value
                else TRACKING.min_new_writing_fraction
            )
            if _compute_changed_fraction(first_ink, second_ink) >= limit:
                return False
        return not self._is_rewritten(other)

    def _is_rewritten(self, other: "SheetSignature") -> bool:
        """Return True if ink was both added and removed, on paper that nothing covers."""
        ratios = (self._background + np.float32(1)) / (other._background + np.float32(1))
        is_covered = (
            np.abs(ratios / np.median(ratios[::8, ::8]) - 1) > TRACKING.max_background_change
        )
        is_visible = cv2.dilate(is_covered.astype(np.uint8), OCCLUSION_KERNEL) == 0
        return all(
            np.count_nonzero(
                _find_unmatched_ink(first, second, SHEET_TOLERANCE_KERNEL) & is_visible
            )
            >= TRACKING.min_new_ink_count
            for first, second in (
                (self._sheet_ink, other._sheet_ink),
                (other._sheet_ink, self._sheet_ink),
            )
        )


def _render_region_ink(alignment: Alignment, box: Box) -> ImageArray:
    scale = min(TRACKING.signature_height / box.height, MAX_SIGNATURE_WIDTH / box.width)
    return compute_ink_image(cv2.GaussianBlur(alignment.warp_box(box, scale)[0], (3, 3), 0))


def _find_unmatched_ink(ink_image: ImageArray, other: ImageArray, kernel: Array) -> Array:
    """Return the strokes of `ink_image` near which `other` has less than half of their ink."""
    is_unmatched: Array = (ink_image > STROKE_LEVEL) & (cv2.dilate(other, kernel) < ink_image // 2)
    return is_unmatched


def _compute_changed_fraction(first: ImageArray, second: ImageArray) -> float:
    changed_count = sum(
        np.count_nonzero(_find_unmatched_ink(ink_image, other, TOLERANCE_KERNEL)[INTERIOR])
        for ink_image, other in ((first, second), (second, first))
    )
    stroke_count = np.count_nonzero(first > STROKE_LEVEL) + np.count_nonzero(second > STROKE_LEVEL)
    return float(changed_count / max(int(stroke_count), MIN_STROKE_PIXEL_COUNT))
