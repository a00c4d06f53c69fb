"""Generated photos of tables."""

from itertools import pairwise

import cv2
import numpy as np

from helpers.images import render_text_mask

RULE_DARKNESS = {"printed": 0.8, "faint": 0.1, "dotted": 0.6, "drawn": 0.6, "none": 0}
FONT = cv2.FONT_HERSHEY_SIMPLEX


def make_number_rows(row_count, column_count, seed=0, blank_fraction=0.15):
    """Return random two-digit numbers, with blank cells anywhere but on the outer rows."""
    rng = np.random.default_rng(seed)
    is_blank = rng.random((row_count, column_count)) < blank_fraction
    is_blank[[0, -1]] = False
    return np.where(is_blank, "", rng.integers(20, 100, is_blank.shape).astype(str)).tolist()


def render_table_ink(
    rows,
    cell_size=(130, 60),
    row_rules="printed",
    column_rules="printed",
    has_frame=True,
    merged=(),
    text_fraction=0.52,
    text_drop=0.0,
    seed=0,
):
    """Return the darkness of a table, from 0 to 1, with a margin of one row height.

    A text with a lowercase letter is printed; any other is handwritten. `merged` lists the
    (row, column) of each cell that is joined to the next one on its right. `text_drop` moves the
    handwriting down, in row heights.
    """
    rng = np.random.default_rng(seed)
    width, height = cell_size
    xs, ys = height + width * np.arange(len(rows[0]) + 1), height * np.arange(1, len(rows) + 2)
    ink = np.zeros((ys[-1] + height, xs[-1] + height), np.float32)
    for style, positions, crossings, canvas in (
        (row_rules, ys, xs, ink),
        (column_rules, xs, ys, ink.T),
    ):
        for index in range(len(positions)) if has_frame else range(1, len(positions) - 1):
            along = np.arange(crossings[0], crossings[-1])
            center = np.full(len(along), float(positions[index]))
            if style == "drawn":
                knots = np.linspace(along[0], along[-1], len(along) // (4 * height) + 2)
                center += np.interp(along, knots, rng.normal(0, height / 25, len(knots)))
            across = np.arange(positions[index] - height // 3, positions[index] + height // 3)
            profile = (0.5 + max(height / 50, 0.6) - np.abs(across[:, None] - center)).clip(0, 1)
            if style == "dotted":
                profile *= along % (height // 6) < height / 15
            for row, (top, bottom) in enumerate(pairwise(ys)):
                if canvas is not ink and (row, index - 1) in merged:
                    profile[:, (along >= top) & (along < bottom)] = 0
            area = np.ix_(across, along)
            canvas[area] = np.maximum(canvas[area], RULE_DARKNESS[style] * profile)
    for row, texts in enumerate(rows):
        for column, text in enumerate(texts):
            size = (width * (2 if (row, column) in merged else 1), height)
            mask = _render_cell(text, size, text_fraction * height, rng)
            x_jitter, y_jitter = rng.uniform(-0.06, 0.06, 2) * height
            left = round(xs[column] + x_jitter)
            top = round(ys[row] + y_jitter + (0 if _is_printed(text) else text_drop * height))
            area = ink[top : top + size[1], left : left + size[0]]
            area[:] = np.maximum(area, mask * np.float32(0.7 / 255))
    return ink


def _is_printed(text):
    return text != text.upper()


def _render_cell(text, size, text_height, rng):
    if not _is_printed(text):
        return render_text_mask(text, text_height, size, seed=rng.integers(2**31))
    mask, scale = np.zeros(size[::-1], np.uint8), text_height / 45
    (width, height), _ = cv2.getTextSize(text, FONT, scale, 1)
    origin = ((size[0] - width) // 2, (size[1] + height) // 2)
    return cv2.putText(mask, text, origin, FONT, scale, 255, max(1, round(scale * 2)), cv2.LINE_AA)


def add_paper_lines(ink, pitch, is_squared=False):
    """Return `ink` on ruled or squared paper."""
    lines = np.zeros_like(ink)
    lines[::pitch] = lines[1::pitch] = 0.15
    if is_squared:
        lines[:, ::pitch] = lines[:, 1::pitch] = 0.15
    return np.maximum(ink, lines)


def photograph_sheet(ink, tilt=0, perspective=0, curl=0, has_desk=True, size=None, seed=0):
    """Return a gray photo of a sheet with `ink` on it, unevenly lit.

    `tilt` is in degrees. `perspective` is the fraction by which the top edge is shorter than the
    bottom edge, and `curl` the bow of the sheet as a fraction of its width.
    """
    rng = np.random.default_rng(seed)
    height, width = ink.shape
    sheet = (225 * (1 - np.pad(ink, 20))).astype(np.uint8)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * sheet.shape[::-1]
    moved = corners + np.array([[1, 0], [-1, 0], [0, 0], [0, 0]]) * perspective * width / 2
    moved = moved @ cv2.getRotationMatrix2D((0, 0), tilt, 1)[:, :2].T
    extent = np.ptp(moved, axis=0) + 0.1 * max(width, height) + 2 * abs(curl) * width
    size = np.array(size or extent, int)
    moved = (moved - (moved.min(axis=0) + moved.max(axis=0)) / 2) * min(size / extent) + size / 2
    transform = cv2.getPerspectiveTransform(moved.astype(np.float32), corners.astype(np.float32))
    points = np.stack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)), axis=-1)
    points = cv2.perspectiveTransform(points, transform)
    points[..., 1] += curl * width * (np.sin(points[..., 0] / width * 4) - 0.4)
    photo = np.full(size[::-1], 225, np.uint8)
    if has_desk:
        grain = rng.normal(90, 14, size[::-1] // (40, 3) + 2).clip(0, 255).astype(np.uint8)
        photo = cv2.resize(grain, size.tolist())
    cv2.remap(sheet, points, None, cv2.INTER_LINEAR, photo, cv2.BORDER_TRANSPARENT)
    lighting = cv2.resize(rng.uniform(0.7, 1, (3, 3)).astype(np.float32), size.tolist())
    noise = 2 * rng.standard_normal(photo.shape, np.float32)
    return (cv2.GaussianBlur(photo, (3, 3), 0.6) * lighting + noise).clip(0, 255).astype(np.uint8)


def render_table_photo(rows, **options):
    """Return a photo of `rows`. `options` are those of render_table_ink."""
    return photograph_sheet(render_table_ink(rows, **options), tilt=3, perspective=0.08, curl=0.008)
