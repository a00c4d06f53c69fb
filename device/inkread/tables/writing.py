"""Rectified table -> its writing, separated from its rules and split into marks."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.tables.config import RULES, WRITING
from inkread.tables.grid import Border, Grid
from inkread.tables.ridges import compute_contrast, estimate_background, make_kernel


@dataclass(frozen=True)
class Writing:
    """A mark is a connected component of ink. All arrays are in rectified coordinates."""

    darkness: ImageArray  # of everything, rules included
    rule_darkness: ImageArray  # of the rules alone
    is_paper: Array  # False on the desk, and on dark fills
    labels: Array  # 1 + the index of the mark at each pixel, or 0
    boxes: Array  # left, top, right and bottom of each mark

    @cached_property
    def text_height(self) -> float:
        """The typical height of a character: the median over the marks, weighted by height."""
        heights = np.sort(self.boxes[:, 3] - self.boxes[:, 1])
        if not len(heights):
            return WRITING.cell_size / 2
        totals = np.cumsum(heights)
        return float(heights[np.searchsorted(totals, totals[-1] / 2)])

    def rotate(self, quarter_turns: int) -> "Writing":
        """Rotate counterclockwise, as np.rot90 does."""
        writing = self
        for _ in range(quarter_turns):
            left, top, right, bottom = writing.boxes.T
            width = writing.labels.shape[1]
            writing = Writing(
                np.rot90(writing.darkness),
                np.rot90(writing.rule_darkness),
                np.rot90(writing.is_paper),
                np.rot90(writing.labels),
                np.column_stack([top, width - right, bottom, width - left]),
            )
        return writing


def segment_writing(gray_image: ImageArray, grid: Grid, scale: float) -> Writing:
    """Find the marks of a rectified table. `scale` is its size over that in the working image."""
    gray_image = _invert_filled_cells(gray_image, grid)
    kernel_size = max(round(RULES.background_kernel_size * scale), 15) | 1
    background = estimate_background(cv2.GaussianBlur(gray_image, (3, 3), 0), kernel_size)
    darkness = compute_contrast(cv2.subtract(background, gray_image), background)
    smoothed = cv2.GaussianBlur(darkness, (3, 3), 0)
    half_width = max(round(WRITING.rule_half_width * scale), 4)
    horizontal_rules = _estimate_rules(smoothed, grid.row_borders, half_width)
    vertical_rules = _estimate_rules(cv2.transpose(smoothed), grid.column_borders, half_width).T
    rules = np.maximum(horizontal_rules, vertical_rules)
    length = round(1.7 * min(np.median(np.diff(grid.xs)), np.median(np.diff(grid.ys)), 70 * scale))
    for size in ((length, 1), (1, length)):
        pattern = cv2.morphologyEx(smoothed, cv2.MORPH_OPEN, make_kernel(*size))
        rules = np.maximum(rules, np.minimum(pattern, WRITING.max_pattern_darkness))
    ink = cv2.addWeighted(smoothed, 1, cv2.dilate(rules, make_kernel(3, 3)), -1.3, 0)

    noise_level = float(np.median(smoothed[::4, ::4]))
    threshold = max(WRITING.min_darkness * 0.55, 3.5 * noise_level)
    local_peak = cv2.dilate(ink, make_kernel(7, 7))
    mask = ((ink > threshold) & (ink > local_peak // 3)).view(np.uint8)
    _bridge_rules(mask, horizontal_rules, grid.row_borders, half_width)
    _bridge_rules(mask.T, vertical_rules.T, grid.column_borders, half_width)
    margin = 2 * half_width
    (left, right), (top, bottom) = (edges[[0, -1]].astype(int) for edges in (grid.xs, grid.ys))
    is_paper = background > WRITING.min_paper_ratio * np.median(
        background[top:bottom:8, left:right:8]
    )
    # Notches in the edge of a sheet that is cut along the table show the desk, and are no writing.
    near_edge = (
        cv2.morphologyEx(background, cv2.MORPH_GRADIENT, make_kernel(margin | 1, margin | 1))
        > background // 3
    )
    near_edge[top + margin : bottom - margin, left + margin : right - margin] = False
    mask[near_edge] = 0
    mask[: max(top - margin, 0)] = mask[bottom + margin :] = 0
    mask[:, : max(left - margin, 0)] = mask[:, right + margin :] = 0

    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask)
    boxes = statistics[1:, :4].copy()
    boxes[:, 2:] += boxes[:, :2]
    peaks = np.zeros(len(statistics), np.uint8)
    is_ink = mask.view(bool)
    np.maximum.at(peaks, labels[is_ink], ink[is_ink])
    peaks = peaks[1:]
    is_mark = (peaks >= max(WRITING.min_darkness, 1.6 * threshold)) & (statistics[1:, 4] >= 4)
    is_mark &= ~_find_rule_fragments(boxes[:, 1::2], grid.row_borders, half_width)
    is_mark &= ~_find_rule_fragments(boxes[:, 0::2], grid.column_borders, half_width)
    is_large = is_mark & (statistics[1:, 2:4].max(axis=1, initial=0) >= 10)
    if is_large.any():
        is_mark &= peaks >= WRITING.min_relative_darkness * np.median(peaks[is_large])
    new_labels = np.concatenate([[0], np.cumsum(is_mark) * is_mark]).astype(np.int32)
    labels[is_ink] = new_labels[labels[is_ink]]
    return Writing(darkness, rules, is_paper, labels, boxes[is_mark])


def _invert_filled_cells(gray_image: ImageArray, grid: Grid) -> ImageArray:
    """Return `gray_image` with each cell of light writing on a dark fill inverted."""
    result = gray_image.copy()
    for top, bottom in pairwise(grid.ys.astype(int)):
        for left, right in pairwise(grid.xs.astype(int)):
            x_margin, y_margin = (right - left) // 10 + 3, (bottom - top) // 10 + 3
            interior = gray_image[
                top + y_margin : bottom - y_margin, left + x_margin : right - x_margin
            ]
            if interior.size < 64 or np.ptp(interior) < WRITING.min_inverted_contrast:
                continue
            values = np.sort(interior[::2, ::2], axis=None, kind="stable")
            low, median, high = values[[len(values) // 50, len(values) // 2, -len(values) // 50]]
            if high - median > max(WRITING.min_inverted_contrast, 3 * int(median - low)):
                cell = result[top:bottom, left:right]
                cell[:] = 255 - np.maximum(cell, median) + median
    return result


def _get_band(border: Border, half_width: int) -> slice:
    center = round(border.position)
    return slice(max(center - half_width, 0), center + half_width + 1)


def _estimate_rules(
    darkness: ImageArray, borders: tuple[Border, ...], half_width: int
) -> ImageArray:
    """Return the darkness that persists along each horizontal border, and 0 elsewhere."""
    rules = np.zeros_like(darkness)
    for border in borders:
        if border.darkness:
            band = _get_band(border, half_width)
            widened = cv2.dilate(darkness[band], make_kernel(3, 1))
            length = make_kernel(round(1.2 * WRITING.cell_size) | 1, 1)
            rules[band] = cv2.morphologyEx(widened, cv2.MORPH_OPEN, length)
            dots = cv2.morphologyEx(widened, cv2.MORPH_CLOSE, make_kernel(3 * half_width | 1, 1))
            profile = np.percentile(dots[:, ::4], 40, axis=1, keepdims=True).astype(np.uint8)
            if np.ptp(profile) > 2 * np.median(rules[band].max(axis=0)[::4]):  # a dotted rule
                rules[band] = np.maximum(rules[band], profile)
    return rules


def _bridge_rules(
    mask: ImageArray, rules: ImageArray, borders: tuple[Border, ...], half_width: int
) -> None:
    """Reconnect in `mask` the strokes that cross a horizontal rule."""
    for border in borders:
        if border.darkness:
            band = _get_band(border, 2 * half_width)
            ink = np.ascontiguousarray(mask[band])
            is_rule = rules[band] > rules[band].max(axis=0) // 4
            thickness = int(np.median(is_rule.sum(axis=0)))
            widened = cv2.dilate(ink, make_kernel(3, 1))
            closed = cv2.morphologyEx(widened, cv2.MORPH_CLOSE, make_kernel(1, thickness + 4 | 1))
            mask[band] |= closed & cv2.dilate(is_rule.view(np.uint8), make_kernel(1, 3))


def _find_rule_fragments(extents: Array, borders: tuple[Border, ...], half_width: int) -> Array:
    """Return True for each (start, end) that lies within a rule's band: a dot, or a rough edge."""
    positions = np.array([border.position for border in borders if border.darkness])
    distances = np.abs(extents[:, :, None] - positions).max(axis=1)
    is_fragment: Array = (distances <= half_width + 1).any(axis=1)
    return is_fragment
