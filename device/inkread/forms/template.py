"""FormTemplate: one photo or scan of a form, to which other images are aligned."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.errors import InkreadError
from inkread.forms.config import ALIGNMENT
from inkread.forms.homography import make_scaling, transform_box, transform_points, warp_image
from inkread.forms.ink import compute_ink_image, find_sheet_corners, find_sheet_outline
from inkread.forms.keypoints import KeypointIndex
from inkread.forms.verification import InsufficientPrintError, PrintVerifier, Verification
from inkread.geometry import Box
from inkread.imaging.pages import open_page
from inkread.imaging.resize import ImagePyramid
from inkread.regions import Region

SHEET_EDGE_WIDTH = 5  # pixels; the sheet's edge and its shadow are not print


class Alignment(NamedTuple):
    """An image, and where the template lies in it."""

    pyramid: ImagePyramid
    template_to_image: Array
    # Points of the template, and how far the sheet's curl displaces each, in template pixels.
    anchors: Array = np.zeros((1, 2))
    displacements: Array = np.zeros((1, 2))

    def get_local_homography(self, box: Box) -> Array:
        """Return `template_to_image`, corrected for the curl around the template's `box`."""
        center = (box.x + box.width / 2, box.y + box.height / 2)
        nearest = np.hypot(*(self.anchors - center).T).argsort()[: ALIGNMENT.local_patch_count]
        x, y = self.displacements[nearest].mean(axis=0)
        homography: Array = self.template_to_image @ make_scaling(1, -x, -y)
        return homography

    def warp_box(self, box: Box, scale: float = 1.0) -> tuple[ImageArray, Array]:
        """Return the image inside the template's `box`, at `scale` times the template's size.

        The second item is the homography from the returned crop to the template.
        """
        crop_to_template = np.linalg.inv(make_scaling(scale, box.x, box.y))
        size = (max(round(box.width * scale), 1), max(round(box.height * scale), 1))
        crop = warp_image(self.pyramid, self.get_local_homography(box) @ crop_to_template, size)
        return crop, crop_to_template


class FormTemplate:
    """Finds a form, blank or filled, in images of any rotation and moderate perspective."""

    def __init__(self, gray_image: ImageArray, name: str = "the template") -> None:
        self.name, self.gray_image = name, gray_image
        self.box = Box(0, 0, gray_image.shape[1], gray_image.shape[0])
        self.identity_alignment = Alignment(ImagePyramid(gray_image), np.eye(3))
        self._outline = _locate_sheet(self.identity_alignment.pyramid)
        self.sheet_box = Box(*cv2.boundingRect(self._outline.astype(np.float32)))
        ink_image, self.sheet_mask, self._template_to_sheet = self._render_ink(ALIGNMENT.sheet_side)
        try:
            self._verifier = PrintVerifier(ink_image)
        except InsufficientPrintError:
            raise InkreadError(
                f"{name} has too little print to align to. "
                "Give --template a sharp image of the whole form"
            ) from None
        self._keypoints = KeypointIndex(
            [
                (level, self._template_to_sheet @ np.linalg.inv(template_to_level))
                for level, _, template_to_level in map(self._render_ink, ALIGNMENT.template_sides)
            ]
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "FormTemplate":
        """Load an image file, or the first page of a TIFF or PDF."""
        with open_page(path) as page:
            return cls(page.decode_gray().gray_image, os.fspath(path))

    def __reduce__(self) -> tuple[type["FormTemplate"], tuple[ImageArray, str]]:
        # OpenCV's index cannot be pickled, so another process computes it again.
        return FormTemplate, (self.gray_image, self.name)

    def check_regions(self, regions: Sequence[Region]) -> None:
        """Raise InkreadError unless every region lies inside the template."""
        for region in regions:
            if region.box.clip_to_size(self.box.width, self.box.height) != region.box:
                raise InkreadError(
                    f"region {region.name} is not inside {self.name}, which is "
                    f"{self.box.width}x{self.box.height}. Give --roi in the template's pixels"
                )

    def align(self, gray_image: ImageArray, regions: Sequence[Region] = ()) -> Alignment | None:
        """Return the form's position in `gray_image`, or None if it shows no sheet of this form.

        The content of `regions` is not compared, and the print around each of them must match.
        """
        pyramid = ImagePyramid(gray_image)
        boxes = [transform_box(region.box, self._template_to_sheet) for region in regions]
        best: Verification | None = None
        for hypothesis in self._generate_hypotheses(pyramid):
            candidate = self._verifier.verify_hypothesis(pyramid, hypothesis, boxes)
            if candidate and (best is None or candidate.score > best.score):
                best = candidate
                # A grid also matches when turned or shifted by a row: only text rules that out.
                if best.text_fraction >= ALIGNMENT.conclusive_text_fraction:
                    break
        if best is None:
            return None
        return Alignment(
            pyramid,
            best.sheet_to_image @ self._template_to_sheet,
            transform_points(best.patch_centers, np.linalg.inv(self._template_to_sheet)),
            best.residuals / self._template_to_sheet[0, 0],
        )

    def _generate_hypotheses(self, pyramid: ImagePyramid) -> Iterator[Array]:
        """Yield homographies from sheet to image pixels, from the fastest search first."""

        def search_image(side: int, is_exhaustive: bool) -> Iterator[Array]:
            scale = side / max(pyramid.width, pyramid.height)
            image, to_image = pyramid.resize_to_scale(scale), make_scaling(1 / scale)
            return self._keypoints.propose_homographies(image, to_image, is_exhaustive)

        yield from search_image(ALIGNMENT.search_side, is_exhaustive=False)
        # A grid's keypoints are all alike, and a textured desk has stronger ones than faint print.
        outline = _locate_sheet(pyramid)
        corners = find_sheet_corners(outline)
        sheet_corners = find_sheet_corners(transform_points(self._outline, self._template_to_sheet))
        if corners is not None and sheet_corners is not None:
            rotations = (np.roll(corners, turns, axis=0) for turns in range(4))
            yield from (cv2.getPerspectiveTransform(sheet_corners, each) for each in rotations)
        box = Box(*cv2.boundingRect(outline.astype(np.float32)))
        for side in ALIGNMENT.sheet_search_sides:
            crop, to_image = Alignment(pyramid, np.eye(3)).warp_box(box, side / max(box[2:]))
            yield from self._keypoints.propose_homographies(crop, to_image, is_exhaustive=True)
        for side in ALIGNMENT.image_search_sides:
            yield from search_image(side, is_exhaustive=True)

    def _render_ink(self, side: int) -> tuple[ImageArray, ImageArray, Array]:
        """Return the sheet's ink and mask with a longer side of `side`, and the homography."""
        scale = side / max(self.sheet_box[2:])
        crop, crop_to_template = self.identity_alignment.warp_box(self.sheet_box, scale)
        template_to_crop = np.linalg.inv(crop_to_template)
        outline = np.rint(transform_points(self._outline, template_to_crop)).astype(np.int32)
        mask = cv2.fillConvexPoly(np.zeros_like(crop), outline, 255)
        cv2.polylines(mask, [outline], True, 0, SHEET_EDGE_WIDTH)
        return compute_ink_image(crop) & mask, mask, template_to_crop


def _locate_sheet(pyramid: ImagePyramid) -> Array:
    scale = ALIGNMENT.search_side / max(pyramid.width, pyramid.height)
    outline = find_sheet_outline(pyramid.resize_to_scale(scale))
    return transform_points(outline, make_scaling(1 / scale))
