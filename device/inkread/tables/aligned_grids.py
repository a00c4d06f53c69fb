"""The outline and the perspective of each table that has no crossing rules."""

import math
from collections.abc import Iterator

import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.tables.config import STRUCTURE
from inkread.tables.dewarping import fit_mesh
from inkread.tables.grid import Border, Grid
from inkread.tables.ridges import STRIP_WIDTH
from inkread.tables.rule_lines import (
    RuleLine,
    find_dewarped_lines,
    merge_double_rules,
    straighten_rules,
)
from inkread.tables.tracing import TraceGroup

MAX_POINT_COUNT = 400  # numbers that the perspective is estimated from
# Coarse to fine: the step and the number of steps to each side, of the slope and of the spread.
SEARCH_STAGES = ((0.02, 6, 0.06, 2), (0.006, 3, 0.02, 3))


def find_aligned_grids(
    gray_image: ImageArray, traces: TraceGroup, number_boxes: Array, text_boxes: Array
) -> Iterator[Grid]:
    """Yield a Grid around each block of numbers. Its only inner borders are ruled lines.

    Boxes are rows of left, top, right and bottom. `text_boxes` are those of all writing.
    """
    height = float(np.median(number_boxes[:, 3] - number_boxes[:, 1]))
    centers = _get_centers(number_boxes)
    origin = centers.mean(axis=0)
    row_pencil = _fit_pencil([centers - origin], 0.3 * height)
    levels = _project_points(centers - origin, row_pencil)
    for block in _group_rows(levels, height):
        yield _build_grid(gray_image, traces, number_boxes[block], text_boxes, height)


def estimate_lattice_rotation(boxes: Array) -> float:
    """Return the clockwise angle, within 45 degrees, at which `boxes` form rows and columns."""
    centers = _get_centers(boxes[:: len(boxes) // MAX_POINT_COUNT + 1])
    size = np.median((boxes[:, 2:] - boxes[:, :2]).min(axis=1))
    points = centers[:, 0] + 1j * centers[:, 1]

    def score_angle(degrees: float) -> float:
        rotated = points * np.exp(-1j * math.radians(degrees)) / size
        row_score, column_score = (_count_close_pairs(2 * a) for a in (rotated.imag, rotated.real))
        return (row_score + 1) * (column_score + 1) * (1 - abs(degrees) / 100)

    return float(max(range(-44, 46), key=score_angle))


def _count_close_pairs(levels: Array) -> float:
    """Count the pairs of `levels` that differ by less than 1.5, closer ones several times."""
    levels = np.sort(levels)
    ends = np.searchsorted(levels, levels + np.array([[0.33], [0.67], [1.0], [1.5]]))
    return float((ends - np.arange(len(levels)) - 1).sum())


def _get_centers(boxes: Array) -> Array:
    centers: Array = (boxes[:, :2] + boxes[:, 2:]) / 2
    return centers


def _project_points(points: Array, pencil: Array) -> Array:
    """Return the level c of each point, in the pencil of lines y = c + (slope + c * spread) * x."""
    slope, spread = pencil
    levels: Array = (points[:, 1] - slope * points[:, 0]) / (1 + spread * points[:, 0])
    return levels


def _fit_pencil(point_sets: list[Array], tolerance: float, prior_slope: float = 0.0) -> Array:
    """Return the (slope, spread) under which most pairs of points have the same level."""
    point_sets = [points[:: len(points) // MAX_POINT_COUNT + 1] for points in point_sets]
    reach = max(np.abs(point_sets[0][:, 0]).max(), tolerance)

    def score_pencil(pencil: Array) -> float:
        total = 0.0
        for points in point_sets:
            levels = _project_points(points, pencil)
            # Normalizing by the mean magnification stops the fit from compressing all levels.
            total += _count_close_pairs(levels * np.mean(1 + pencil[1] * points[:, 0]) / tolerance)
        return total * float(1 - abs(pencil[0] - prior_slope) - 0.5 * abs(pencil[1]) * reach)

    best = np.array([prior_slope, 0.0])
    for slope_step, slope_count, spread_step, spread_count in SEARCH_STAGES:
        pencils = [
            best + np.array([slope_step * i, spread_step * j / reach])
            for i in range(-slope_count, slope_count + 1)
            for j in range(-spread_count, spread_count + 1)
        ]
        best = max(pencils, key=score_pencil)
    return best


def _group_rows(levels: Array, height: float) -> list[Array]:
    """Return the indices of the numbers of each block of closely spaced rows."""
    order = np.argsort(levels)
    steps = np.diff(levels[order])
    row_steps = steps[steps > 0.6 * height]
    if not len(row_steps):
        return []
    max_step = STRUCTURE.max_unruled_row_gap * max(np.percentile(row_steps, 40), 1.2 * height)
    blocks = np.split(order, np.flatnonzero(steps > max_step) + 1)
    return [block for block in blocks if len(block) >= 3 and np.ptp(levels[block]) > height]


def _build_grid(
    gray_image: ImageArray, traces: TraceGroup, boxes: Array, text_boxes: Array, height: float
) -> Grid:
    origin = _get_centers(boxes).mean(axis=0)
    centers = _get_centers(boxes) - origin
    row_pencil = _fit_pencil([centers], 0.3 * height)
    # Numbers may be aligned on the left, in the center, or on the right.
    half_widths = np.outer(boxes[:, 2] - boxes[:, 0], (0.5, 0))
    anchors = [(centers + side * half_widths)[:, ::-1] for side in (-1, 0, 1)]
    column_pencil = _fit_pencil(anchors, 0.5 * height, -row_pencil[0])

    def locate_boxes(image_boxes: Array) -> Array:
        points = _get_centers(image_boxes) - origin
        levels = (
            _project_points(points[:, ::-1], column_pencil),
            _project_points(points, row_pencil),
        )
        half_sizes = (image_boxes[:, 2:] - image_boxes[:, :2]) / 2
        half_sizes[:, 1] -= abs(row_pencil[0]) * half_sizes[:, 0]
        return np.hstack(
            [np.column_stack(levels) - half_sizes, np.column_stack(levels) + half_sizes]
        )

    start, end = _add_labels(locate_boxes(boxes), locate_boxes(text_boxes), height)
    margin = 2 * height + math.dist(start, end) * abs(row_pencil[0])
    bounds = start - margin, end + margin

    def sample_lines(pencil: Array, axis: int) -> list[Array]:
        along = np.linspace(bounds[0][axis], bounds[1][axis], 30)
        return [
            np.column_stack([along, level + (pencil[0] + level * pencil[1]) * along])
            for level in np.linspace(bounds[0][1 - axis], bounds[1][1 - axis], 20)
        ]

    def link_neighbors() -> list[Array]:
        """Return a segment from each number to the next one in its row, which follows any curl."""
        offsets = centers[None] - centers[:, None]
        levels = _project_points(centers, row_pencil)
        is_next = (offsets[..., 0] > height) & (
            np.abs(levels[None] - levels[:, None]) < 0.6 * height
        )
        nearest = np.where(is_next, offsets[..., 0], np.inf).argmin(axis=1)
        return [
            np.linspace(centers[i], centers[nearest[i]], 9) + origin
            for i in np.flatnonzero(is_next.any(axis=1))
        ]

    def select_traces(polylines: list[Array], axis: int) -> list[Array]:
        """Return the traces that cross the area, if they are enough to replace the estimate."""
        clipped = [
            p[((p - origin > bounds[0]) & (p - origin < bounds[1])).all(axis=1)] for p in polylines
        ]
        long = [p for p in clipped if len(p) and np.ptp(p[:, axis]) > 0.6 * (end - start)[axis]]
        levels = [p[:, 1 - axis].mean() for p in long]
        is_enough = len(long) >= 3 and np.ptp(levels) > 0.5 * (end - start)[1 - axis]
        return long if is_enough else []

    mesh = fit_mesh(
        select_traces(traces.horizontal, 0)
        or link_neighbors() + [line[::6] + origin for line in sample_lines(row_pencil, 0)],
        select_traces(traces.vertical, 1)
        or [line[:, ::-1] + origin for line in sample_lines(column_pencil, 1)],
        (bounds[0] + origin, bounds[1] + origin),
    )
    left, top = start - bounds[0] - (0.8 * height, 0.5 * height)
    right, bottom = end - bounds[0] + (0.8 * height, 0.5 * height)
    horizontal, vertical = find_dewarped_lines(gray_image, mesh)
    rows = _select_rules(horizontal, (left, right), (top - 0.8 * height, bottom + 0.8 * height))
    columns = _select_rules(vertical, (top, bottom), (left - height, right + height))
    return Grid(
        straighten_rules(mesh, rows, columns),
        _add_outer_borders(rows, top, bottom, height),
        _add_outer_borders(columns, left, right, height),
    )


def _add_labels(boxes: Array, text_boxes: Array, height: float) -> tuple[Array, Array]:
    """Return the corners of the area of `boxes`, with the header above and the words beside it."""
    start, end = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    levels, row_levels = _get_centers(text_boxes)[:, 1], np.sort(_get_centers(boxes)[:, 1])
    steps = np.diff(row_levels)
    pitch = np.median(steps[steps > 0.6 * height]) if (steps > 0.6 * height).any() else 2 * height
    gaps = np.maximum(start[0] - text_boxes[:, 2], text_boxes[:, 0] - end[0])
    is_in_row = np.abs(levels[:, None] - row_levels).min(axis=1) < 0.5 * height
    is_in_row &= text_boxes[:, 3] - text_boxes[:, 1] < 2.5 * height
    is_header = (levels < row_levels[0]) & (levels > row_levels[0] - 1.7 * pitch) & (gaps < 0)
    labels = text_boxes[is_header]
    for side in (text_boxes[:, 0] < start[0], text_boxes[:, 2] > end[0]):
        beside = is_in_row & side & (gaps < 10 * height)
        if beside.sum() >= 2:
            labels = np.concatenate([labels, text_boxes[beside]])
    boxes = np.concatenate([boxes, labels])
    return boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)


def _select_rules(
    lines: list[RuleLine], extent: tuple[float, float], limits: tuple[float, float]
) -> list[RuleLine]:
    rules = []
    for line in lines:
        positions = np.arange(len(line.path)) * STRIP_WIDTH
        is_inside = (positions > extent[0]) & (positions < extent[1])
        if limits[0] < line.position < limits[1] and line.is_rule_along(is_inside):
            rules.append(line)
    return merge_double_rules(rules)


def _add_outer_borders(
    rules: list[RuleLine], start: float, end: float, height: float
) -> tuple[Border, ...]:
    borders = [rule.to_border() for rule in rules]
    if not borders or borders[0].position > start + height:
        borders.insert(0, Border(float(start)))
    if len(borders) < 2 or borders[-1].position < end - height:
        borders.append(Border(float(max(end, borders[-1].position + height))))
    return tuple(borders)
