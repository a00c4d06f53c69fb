"""Dewarped image -> candidate horizontal rules, each with its exact path and its gaps."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from inkread.array_types import Array, ImageArray, to_float32
from inkread.tables.config import RULES
from inkread.tables.dewarping import MESH_SPACING, Mesh, make_lattice
from inkread.tables.grid import Border
from inkread.tables.ridges import STRIP_WIDTH, RidgeMap, make_kernel

STEP_STRIP_COUNT = 3  # strips between two points of a path
MAX_LINE_COUNT = 600
MEDIAN_NODE_COUNT = 35  # mesh nodes


@dataclass
class RuleLine:
    path: Array  # y at each strip
    # Masks with one value for each strip.
    is_drawn: Array  # visible, or hidden by writing
    is_visible: Array
    is_isolated: Array  # visible, with no writing next to it
    is_solid: Array  # part of an unbroken stroke
    is_bare: Array  # the paper shows
    darkness_profile: Array
    darkness: float
    position: float  # the median of `path`

    def is_rule_along(self, is_inside: Array) -> bool:
        """Return True if the line is a rule over the strips `is_inside`, not aligned strokes."""
        is_drawn = self.is_drawn & is_inside
        coverage = is_drawn.sum() / max(is_inside.sum(), 1)
        if coverage < RULES.min_rule_coverage:
            return False
        masks = self.is_visible, self.is_isolated, self.is_solid, self.is_bare
        visible, isolated, solid, bare = (mask[is_drawn].mean() for mask in masks)
        # A column of tall digits has bare paper between solid strokes; dots are not solid.
        if bare >= 0.1 and solid >= 0.3 and not (isolated >= 0.85 and visible >= 0.9):
            return False
        if isolated >= 0.6 or (visible >= 0.8 and bare < 0.05 and isolated >= 0.1):
            return True
        # A dotted or faint rule with writing on it also runs on between the writing.
        return bool(
            coverage >= RULES.min_broken_coverage
            and self.measure_clear_fraction(is_drawn) >= RULES.min_clear_fraction
            and (bare < 0.15 or isolated > 0.45)
        )

    def measure_clear_fraction(self, is_selected: Array) -> float:
        """Return the fraction of the selected strips that are in long isolated runs."""
        lengths = np.diff(find_runs(self.is_isolated & is_selected))
        return float(lengths[lengths >= 5].sum() / is_selected.sum())

    def to_border(self) -> Border:
        return Border(self.position, self.darkness, find_runs(self.is_drawn) * float(STRIP_WIDTH))


def find_runs(mask: Array) -> Array:
    """Return the (start, end) indices of each run of True in a 1-D `mask`."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def _follow_ridges(scores: Array, start_ys: Array) -> Array:
    """Return for each of `start_ys` the nearby path with the highest score (Viterbi algorithm)."""
    offsets = np.arange(-RULES.max_wobble, RULES.max_wobble + 1)
    rows = np.clip(start_ys[:, None] + offsets, 0, len(scores) - 1)
    gains = scores.T[:, rows] - 0.012 * np.abs(offsets)
    transitions = -0.25 * (offsets[:, None] - offsets).astype(np.float32) ** 2
    totals, predecessors = gains[0], []
    for gain in gains[1:]:
        options = totals[:, None, :] + transitions
        predecessors.append(options.argmax(axis=2))
        totals = options.max(axis=2) + gain
    lines, states = np.arange(len(start_ys)), [totals.argmax(axis=1)]
    for predecessor in reversed(predecessors):
        states.append(predecessor[lines, states[-1]])
    return np.take_along_axis(rows, np.array(states[::-1]).T, axis=1)


def find_rule_lines(gray_image: ImageArray, valid_mask: ImageArray) -> list[RuleLine]:
    """Return the horizontal lines from top to bottom. `valid_mask` is 0 outside the photo."""
    ridges = RidgeMap(gray_image)
    darkness, _ = ridges.match_lines((0, -0.08, 0.08), 7, cv2.MORPH_OPEN)
    darkness = cv2.min(darkness, valid_mask[:, STRIP_WIDTH // 2 :: STRIP_WIDTH])
    # The logarithm makes length count for more than darkness.
    scores = np.log1p(darkness.astype(np.float32) / RULES.min_rule_darkness)
    scores = cv2.GaussianBlur(scores, (STEP_STRIP_COUNT, 5), 1, sigmaY=1)
    profile = cv2.GaussianBlur(scores.sum(axis=1, keepdims=True), (1, 7), 1.5)
    is_peak = (profile == cv2.dilate(profile, make_kernel(1, 9))).ravel()
    peaks = np.flatnonzero(is_peak & (profile.ravel() * STRIP_WIDTH > RULES.min_trace_length / 2))
    peaks = peaks[np.argsort(-profile[peaks, 0])[:MAX_LINE_COUNT]]
    if not len(peaks):
        return []
    strips = np.arange(darkness.shape[1])
    steps = strips[::STEP_STRIP_COUNT]
    tolerant_darkness = cv2.dilate(darkness, make_kernel(1, 5))
    ink = cv2.dilate(ridges.mean_darkness, make_kernel(3, 3))
    core = cv2.dilate(ridges.mean_darkness, make_kernel(1, 3))
    solid = cv2.dilate(ridges.min_darkness, make_kernel(1, 3))
    solid = cv2.morphologyEx(solid, cv2.MORPH_OPEN, make_kernel(5, 1))
    clutter = ridges.measure_clutter()
    lines: list[RuleLine] = []
    is_claimed = np.zeros(darkness.shape, bool)
    claimed_offsets = np.arange(-RULES.min_rule_spacing // 2, RULES.min_rule_spacing // 2 + 1)
    for coarse_path in _follow_ridges(scores[:, steps], peaks):
        path = np.interp(strips, steps, coarse_path)
        rows = np.rint(path).astype(int)
        values = np.where(is_claimed[rows, strips], 0, tolerant_darkness[rows, strips])
        visible = values[values >= RULES.min_rule_darkness]
        if len(visible) * STRIP_WIDTH < RULES.min_trace_length:
            continue
        level = float(np.median(visible))
        is_visible = values >= max(0.2 * level, RULES.min_rule_darkness - 1)
        claimed_rows = np.clip(rows[is_visible] + claimed_offsets[:, None], 0, len(darkness) - 1)
        is_claimed[claimed_rows, strips[is_visible]] = True
        is_bare = ink[rows, strips] < max(0.5 * level, RULES.min_ink_darkness)
        is_surrounded = ridges.side_darkness[rows, strips] > max(
            0.3 * level, RULES.min_ink_darkness
        )
        is_drawn = is_visible.copy()
        for start, end in find_runs(~is_visible):
            if start > 0 and end < len(strips):
                is_drawn[start:end] = (end - start) * STRIP_WIDTH <= RULES.max_rule_gap or (
                    (end - start) * STRIP_WIDTH <= RULES.max_occluded_length
                    and is_bare[start:end].mean() < 0.2
                    and (end - start < 8 or is_surrounded[start:end].mean() < 0.5)
                )
        is_isolated = is_visible & (
            clutter[rows, strips] < max(0.4 * level, RULES.min_ink_darkness)
        )
        is_solid = solid[rows, strips] >= 0.5 * level
        masks = is_drawn, is_visible, is_isolated, is_solid, core[rows, strips] < 0.3 * level
        lines.append(RuleLine(path, *masks, values, level, float(np.median(path[is_visible]))))
    return sorted(lines, key=lambda line: line.position)


def find_dewarped_lines(
    gray_image: ImageArray, mesh: Mesh
) -> tuple[list[RuleLine], list[RuleLine]]:
    """Return the horizontal and the vertical lines, in the rectified coordinates of `mesh`."""
    rectified = mesh.rectify_image(gray_image)
    size = np.array(gray_image.shape[::-1])
    is_inside = ((mesh.nodes > -4) & (mesh.nodes < size + 4)).all(axis=2)[:-1, :-1]
    valid_mask = cv2.resize(is_inside * np.uint8(255), mesh.size, interpolation=cv2.INTER_NEAREST)
    return (
        find_rule_lines(rectified, valid_mask),
        find_rule_lines(cv2.transpose(rectified), cv2.transpose(valid_mask)),
    )


def merge_double_rules(rules: list[RuleLine]) -> list[RuleLine]:
    merged: list[RuleLine] = []
    for rule in sorted(rules, key=lambda rule: rule.position):
        if merged and rule.position - merged[-1].position < RULES.min_rule_spacing:
            longer = max(merged[-1], rule, key=lambda line: line.is_drawn.sum())
            merged[-1] = replace(longer, is_drawn=merged[-1].is_drawn | rule.is_drawn)
        else:
            merged.append(rule)
    return merged


def straighten_rules(mesh: Mesh, rows: list[RuleLine], columns: list[RuleLine]) -> Mesh:
    """Return `mesh` with the wobble of each rule removed as well."""

    def interpolate_offsets(rules: list[RuleLine], along: Array, across: Array) -> Array:
        if not rules:
            return np.zeros((len(along), len(across)))
        offsets = []
        for rule in rules:
            # Next to writing, the path may follow a stroke or an underline instead of the rule.
            strips = np.flatnonzero(rule.is_isolated & rule.is_drawn)
            deviations = rule.path[strips] - rule.position
            offsets.append(np.interp(along, strips * STRIP_WIDTH, deviations))
        # The median removes the detours along underlines, and keeps the slow wobble of a hand.
        padded = np.pad(offsets, ((0, 0), (MEDIAN_NODE_COUNT // 2,) * 2), "reflect")
        medians = np.median(sliding_window_view(padded, MEDIAN_NODE_COUNT, axis=1), axis=2)
        smoothed = cv2.GaussianBlur(to_float32(medians), (7, 1), 1.5)
        positions = [rule.position for rule in rules]
        return np.array([np.interp(across, positions, column) for column in smoothed.T])

    ys, xs = (np.arange(count) * float(MESH_SPACING) for count in mesh.nodes.shape[:2])
    offsets = interpolate_offsets(columns, ys, xs), interpolate_offsets(rows, xs, ys).T
    return Mesh(mesh.map_points(make_lattice(xs, ys) + np.stack(offsets, axis=-1)))
