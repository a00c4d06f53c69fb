"""Correct a grid's borders by where the writing stands.

A band is a row or a column. Each function works on rows; columns use transposed arguments.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from inkread.array_types import Array
from inkread.tables.config import STRUCTURE
from inkread.tables.grid import Border, Grid
from inkread.tables.rule_lines import find_runs
from inkread.tables.writing import Writing

TRANSPOSED = [1, 0, 3, 2]  # the columns of a box array, with x and y exchanged


def refine_grid(grid: Grid, writing: Writing) -> Grid:
    """Remove the borders that separate nothing, and add those that no rule marks."""
    height = writing.text_height
    sizes = writing.boxes[:, 2:] - writing.boxes[:, :2]
    boxes = writing.boxes[(sizes[:, 1] >= 0.4 * height) & (sizes[:, 1] <= 2.5 * height)]
    all_boxes = writing.boxes[sizes.min(axis=1) >= 0.15 * height]
    for is_transposed in (False, True):
        oriented = boxes[:, TRANSPOSED] if is_transposed else boxes
        borders = _remove_cutting_rules(list(grid.row_borders), oriented)
        borders = _remove_faint_rules(borders, oriented, height)
        oriented = all_boxes[:, TRANSPOSED] if is_transposed else all_boxes
        borders = _trim_desk(
            borders, writing.is_paper.T if is_transposed else writing.is_paper, grid.xs
        )
        borders = _trim_margins(borders, oriented, grid.column_borders, height)
        # Between two rows, small marks may be the commas of the upper one.
        is_outer = ~(
            (oriented[:, 3] > borders[1].position) & (oriented[:, 1] < borders[-2].position)
        )
        is_large = (oriented[:, 2:] - oriented[:, :2]).max(axis=1) >= 0.5 * height
        borders = _remove_spacers(borders, oriented[is_outer | is_large], height)
        grid = replace(grid, row_borders=tuple(borders)).transpose()
    grid = replace(grid, row_borders=_split_rows(grid, boxes, height))
    grid = replace(grid, column_borders=_join_columns(grid, boxes, height))
    return replace(
        grid,
        column_borders=_split_columns(
            grid, writing.boxes[sizes.max(axis=1) >= 0.25 * height], height
        ),
    )


def _get_positions(borders: list[Border]) -> Array:
    return np.array([border.position for border in borders])


def _count_marks(borders: list[Border], boxes: Array) -> Array:
    counts: Array = np.histogram(boxes[:, 1::2].mean(axis=1), _get_positions(borders))[0]
    return counts


def _remove_cutting_rules(borders: list[Border], boxes: Array) -> list[Border]:
    """Remove rules that pass through the middle of the writing, as on squared paper."""
    inner = borders[1:-1]
    centers, sizes = boxes[:, 1::2].mean(axis=1), boxes[:, 3] - boxes[:, 1]
    along = boxes[:, 0::2].mean(axis=1)
    is_cut = np.array(
        [
            (np.abs(centers - border.position) < sizes / 4)
            & (np.searchsorted(border.runs.ravel(), along) % 2 == 1)
            for border in inner
        ]
    ).reshape(len(inner), len(boxes))
    counts = _count_marks(borders, boxes)
    cut_counts = is_cut.sum(axis=1)
    is_kept = cut_counts < np.maximum(3, 0.4 * (counts[:-1] + counts[1:]))
    if is_cut.any(axis=0).sum() > max(3, STRUCTURE.max_cut_fraction * len(boxes)):
        darkness = np.array([border.darkness for border in inner])
        pattern_darkness = np.median(np.repeat(darkness, cut_counts))
        # A few false rules through the writing are no pattern.
        if (cut_counts > 0).sum() >= 0.25 * ((counts[:-1] + counts[1:]) > 0).sum():
            is_kept &= darkness * STRUCTURE.faint_rule_ratio > pattern_darkness
    return [borders[0], *(b for b, keep in zip(inner, is_kept, strict=True) if keep), borders[-1]]


def _remove_faint_rules(borders: list[Border], boxes: Array, text_height: float) -> list[Border]:
    """Remove the paper's own lines if darker rules, drawn over them, separate the writing."""
    darkness = np.array([border.darkness for border in borders[1:-1]])
    if len(darkness) < 4:
        return borders
    threshold = np.sqrt(np.percentile(darkness, 90) * np.percentile(darkness, 25))
    faint, dark = darkness[darkness < threshold], darkness[darkness >= threshold]
    if len(dark) < 2 or len(faint) < len(dark):
        return borders
    if np.median(faint) > STRUCTURE.faint_rule_ratio * np.median(dark):
        return borders
    kept = [borders[0], *(b for b in borders[1:-1] if b.darkness >= threshold), borders[-1]]
    cluster_counts = []
    for start, end in pairwise(_get_positions(kept)):
        inside = _select_band(boxes, start, end)
        if len(inside) and end - start > text_height:
            cluster_counts.append(len(_find_text_lines(inside, np.zeros(0), text_height)))
    return kept if len(cluster_counts) >= 2 and np.median(cluster_counts) <= 1 else borders


def _trim_desk(borders: list[Border], is_paper: Array, xs: Array) -> list[Border]:
    """Remove open outer bands that lie beyond the edge of the sheet."""
    borders = list(borders)
    for outer, inner in ((0, 1), (-1, -2)):
        start, end = sorted(int(borders[index].position) for index in (outer, inner))
        band = is_paper[start:end:4, int(xs[0]) : int(xs[-1]) : 4]
        if len(borders) > 2 and not borders[outer].darkness and band.mean() < 0.3:
            del borders[outer]
    return borders


def _trim_margins(
    borders: list[Border], boxes: Array, crossing_borders: tuple[Border, ...], text_height: float
) -> list[Border]:
    """Remove blank outer bands that are open, or that most of the crossing rules do not enter."""
    counts = _count_marks(borders, boxes).tolist()
    # An open band needs more than specks.
    is_large = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) >= 0.45 * text_height
    for outer in (0, -1):
        if not borders[outer].darkness:
            counts[outer] = _count_marks(borders, boxes[is_large])[outer]
    crossing_rules = [border for border in crossing_borders if border.darkness]
    borders = list(borders)
    # Blank lines before the writing are the paper's own, and so are those after it.
    is_paper = any(counts) and not any(counts[:2])
    for outer, inner in ((0, 1), (-1, -2)):
        while len(borders) > 2 and not counts[outer]:
            interval = sorted((borders[outer].position, borders[inner].position))
            coverages = [rule.compute_coverage(*interval) for rule in crossing_rules]
            is_enclosed = len(coverages) > 2 and np.mean(coverages) > 0.45
            if borders[outer].darkness and is_enclosed and not is_paper:
                break
            del borders[outer], counts[outer]
    return borders


def _remove_spacers(borders: list[Border], boxes: Array, text_height: float) -> list[Border]:
    """Join each blank band that is too narrow for writing, such as a double rule, to a neighbor."""
    borders = list(borders)
    while len(borders) > 2:
        sizes, counts = np.diff(_get_positions(borders)), _count_marks(borders, boxes)
        is_written = counts > 0.1 * np.median(counts[counts > 0]) if counts.any() else counts > 0
        small_size = np.percentile(sizes[is_written] if is_written.any() else sizes, 30)
        is_spacer = ~is_written & (
            sizes < min(STRUCTURE.max_spacer_size * small_size, 1.3 * text_height)
        )
        is_spacer |= ~is_written & (sizes < min(0.78 * small_size, text_height))
        is_spacer |= sizes < min(0.35 * np.median(sizes), 0.6 * text_height)
        if not is_spacer.any():
            break
        index = int(np.where(is_spacer, sizes, np.inf).argmin())
        if index in (0, len(sizes) - 1):
            del borders[-1 if index else 0]
        else:  # the smaller neighbor grows
            del borders[index if sizes[index - 1] <= sizes[index + 1] else index + 1]
    return borders


def _select_band(boxes: Array, start: float, end: float) -> Array:
    centers = (boxes[:, 1] + boxes[:, 3]) / 2
    selected: Array = boxes[(centers >= start) & (centers < end)]
    return selected


def _find_clusters(intervals: Array, min_gap: float = 0.0) -> Array:
    """Return the (start, end) of each peak in the number of `intervals` that cover a position."""
    origin = int(intervals.min()) - 1
    steps = np.rint(intervals - origin).astype(int)
    steps[:, 1] += round(min_gap) + 1
    length = steps.max() + 1
    profile = np.cumsum(
        np.bincount(steps[:, 0], None, length) - np.bincount(steps[:, 1], None, length)
    )
    clusters, pending = [], find_runs(profile > 0).tolist()
    while pending:
        start, end = pending.pop()
        part = profile[start:end]
        lower_peak = np.minimum(
            np.maximum.accumulate(part), np.maximum.accumulate(part[::-1])[::-1]
        )
        depths = part / lower_peak
        if depths.min() > STRUCTURE.max_valley_depth:
            # The cluster excludes the tails that only a few long intervals cover.
            core = np.flatnonzero(part > 0.2 * part.max())
            clusters.append((start + core[0], start + core[-1] - min_gap))
        else:
            valley = start + int(depths.argmin())
            pending += [[start, valley], [valley, end]]
    return np.array(sorted((start + origin, end + origin) for start, end in clusters))


def _split_rows(grid: Grid, boxes: Array, text_height: float) -> tuple[Border, ...]:
    """Add a border between lines of writing that share a band."""
    borders, sizes = list(grid.row_borders), np.diff(grid.ys)
    bands = [_select_band(boxes, start, end) for start, end in pairwise(grid.ys)]
    band_lines = [_find_text_lines(band, grid.xs, text_height) for band in bands]
    # A rule after every few rows makes several lines in a band the norm.
    is_norm = np.median([len(lines) for lines in band_lines if lines] or 0) >= 3
    single_sizes = [size for lines, size in zip(band_lines, sizes, strict=True) if len(lines) == 1]
    usual_size = min(np.median(sizes), np.percentile(single_sizes or sizes, 30))
    for lines, size in zip(band_lines, sizes, strict=True):
        is_oversized = len(sizes) <= 2 or size > STRUCTURE.min_oversize_ratio * usual_size
        if len(lines) < 2 or not (is_oversized or is_norm):
            continue
        pitch = np.median(np.diff(lines))
        for upper, lower in pairwise(lines):
            step_count = int((lower - upper) / pitch + 2 - STRUCTURE.min_skipped_row_pitch) or 1
            steps = (np.arange(step_count) + 0.5) / step_count
            borders += [Border(float(upper + (lower - upper) * step)) for step in steps]
    return tuple(sorted(borders, key=lambda border: border.position))


def _find_text_lines(boxes: Array, xs: Array, text_height: float) -> list[float]:
    """Return the y of each line of `boxes`; one, unless half of the columns have several."""
    if not len(boxes):
        return []
    centers = boxes[:, 1::2].mean(axis=1)
    peaks = _find_clusters(centers[:, None] + np.array([-0.3, 0.3]) * text_height).mean(axis=1)
    line_of_peak = np.cumsum(np.diff(peaks, prepend=peaks[0]) > 0.9 * text_height)
    nearest = line_of_peak[np.abs(centers[:, None] - peaks).argmin(axis=1)]
    counts = np.bincount(nearest)
    is_line = counts > 0.1 * counts.max()
    columns = np.searchsorted(xs, boxes[:, 0::2].mean(axis=1))
    is_split = [len(set(nearest[(columns == c) & is_line[nearest]])) > 1 for c in set(columns)]
    if np.mean(is_split) < 0.5:
        return [float(np.median(centers))]
    return [float(np.median(centers[nearest == index])) for index in np.flatnonzero(is_line)]


def _join_columns(grid: Grid, boxes: Array, text_height: float) -> tuple[Border, ...]:
    """Remove each weak line that parts the digits of numbers, such as a crease in the paper."""
    borders, sizes = grid.column_borders, np.diff(grid.xs)
    typical_darkness = np.median([border.darkness for border in borders])
    rows = [_select_band(boxes, top, bottom) for top, bottom in pairwise(grid.ys)]
    kept = [borders[0]]
    for border, left_size, right_size in zip(borders[1:-1], sizes, sizes[1:], strict=False):
        if border.darkness < 0.7 * typical_darkness and min(
            left_size, right_size
        ) < 0.75 * np.median(sizes):
            words = [_join_intervals(row[:, 0::2], 0.5 * text_height) for row in rows if len(row)]
            is_crossed = [
                ((w[:, 0] < border.position) & (w[:, 1] > border.position)).any() for w in words
            ]
            if sum(is_crossed) >= max(3, 0.5 * len(words)):
                continue
        kept.append(border)
    return (*kept, borders[-1])


def _split_columns(grid: Grid, boxes: Array, text_height: float) -> tuple[Border, ...]:
    """Add a border at each gap in the writing that is aligned over the rows of a band."""
    borders, sizes = list(grid.column_borders), np.diff(grid.xs)
    for (start, end), size in zip(pairwise(grid.xs), sizes, strict=True):
        inside = _select_band(boxes[:, TRANSPOSED], start, end)[:, TRANSPOSED]
        if size < 2 * text_height or not len(inside):
            continue
        if len(sizes) > 2 and np.ptp(inside[:, 0::2]) < 2 * text_height:
            continue
        rows = [
            _join_intervals(row[:, 0::2], 0.2 * text_height)
            for top, bottom in pairwise(grid.ys)
            if len(row := _select_band(inside, top, bottom))
        ]
        if len(rows) < 2:
            continue
        words = np.concatenate(rows)
        is_ruled = len(sizes) > 2
        is_oversized = not is_ruled or size > STRUCTURE.min_oversize_ratio * np.median(sizes)
        min_gap = STRUCTURE.min_column_gap if is_oversized else STRUCTURE.min_wide_column_gap
        min_row_count = max(3, 0.6 * len(rows)) if is_ruled else 2
        clusters = _find_clusters(words, 0.15 * text_height)
        for (_, gap_start), (gap_end, _) in pairwise(clusters):
            position = (gap_start + gap_end) / 2
            gaps = []
            for row in rows:
                index = np.searchsorted(row.mean(axis=1), position)
                if 0 < index < len(row):
                    gaps.append(row[index, 0] - row[index - 1, 1])
            if len(gaps) < (
                1 if gap_end - gap_start > text_height and not is_ruled else min_row_count
            ):
                continue
            is_regular = min(position - start, end - position) > 0.55 * np.median(sizes)
            threshold = min_gap if is_regular and is_ruled else max(min_gap, 0.8 + 0.5 * is_ruled)
            if np.median(gaps) >= threshold * text_height:
                borders.append(Border(float(position)))
    return tuple(sorted(borders, key=lambda border: border.position))


def _join_intervals(intervals: Array, max_gap: float) -> Array:
    """Return the union of `intervals`, with gaps up to `max_gap` closed."""
    starts, ends = np.sort(intervals[:, 0]), np.sort(intervals[:, 1])
    is_gap = starts[1:] - ends[:-1] > max_gap
    return np.column_stack([starts[np.append(True, is_gap)], ends[np.append(is_gap, True)]])
