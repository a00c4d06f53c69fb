"""Working image -> polylines along its rules, grouped by the table that they may belong to."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.tables.config import RULES
from inkread.tables.ridges import STRIP_WIDTH, RidgeMap, make_kernel

STEP_STRIP_COUNT = 3  # strips between two points of a trace
MAX_SKIPPED_STEPS = 2
GROUPING_REDUCTION = 4


class TraceGroup(NamedTuple):
    """Polylines along rules. Each is an (n, 2) array of x and y."""

    horizontal: list[Array]
    vertical: list[Array]


def estimate_rotation(gray_image: ImageArray) -> float:
    """Return the dominant direction of straight edges, from -45 to 45 degrees clockwise."""
    reduced = cv2.pyrDown(gray_image)
    x_gradient = cv2.Scharr(reduced, cv2.CV_32F, 1, 0)
    y_gradient = cv2.Scharr(reduced, cv2.CV_32F, 0, 1)
    size = (max(reduced.shape[1] // 12, 1), max(reduced.shape[0] // 12, 1))
    xx, yy, xy = (
        cv2.resize(product, size, interpolation=cv2.INTER_AREA)
        for product in (x_gradient**2, y_gradient**2, x_gradient * y_gradient)
    )
    # The structure tensor's angle is twice the direction; doubling it again identifies
    # perpendicular directions.
    orientation = (xx - yy + 2j * xy) / (xx + yy + 1)
    weights = np.abs(orientation) ** 2 * np.sqrt(xx + yy)
    return math.degrees(np.angle((weights * orientation**2).sum())) / 4


def trace_lines(gray_image: ImageArray) -> list[Array]:
    """Return polylines along the near-horizontal lines of `gray_image`."""
    slopes = np.linspace(-RULES.max_slope, RULES.max_slope, 11).tolist()
    ridges = RidgeMap(gray_image)
    darkness, line_slopes = ridges.match_lines(slopes, 9, cv2.MORPH_ERODE)
    darkness, line_slopes = darkness[:, ::STEP_STRIP_COUNT], line_slopes[:, ::STEP_STRIP_COUNT]
    smoothed = cv2.GaussianBlur(darkness.astype(np.float32), (1, 7), 1.3)
    is_peak = smoothed == cv2.dilate(smoothed, make_kernel(1, 7))
    is_peak &= darkness >= RULES.min_rule_darkness
    # Faint lines on a surface that is much darker than the paper are the grain of a desk.
    background = ridges.background[:, ::STEP_STRIP_COUNT]
    is_paper = background > RULES.max_desk_brightness * np.percentile(background[::8], 92)
    is_peak &= is_paper | (darkness >= RULES.min_shaded_rule_darkness)
    is_peak[1:] &= ~is_peak[:-1]
    step_width = STEP_STRIP_COUNT * STRIP_WIDTH

    # One row for each active trace: identifier, predicted y, slope, steps since its last point.
    active = np.zeros((0, 4))
    points, trace_count = [], 0
    for step in range(is_peak.shape[1]):
        ys = np.flatnonzero(is_peak[:, step])
        identifiers = trace_count + np.arange(len(ys))
        trace_count += len(ys)
        current = np.column_stack([identifiers, ys, line_slopes[ys, step], np.zeros(len(ys))])
        if len(ys) and len(active):
            distances = np.abs(ys[:, None] - active[:, 1]) + 8 * np.abs(
                current[:, 2:3] - active[:, 2]
            )
            nearest = distances.argmin(axis=1)
            peak_indices = np.arange(len(ys))
            is_linked = distances.argmin(axis=0)[nearest] == peak_indices
            is_linked &= distances[peak_indices, nearest] <= 3.2
            linked = nearest[is_linked]
            current[is_linked, 0] = active[linked, 0]
            current[is_linked, 2] = 0.7 * active[linked, 2] + 0.3 * current[is_linked, 2]
            active = np.delete(active, linked, axis=0)
        x = step * step_width + STRIP_WIDTH // 2
        points.append(np.column_stack([current[:, 0], np.full(len(ys), x), ys]))
        active = np.concatenate([active[active[:, 3] < MAX_SKIPPED_STEPS], current])
        active[:, 1] += active[:, 2] * step_width
        active[:, 3] += 1
    table = np.concatenate(points)
    point_counts = np.bincount(table[:, 0].astype(int), minlength=1)
    table = table[point_counts[table[:, 0].astype(int)] * step_width >= RULES.min_trace_length]
    table = table[np.argsort(table[:, 0], kind="stable")]
    return np.split(table[:, 1:], np.flatnonzero(np.diff(table[:, 0])) + 1) if len(table) else []


def trace_page(gray_image: ImageArray) -> TraceGroup:
    vertical = [trace[:, ::-1] for trace in trace_lines(cv2.transpose(gray_image))]
    return TraceGroup(trace_lines(gray_image), vertical)


def group_traces(page_traces: TraceGroup, image_shape: tuple[int, ...]) -> list[TraceGroup]:
    """Return the groups of traces that cross, those with the most crossings first."""
    horizontal, vertical = page_traces
    shape = [side // GROUPING_REDUCTION + 1 for side in image_shape]

    def draw_traces(traces: list[Array], extension: tuple[int, int]) -> ImageArray:
        mask = np.zeros(shape, np.uint8)
        polylines = [(trace // GROUPING_REDUCTION).astype(np.int32) for trace in traces]
        cv2.polylines(mask, polylines, False, 1)
        # A trace stops half a line kernel before the end of its rule.
        extended: ImageArray = cv2.dilate(mask, make_kernel(*extension))
        return extended

    masks = draw_traces(horizontal, (13, 1)), draw_traces(vertical, (1, 13))
    label_count, labels = cv2.connectedComponents(masks[0] | masks[1])
    crossing_counts = np.bincount(labels[(masks[0] & masks[1]) > 0], minlength=label_count)
    ranked = np.argsort(-crossing_counts, kind="stable")[: RULES.max_candidate_count]
    groups = {label: TraceGroup([], []) for label in ranked if crossing_counts[label] >= 3}
    for axis, traces in enumerate((horizontal, vertical)):
        for trace in traces:
            x, y = (trace[0] // GROUPING_REDUCTION).astype(int)
            if labels[y, x] in groups:
                groups[labels[y, x]][axis].append(trace)
    return list(groups.values())
