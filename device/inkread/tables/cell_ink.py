"""Assign each mark to the cell that it was written in, and find merged cells."""

from collections import defaultdict
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from inkread.array_types import Array
from inkread.tables.config import STRUCTURE, WRITING
from inkread.tables.grid import Border, CellSpan, Grid
from inkread.tables.writing import Writing


class Piece(NamedTuple):
    """The part of a mark inside a box."""

    label: int
    left: int
    top: int
    right: int
    bottom: int


def assign_marks(grid: Grid, writing: Writing) -> dict[CellSpan, Array]:
    """Return for each written cell an array of its Pieces."""
    height = writing.text_height
    xs, ys = np.rint(grid.xs).astype(int), np.rint(grid.ys).astype(int)
    pieces = defaultdict(list)
    # The indices -1 and len(xs) - 1 are outside the table.
    first_columns, last_columns = (
        np.searchsorted(xs, writing.boxes[:, 0::2] - (0, 1), "right") - 1
    ).T
    first_rows, last_rows = (np.searchsorted(ys, writing.boxes[:, 1::2] - (0, 1), "right") - 1).T
    x_limits, y_limits = [*xs, writing.labels.shape[1], 0], [*ys, writing.labels.shape[0], 0]
    for index, box in enumerate(writing.boxes.tolist()):
        whole = Piece(index + 1, *box)
        rows = range(first_rows[index], last_rows[index] + 1)
        columns = range(first_columns[index], last_columns[index] + 1)
        if len(rows) == len(columns) == 1:
            pieces[rows[0], columns[0]].append(whole)
            continue
        parts = []
        for row, column in product(rows, columns):
            left, right = max(whole.left, x_limits[column]), min(whole.right, x_limits[column + 1])
            top, bottom = max(whole.top, y_limits[row]), min(whole.bottom, y_limits[row + 1])
            mask = (writing.labels[top:bottom, left:right] == whole.label).view(np.uint8)
            if mask.any():
                x, y, width, part_height = cv2.boundingRect(np.ascontiguousarray(mask))
                part = Piece(
                    whole.label, left + x, top + y, left + x + width, top + y + part_height
                )
                parts.append((int(mask.sum()), (row, column), part))
        for cell, part in _split_mark(whole, sorted(parts, reverse=True), height):
            pieces[cell].append(part)

    _return_descenders(pieces, ys)
    written = {}
    for (row, column), cell_pieces in pieces.items():
        array = np.array(cell_pieces).reshape(-1, 5)
        is_inside = 0 <= row < grid.shape[0] and 0 <= column < grid.shape[1]
        if (
            is_inside
            and (array[:, 3:] - array[:, 1:3]).max(initial=0) >= WRITING.min_mark_size * height
        ):
            written[CellSpan(row, column)] = array
    return _merge_cells(grid, written, height)


def _return_descenders(pieces: dict[tuple[int, int], list[Piece]], ys: Array) -> None:
    """Move commas, and the ends of digits that a rule cut off, to the cell above."""
    for row, column in sorted(pieces):
        above = pieces.get((row - 1, column))
        if not above or row < 1:
            continue
        height = max(piece.bottom - piece.top for piece in above)
        left, right = min(piece.left for piece in above), max(piece.right for piece in above)
        if ys[row] - max(piece.bottom for piece in above) > 0.3 * height:
            continue
        for piece in list(pieces[row, column]):
            if (
                piece.top < ys[row] + 0.25 * height
                and piece.bottom < ys[row] + min(0.6 * height, 0.45 * (ys[row] - ys[row - 1]))
                and left - height / 2 < (piece.left + piece.right) / 2 < right + height / 2
            ):
                pieces[row, column].remove(piece)
                above.append(piece)


def _split_mark(
    whole: Piece, parts: list[tuple[int, tuple[int, int], Piece]], text_height: float
) -> list[tuple[tuple[int, int], Piece]]:
    """Give a mark to the cell with most of its ink, unless it joins characters of several cells."""
    _, main_cell, _ = parts[0]
    owners = [(main_cell, parts[0][2])]
    remnants = []
    for _, cell, part in parts[1:]:
        if cell[0] != main_cell[0]:
            is_too_large = whole.bottom - whole.top > 1.6 * text_height
        else:
            is_too_large = whole.right - whole.left > 1.2 * text_height
            is_too_large &= part.right - part.left > 0.35 * text_height
        if is_too_large and part.bottom - part.top > 0.6 * text_height:
            owners.append((cell, part))
        else:
            remnants.append((main_cell, part))
    return owners + remnants if len(owners) > 1 else [(main_cell, whole)]


def _merge_cells(
    grid: Grid, written: dict[CellSpan, Array], text_height: float
) -> dict[CellSpan, Array]:
    """Merge the cells between which a rule is left out, if they hold one piece of writing."""

    def find_open_edges(borders: tuple[Border, ...], crossings: Array) -> Array:
        is_open = np.zeros((len(borders) - 2, len(crossings) - 1), bool)
        for index, border in enumerate(borders[1:-1]):
            if border.darkness >= STRUCTURE.min_merged_rule_darkness:
                drawn = np.diff(border.runs[..., None].clip(crossings[:-1], crossings[1:]), axis=1)
                is_open[index] = drawn.sum(axis=(0, 1)) < 0.4 * np.diff(crossings)
        return is_open

    xs, ys = grid.xs, grid.ys
    # Cells are at even indices, and the edges between them at odd ones.
    lattice = np.zeros((2 * grid.shape[0] - 1, 2 * grid.shape[1] - 1), np.uint8)
    lattice[::2, ::2] = 1
    lattice[1::2, ::2] = find_open_edges(grid.row_borders, xs)
    lattice[::2, 1::2] = find_open_edges(grid.column_borders, ys).T
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(lattice, connectivity=4)
    for label in np.flatnonzero(statistics[1:, cv2.CC_STAT_AREA] > 1) + 1:
        x, y, width, height = statistics[label, :4].tolist()
        span = CellSpan(y // 2, x // 2, height // 2 + 1, width // 2 + 1)
        cells = [cell for cell in span.list_positions() if cell in written]
        if not cells or (labels[y : y + height : 2, x : x + width : 2] != label).any():
            continue
        pieces = np.concatenate([written[cell] for cell in cells])
        gaps = np.sort(pieces[:, 1:3], axis=0)[1:] - np.sort(pieces[:, 3:], axis=0)[:-1]
        ink_center = (pieces[:, 1:3].min(axis=0) + pieces[:, 3:].max(axis=0)) / 2
        start = np.array([xs[span.column], ys[span.row]])
        end = np.array([xs[span.column + span.column_count], ys[span.row + span.row_count]])
        is_centered = (np.abs(ink_center - (start + end) / 2) < 0.2 * (end - start)).all()
        is_in_place = len(cells) == 1 and cells[0][:2] != span[:2] and not is_centered
        # Numbers on both sides of a faded rule stay apart.
        is_one_line = np.ptp(pieces[:, 2::2]) < 2 * text_height and gaps[:, 1].max(initial=0) <= 0
        is_one_text = len(cells) == 1 or (is_one_line and gaps[:, 0].max() < 0.7 * text_height)
        if is_one_text and not is_in_place:
            for cell in cells:
                del written[cell]
            written[span] = pieces
    return written
