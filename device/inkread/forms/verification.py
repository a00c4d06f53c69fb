"""Step 2 of alignment: refine a homography on the template's print, and verify that print."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.forms.config import ALIGNMENT
from inkread.forms.homography import fit_homography, is_plausible, transform_points, warp_image
from inkread.forms.ink import MIN_INK_LEVEL, compute_ink_image, find_rule_points
from inkread.geometry import Box
from inkread.imaging.resize import ImagePyramid

MAX_RULE_POINT_COUNT = 2000
MIN_RULE_CONTRAST = 0.45  # of the rule's darkness in the template
MIN_RULE_POINT_COUNT = 12  # fewer points verify nothing
MIN_TEXT_DETAIL = 0.35  # of a patch's norm that remains after _remove_lines
IMAGE_MARGIN = 0.01  # of the longer side; ink cannot be told from paper at an image's edge
GAIN_RANGE = (0.25, 4.0)  # for matching an image's contrast to the template's


class InsufficientPrintError(Exception):
    """The template has fewer than ALIGNMENT.min_patch_count corners."""


class Verification(NamedTuple):
    sheet_to_image: Array
    text_fraction: float  # of the visible text patches that match; 0 if there are too few
    score: float  # that, plus the fraction of all visible patches
    patch_centers: Array  # of the patches that match, in sheet pixels
    residuals: Array  # their offsets from the homography, which curl causes


class _Evidence(NamedTuple):
    """For each patch or rule point: whether it lies inside the image, and is found there."""

    is_visible: Array
    is_found: Array

    def compute_fraction(self, selection: Array, min_count: int) -> float | None:
        """Return the found fraction, or None if under `min_count` of `selection` are visible."""
        selection = selection & self.is_visible
        count = np.count_nonzero(selection)
        return np.count_nonzero(self.is_found & selection) / count if count >= min_count else None


class _RegionMasks(NamedTuple):
    """Boolean selections of patches and rule points, all outside the regions' interiors."""

    patches: Array
    text_patches: Array
    rule_points: Array
    local_patches: list[Array]  # one for each region
    local_rule_points: list[Array]


class PrintVerifier:
    """Compares small patches and the printed rules of a sheet with an image."""

    def __init__(self, ink_image: ImageArray) -> None:
        self._box = Box(0, 0, ink_image.shape[1], ink_image.shape[0])
        self._ink_image = _smooth(ink_image)
        is_print = cv2.compare(self._ink_image, MIN_INK_LEVEL, cv2.CMP_GT)
        self._print_mask = cv2.dilate(is_print, np.ones((5, 5), np.uint8))
        self._print_level = cv2.mean(self._ink_image, self._print_mask)[0]
        rule_points = find_rule_points(ink_image)
        is_rule = np.zeros_like(ink_image)
        is_rule[tuple(rule_points.astype(int).T[::-1])] = 255
        rule_distances = cv2.distanceTransform(~is_rule, cv2.DIST_L2, 3)
        # Rules and text each get patches, or the one with the stronger corners would take all.
        rule_centers = _select_patch_centers(
            self._ink_image, rule_distances <= 2, ALIGNMENT.max_patch_count // 2
        )
        text_centers = _select_patch_centers(
            self._ink_image,
            rule_distances > ALIGNMENT.min_text_distance,
            ALIGNMENT.max_patch_count - len(rule_centers),
        )
        self.patch_centers = np.concatenate([rule_centers, text_centers])
        if len(self.patch_centers) < ALIGNMENT.min_patch_count:
            raise InsufficientPrintError
        offsets = np.arange(ALIGNMENT.patch_side, dtype=np.float32) - ALIGNMENT.patch_side // 2
        self._patch_x, self._patch_y = (grid.ravel() for grid in np.meshgrid(offsets, offsets))
        self._is_text = np.zeros(len(self.patch_centers), bool)
        patches = self._sample_patches(self._ink_image, self.patch_centers)
        # A crossing of rules that are too faint to be detected consists of lines alone.
        self._is_text = np.linalg.norm(_remove_lines(patches), axis=1) >= MIN_TEXT_DETAIL
        self._is_text[: len(rule_centers)] = False
        self._patches = self._sample_patches(self._ink_image, self.patch_centers)
        self._rule_points = rule_points[:: len(rule_points) // MAX_RULE_POINT_COUNT + 1]
        x, y = self._rule_points.astype(int).T
        self._min_rule_levels = MIN_RULE_CONTRAST * self._ink_image[y, x]
        distances = np.linalg.norm(self._rule_points[:, None] - self.patch_centers, axis=2)
        self._nearest_patches = distances.argsort(axis=1)[:, :2]  # of each rule point
        self._cached_masks: tuple[Sequence[Box], _RegionMasks] | None = None

    def verify_hypothesis(
        self, pyramid: ImagePyramid, sheet_to_image: Array, region_boxes: Sequence[Box]
    ) -> Verification | None:
        """Return the refined homography, or None if the image does not show this print.

        `region_boxes` are in sheet pixels. The print around each of them must match as well.
        """
        masks = self._get_region_masks(region_boxes)
        for index in range(ALIGNMENT.max_refinement_count):
            if not is_plausible(self._box, sheet_to_image, ALIGNMENT.max_stretch):
                return None
            ink_image = self._warp_ink(pyramid, sheet_to_image)
            tracked, is_similar = self._track_patches(ink_image)
            if np.count_nonzero(is_similar) < ALIGNMENT.min_match_count:
                return None
            if index > 0:
                self._search_rule_patches(ink_image, tracked, is_similar)
            sources, targets = self.patch_centers[is_similar], tracked[is_similar]
            shifts = np.hypot(*(targets - sources).T)
            correction, _ = fit_homography(sources, targets, shifts, ALIGNMENT.patch_tolerances)
            sheet_to_image = sheet_to_image @ correction
            residuals = tracked - transform_points(self.patch_centers, correction)
            is_found = is_similar & (np.hypot(*residuals.T) < ALIGNMENT.max_curl)
            patches = _Evidence(_is_inside(self.patch_centers, sheet_to_image, pyramid), is_found)
            fraction = patches.compute_fraction(masks.patches, ALIGNMENT.min_patch_count) or 0
            if fraction < ALIGNMENT.min_patch_fraction:
                continue
            rules = _Evidence(
                _is_inside(self._rule_points, sheet_to_image, pyramid),
                self._find_rules(ink_image, correction, residuals, is_found),
            )
            if _is_consistent(patches, rules, masks):
                min_count = ALIGNMENT.min_text_patch_count
                text_fraction = patches.compute_fraction(masks.text_patches, min_count) or 0
                score, centers = text_fraction + fraction, self.patch_centers[is_found]
                return Verification(
                    sheet_to_image, text_fraction, score, centers, residuals[is_found]
                )
        return None

    def _warp_ink(self, pyramid: ImagePyramid, sheet_to_image: Array) -> ImageArray:
        """Return the image's ink in sheet pixels, at about the contrast of the template's."""
        warped = warp_image(pyramid, sheet_to_image, (self._box.width, self._box.height))
        ink_image = _smooth(compute_ink_image(warped))
        level = cv2.mean(ink_image, self._print_mask)[0]
        gain = np.clip(self._print_level / max(level, 1e-3), *GAIN_RANGE)
        scaled: ImageArray = cv2.convertScaleAbs(ink_image, alpha=float(gain))
        return scaled

    def _track_patches(self, ink_image: ImageArray) -> tuple[Array, Array]:
        """Return each patch's position in `ink_image`, and whether it looks the same there."""
        tracked, _, _ = cv2.calcOpticalFlowPyrLK(
            self._ink_image,
            ink_image,
            self.patch_centers,
            None,
            winSize=(ALIGNMENT.patch_side,) * 2,
            maxLevel=1,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.1),
        )
        tracked = np.nan_to_num(tracked.reshape(-1, 2))
        patches = self._sample_patches(ink_image, tracked)
        correlations = np.einsum("ij,ij->i", self._patches, patches)
        return tracked, correlations >= ALIGNMENT.min_patch_correlation

    def _search_rule_patches(
        self, ink_image: ImageArray, tracked: Array, is_similar: Array
    ) -> None:
        """Find the lost corners and ends of rules by exhaustive search, updating both arrays.

        Far from any text, a homography is inaccurate, and nearby writing misleads tracking.
        """
        side, radius = ALIGNMENT.patch_side, ALIGNMENT.search_radius
        for index in np.flatnonzero(~is_similar & ~self._is_text):
            center = self.patch_centers[index].tolist()
            patch = cv2.getRectSubPix(self._ink_image, (side, side), center)
            window = cv2.getRectSubPix(ink_image, (side + 2 * radius,) * 2, center)
            scores = cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED)
            _, score, _, position = cv2.minMaxLoc(scores)
            if score >= ALIGNMENT.min_patch_correlation:
                tracked[index] = np.add(center, position) - radius
                is_similar[index] = True

    def _sample_patches(self, ink_image: ImageArray, centers: Array) -> Array:
        """Return one row for each center, with zero mean and unit length."""
        map_x, map_y = centers[:, :1] + self._patch_x, centers[:, 1:] + self._patch_y
        patches: Array = cv2.remap(ink_image, map_x, map_y, cv2.INTER_LINEAR).astype(np.float32)
        patches -= patches.mean(axis=1, keepdims=True)
        patches[self._is_text] = _remove_lines(patches[self._is_text])
        patches /= np.sqrt(np.einsum("ij,ij->i", patches, patches))[:, None] + 1e-3
        return patches

    def _find_rules(
        self, ink_image: ImageArray, correction: Array, residuals: Array, is_patch_found: Array
    ) -> Array:
        """Return which rule points have ink, in place or displaced like the nearest patch."""
        first, second = self._nearest_patches.T
        offsets = (residuals * is_patch_found[:, None])[
            np.where(is_patch_found[first], first, second)
        ]
        nearby_ink = cv2.dilate(ink_image, np.ones((3, 3), np.uint8))
        points = transform_points(self._rule_points, correction)
        x, y = np.rint([points, points + offsets]).astype(int).T
        levels = nearby_ink[y.clip(0, self._box.height - 1), x.clip(0, self._box.width - 1)]
        is_found: Array = np.maximum(*levels.T) >= self._min_rule_levels
        return is_found

    def _get_region_masks(self, boxes: Sequence[Box]) -> _RegionMasks:
        if self._cached_masks is None or self._cached_masks[0] != boxes:
            self._cached_masks = (boxes, self._compute_region_masks(boxes))
        return self._cached_masks[1]

    def _compute_region_masks(self, boxes: Sequence[Box]) -> _RegionMasks:
        patches = np.ones(len(self.patch_centers), bool)
        rule_points = np.ones(len(self._rule_points), bool)
        for box in boxes:
            inset = min(box.width, box.height) / 6  # a field's own border still counts
            patches &= _compute_distances(self.patch_centers, box) > -inset
            rule_points &= _compute_distances(self._rule_points, box) > -inset
        masks = _RegionMasks(patches, patches & self._is_text, rule_points, [], [])
        for box in boxes:
            distances = np.where(patches, _compute_distances(self.patch_centers, box), np.inf)
            is_nearest = distances.argsort().argsort() < ALIGNMENT.local_patch_count
            masks.local_patches.append(patches & is_nearest)
            is_near = _compute_distances(self._rule_points, box) < ALIGNMENT.patch_side / 2
            masks.local_rule_points.append(rule_points & is_near)
        return masks


def _is_consistent(patches: _Evidence, rules: _Evidence, masks: _RegionMasks) -> bool:
    """Return True if enough is visible, and the rules and each region's surroundings match."""
    if patches.is_visible.mean() < ALIGNMENT.min_visible_fraction:
        return False
    fraction = patches.compute_fraction(masks.text_patches, ALIGNMENT.min_text_patch_count)
    if fraction is not None and fraction < ALIGNMENT.min_text_fraction:
        return False
    fraction = rules.compute_fraction(masks.rule_points, MIN_RULE_POINT_COUNT)
    if fraction is not None and fraction < ALIGNMENT.min_rule_fraction:
        return False
    for local_patches, local_rules in zip(
        masks.local_patches, masks.local_rule_points, strict=True
    ):
        fraction = rules.compute_fraction(local_rules, MIN_RULE_POINT_COUNT)
        min_fraction = ALIGNMENT.min_local_rule_fraction
        if fraction is None:
            fraction = patches.compute_fraction(local_patches, 1)
            min_fraction = ALIGNMENT.min_local_patch_fraction
        if fraction is not None and fraction < min_fraction:
            return False
    return True


def _remove_lines(patches: Array) -> Array:
    """Subtract each patch's row and column means, or any two lines of text would correlate."""
    side = ALIGNMENT.patch_side
    centering = (np.eye(side) - 1 / side).astype(np.float32)
    details: Array = centering @ patches.reshape(-1, side, side) @ centering
    return details.reshape(-1, side * side)


def _smooth(ink_image: ImageArray) -> ImageArray:
    smoothed: ImageArray = cv2.GaussianBlur(ink_image, (3, 3), 0)
    return smoothed


def _select_patch_centers(ink_image: ImageArray, is_allowed: Array, max_count: int) -> Array:
    """Return corners with ink, spread over the sheet by widening their spacing as needed."""
    mask = (is_allowed & (ink_image > MIN_INK_LEVEL)).astype(np.uint8)
    spacing = ALIGNMENT.patch_side * 0.6
    while True:
        centers = cv2.goodFeaturesToTrack(ink_image, 0, 0.03, spacing, mask=mask, blockSize=7)
        if centers is None:
            return np.empty((0, 2), np.float32)
        if len(centers) <= max_count:
            return np.asarray(centers, np.float32).reshape(-1, 2)
        spacing *= 1.1


def _compute_distances(points: Array, box: Box) -> Array:
    """Return each point's Chebyshev distance from the border of `box`; negative inside."""
    half_size = np.array([box.width, box.height]) / 2
    distances: Array = (np.abs(points - box[:2] - half_size) - half_size).max(axis=1)
    return distances


def _is_inside(points: Array, homography: Array, pyramid: ImagePyramid) -> Array:
    x, y = transform_points(points, homography).T
    margin = IMAGE_MARGIN * max(pyramid.width, pyramid.height)
    is_inside: Array = (np.minimum(x, y) >= margin) & (
        np.maximum(x - pyramid.width, y - pyramid.height) < -margin
    )
    return is_inside
