"""Working image -> the Grid of each table whose rules cross."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.tables.config import RULES
from inkread.tables.dewarping import Mesh, fit_mesh
from inkread.tables.grid import Border, Grid
from inkread.tables.ridges import STRIP_WIDTH
from inkread.tables.rule_lines import (
    RuleLine,
    find_dewarped_lines,
    find_runs,
    merge_double_rules,
    straighten_rules,
)
from inkread.tables.tracing import TraceGroup


def find_ruled_grids(gray_image: ImageArray, group: TraceGroup) -> Iterator[Grid]:
    """Yield the grids near the traces of `group`."""
    points = np.concatenate(group.horizontal + group.vertical)
    margin = np.clip(0.25 * np.ptp(points, axis=0), 80, 200)
    size = np.array(gray_image.shape[::-1])
    bounds = (
        np.maximum(points.min(axis=0) - margin, -0.04 * size - 16),
        np.minimum(points.max(axis=0) + margin, 1.04 * size + 16),
    )
    mesh = fit_mesh(group.horizontal, group.vertical, bounds)
    horizontal, vertical = find_dewarped_lines(gray_image, mesh)
    for grid, rules in _assemble_grids(mesh, horizontal, vertical, group):
        levels = np.concatenate([r.darkness_profile[r.is_visible & r.is_drawn] for r in rules])
        faint, dark = np.percentile(levels, (35, 97))
        drawn_grids = []
        if faint <= RULES.max_pattern_ratio * dark:
            threshold = np.sqrt(faint * dark)
            lines = [
                [_remove_faint_parts(line, threshold) for line in each]
                for each in (horizontal, vertical)
            ]
            drawn_grids = [
                drawn
                for drawn, _ in _assemble_grids(mesh, lines[0], lines[1], group)
                if _is_drawn_on(drawn, grid)
            ]
        yield from drawn_grids or [grid]


def _assemble_grids(
    mesh: Mesh, horizontal: list[RuleLine], vertical: list[RuleLine], group: TraceGroup
) -> Iterator[tuple[Grid, list[RuleLine]]]:
    """Yield each Grid that the lines form, with its rules."""
    networks = list(islice(_group_crossing_runs(horizontal, vertical), RULES.max_candidate_count))
    for network in networks:
        rivals = [other for other in networks if other is not network and len(other[0]) > 3]
        own_horizontal = _remove_runs(horizontal, [rival[0] for rival in rivals])
        own_vertical = _remove_runs(vertical, [rival[1] for rival in rivals])
        rows = _select_rules(own_horizontal, network[0], network[1], vertical)
        columns = _select_rules(own_vertical, network[1], network[0], horizontal)
        if rows and columns and _is_traced(mesh, rows, group):
            row_borders = _build_borders(rows, columns)
            column_borders = _build_borders(columns, rows)
            if len(row_borders) > 1 and len(column_borders) > 1:
                grid = Grid(straighten_rules(mesh, rows, columns), row_borders, column_borders)
                yield grid, rows + columns


def _remove_faint_parts(line: RuleLine, threshold: float) -> RuleLine:
    is_dark = line.darkness_profile > threshold
    is_drawn = is_dark.copy()
    for start, end in find_runs(~is_dark)[1:-1]:
        is_drawn[start:end] = (end - start) * STRIP_WIDTH <= 3 * RULES.max_rule_gap
    level = float(np.median(line.darkness_profile[is_dark])) if is_dark.any() else 0.0
    return replace(line, is_drawn=is_drawn & line.is_drawn, darkness=level)


def _is_drawn_on(grid: Grid, pattern: Grid) -> bool:
    """Return True if `pattern`, as ruled or squared paper does, continues on three sides."""
    side_count = 0
    for inner, outer in ((grid.xs, pattern.xs), (grid.ys, pattern.ys)):
        margins = np.array([inner[0] - outer[0], outer[-1] - inner[-1]])
        side_count += int((margins > np.median(np.diff(outer)) / 2).sum())
    return min(grid.shape) >= 2 and side_count >= 3


def _remove_runs(lines: list[RuleLine], run_lists: list[Array]) -> list[RuleLine]:
    remaining = [replace(line, is_drawn=line.is_drawn.copy()) for line in lines]
    for runs in run_lists:
        for index, start, end in runs:
            remaining[index].is_drawn[start // STRIP_WIDTH : end // STRIP_WIDTH] = False
    return remaining


def _is_traced(mesh: Mesh, rows: list[RuleLine], group: TraceGroup) -> bool:
    """Return True if `rows` follow the traces of `group`, and not those of a nearby table."""
    points = []
    for rule in rows:
        drawn = np.flatnonzero(rule.is_drawn)
        points += [
            (strip * STRIP_WIDTH, rule.path[strip]) for strip in drawn[:: len(drawn) // 4 + 1]
        ]
    traced_points = np.concatenate(group.horizontal + group.vertical)
    distances = [
        np.abs(traced_points - point).max(axis=1).min()
        for point in mesh.map_points(np.array(points[:: len(points) // 40 + 1]))
    ]
    return bool(np.percentile(distances, 30) <= RULES.junction_tolerance)


def _list_runs(lines: list[RuleLine]) -> Array:
    """Return one row of line index, start and end (in pixels) for each unbroken run."""
    runs = [
        (index, start * STRIP_WIDTH, end * STRIP_WIDTH)
        for index, line in enumerate(lines)
        for start, end in find_runs(line.is_drawn)
        if (end - start) * STRIP_WIDTH >= RULES.min_trace_length * 0.6
    ]
    return np.array(runs, int).reshape(-1, 3)


def _locate_crossings(lines: list[RuleLine], crossing_lines: list[RuleLine]) -> Array:
    """Return [i, j]: the distance along `lines[i]` at which `crossing_lines[j]` meets it."""
    paths = np.array([line.path for line in crossing_lines])
    strips = np.array([line.position // STRIP_WIDTH for line in lines], int)
    crossings: Array = paths[:, strips.clip(0, paths.shape[1] - 1)].T
    return crossings


def _group_crossing_runs(
    horizontal: list[RuleLine], vertical: list[RuleLine]
) -> Iterator[tuple[Array, Array]]:
    """Yield the horizontal and vertical runs of each connected network, the largest first."""
    if not horizontal or not vertical:
        return

    def find_reached(runs: Array, crossings: Array, other_runs: Array) -> Array:
        positions = crossings[runs[:, 0]][:, other_runs[:, 0]]
        tolerance = RULES.junction_tolerance
        reached: Array = (positions >= runs[:, 1:2] - tolerance) & (
            positions <= runs[:, 2:3] + tolerance
        )
        return reached

    horizontal_runs, vertical_runs = _list_runs(horizontal), _list_runs(vertical)
    junctions = (
        find_reached(horizontal_runs, _locate_crossings(horizontal, vertical), vertical_runs)
        & find_reached(vertical_runs, _locate_crossings(vertical, horizontal), horizontal_runs).T
    )
    while junctions.any():
        in_rows = np.arange(len(junctions)) == junctions.sum(axis=1).argmax()
        while True:
            in_columns = junctions[in_rows].any(axis=0)
            connected = junctions[:, in_columns].any(axis=1)
            if (connected == in_rows).all():
                break
            in_rows = connected
        if junctions[in_rows].sum() < 2:
            return
        yield horizontal_runs[in_rows], vertical_runs[in_columns]
        junctions[in_rows] = False


def _measure_extent(runs: Array) -> tuple[float, float]:
    """Return the interval that a third of the long lines in `runs` reach."""
    lengths = np.bincount(runs[:, 0], runs[:, 2] - runs[:, 1])
    long_lines = [runs[runs[:, 0] == i] for i in np.flatnonzero(lengths >= 0.4 * lengths.max())]
    return (
        float(np.percentile([line[:, 1].min() for line in long_lines], 33)),
        float(np.percentile([line[:, 2].max() for line in long_lines], 67)),
    )


def _select_rules(
    lines: list[RuleLine], runs: Array, crossing_runs: Array, crossing_lines: list[RuleLine]
) -> list[RuleLine]:
    """Return the lines that are rules of the network, limited to its extent."""
    start, end = _measure_extent(runs)
    first, last = _measure_extent(crossing_runs)
    tolerance = RULES.junction_tolerance
    crossing_lengths = np.bincount(crossing_runs[:, 0], crossing_runs[:, 2] - crossing_runs[:, 1])
    anchor_indices = np.flatnonzero(crossing_lengths >= 0.5 * (last - first))
    anchors = _locate_crossings(lines, crossing_lines)[:, anchor_indices]
    rules = []
    for index, line in enumerate(lines):
        if index not in runs[:, 0] and not (line.is_drawn.any() and first < line.position < last):
            continue
        positions = np.arange(len(line.is_drawn)) * STRIP_WIDTH
        is_inside = (positions >= start - tolerance) & (positions <= end + tolerance)
        anchored_length = 0.0
        for run_start, run_end in runs[runs[:, 0] == index, 1:]:
            met = anchors[index]
            met = met[(met >= run_start - tolerance) & (met <= run_end + tolerance)]
            is_run = (positions >= run_start) & (positions < run_end)
            is_clear = (
                line.is_visible[is_run].mean() > 0.85
                and line.is_bare[is_run].mean() < 0.05
                and line.measure_clear_fraction(is_run) > 0.45
            )
            anchored_length += np.ptp(met) if len(met) and is_clear else 0
        is_partial = anchored_length >= RULES.min_partial_coverage * (end - start)
        if line.is_rule_along(is_inside) or (
            is_partial and (line.is_isolated & line.is_drawn & is_inside).any()
        ):
            rules.append(replace(line, is_drawn=line.is_drawn & is_inside))
    return _remove_crowded_rules(merge_double_rules(rules))


def _remove_crowded_rules(rules: list[RuleLine]) -> list[RuleLine]:
    """Remove each line that runs through writing and splits a row or column of the usual size.

    Such a line is the strokes of digits that fill their cells and stand exactly above each other.
    """
    if len(rules) < 4:
        return rules
    isolated = np.array([rule.is_isolated[rule.is_drawn].mean() for rule in rules])
    sizes = np.diff([rule.position for rule in rules])
    is_crowded = isolated[1:-1] < RULES.max_crowded_ratio * np.median(isolated)
    is_irregular = sizes[:-1] + sizes[1:] < 1.5 * np.percentile(sizes, 60)
    is_kept = [True, *~(is_crowded & is_irregular), True]
    return [rule for rule, keep in zip(rules, is_kept, strict=True) if keep]


def _build_borders(rules: list[RuleLine], crossing_rules: list[RuleLine]) -> tuple[Border, ...]:
    """Return a Border for each rule, and for each open side where `crossing_rules` continue."""
    borders = [rule.to_border() for rule in rules]
    ends = np.array([np.flatnonzero(rule.is_drawn)[[0, -1]] for rule in crossing_rules])
    start, end = np.percentile(ends[:, 0], 40), np.percentile(ends[:, 1] + 1, 60)
    sizes = np.diff([border.position for border in borders])
    min_size = max(
        RULES.min_open_border_fraction * np.percentile(sizes, 30) if len(sizes) else 0,
        2 * RULES.junction_tolerance,
    )
    if borders[0].position - start * STRIP_WIDTH >= min_size:
        borders.insert(0, Border(float(start * STRIP_WIDTH)))
    if end * STRIP_WIDTH - borders[-1].position >= min_size:
        borders.append(Border(float(end * STRIP_WIDTH)))
    return tuple(borders)
