"""One Grid -> the texts of its cells: rectify, segment, orient, correct the borders, read."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inkread.array_types import Array
from inkread.geometry import Box
from inkread.tables.cell_crop import crop_cell
from inkread.tables.cell_ink import assign_marks
from inkread.tables.cell_reading import CellReader, CellText, read_cell
from inkread.tables.column_context import apply_column_context
from inkread.tables.config import CELLS, WRITING
from inkread.tables.dewarping import Mesh, make_lattice
from inkread.tables.grid import CellSpan, Grid
from inkread.tables.results import Cell, Table
from inkread.tables.structure import refine_grid
from inkread.tables.working_image import WorkingImage
from inkread.tables.writing import Writing, segment_writing


class GridReading(NamedTuple):
    grid: Grid  # its mesh maps to the source image
    texts: dict[CellSpan, CellText]  # of the cells that are not blank

    def count_cells(self, kind: str) -> int:
        return sum(text.kind == kind for text in self.texts.values())

    def count_numbers(self) -> int:
        """Count the numbers that are unlikely to be misread clutter."""
        return sum(
            text.kind == "number" and text.confidence >= CELLS.min_evidence_confidence
            for text in self.texts.values()
        )

    def build_table(self, image_size: tuple[int, int]) -> Table:
        grid = self.grid
        nodes = np.rint(grid.mesh.map_points(make_lattice(grid.xs, grid.ys))).astype(int).tolist()

        def build_cell(span: CellSpan, text: CellText) -> Cell:
            top, left = span[:2]
            bottom, right = top + span.row_count, left + span.column_count
            corners = nodes[top][left], nodes[top][right], nodes[bottom][right], nodes[bottom][left]
            return Cell(
                text.text,
                text.kind,
                float(text.confidence),
                Box.compute_union(Box(x, y, 0, 0) for x, y in corners).clip_to_size(*image_size),
                tuple((x, y) for x, y in corners),
                span.row_count,
                span.column_count,
                bool(text.is_uncertain),
            )

        blank = CellText("", "blank", 1.0)
        rows = [
            [build_cell(CellSpan(row, column), blank) for column in range(grid.shape[1])]
            for row in range(grid.shape[0])
        ]
        for span, text in self.texts.items():
            for row, column, _, _ in span.list_positions()[1:]:
                rows[row][column] = replace(rows[row][column], kind="merged")
            rows[span.row][span.column] = build_cell(span, text)
        box = Box.compute_union(cell.box for row in rows for cell in row)
        return Table(box, tuple(map(tuple, rows)))


def read_grid(reader: CellReader, image: WorkingImage, grid: Grid) -> GridReading:
    """Read `grid`, whose mesh maps to `image`."""
    cell_size = min(np.median(np.diff(grid.xs)), np.median(np.diff(grid.ys)))
    margin = min(cell_size / 2, 30) + 8
    area = (np.ptp(grid.xs) + 2 * margin) * (np.ptp(grid.ys) + 2 * margin)
    scale = min(
        max(WRITING.cell_size / cell_size, 1), 2.5, math.sqrt(WRITING.max_pixel_count / area)
    )
    grid = grid.crop_and_resize(margin, scale)
    grid = replace(grid, mesh=Mesh(image.map_points(grid.mesh.nodes)))
    level, level_scale = image.source.get_level(image.scale * scale)
    rectified = Mesh((grid.mesh.nodes + 0.5) * level_scale - 0.5).rectify_image(level)
    writing = segment_writing(rectified, grid, scale)

    orientations: list[
        tuple[float, Grid, Writing, dict[CellSpan, Array], dict[CellSpan, CellText]]
    ] = []
    for quarter_turns in range(4):
        rotated = writing.rotate(quarter_turns)
        refined = refine_grid(grid.rotate(quarter_turns), rotated)
        cells = assign_marks(refined, rotated)
        sample = {
            span: read_cell(reader, crop_cell(rotated, cells[span]))
            for span in _sample_cells(cells)
        }
        score = _score_orientation(list(sample.values()))
        weighted = score if quarter_turns else score * CELLS.min_rotated_gain + 0.03
        orientations.append((weighted, refined, rotated, cells, sample))
        if score >= CELLS.min_upright_score or not len(writing.boxes):
            break
    _, grid, writing, cells, texts = max(orientations, key=lambda orientation: orientation[0])
    for span in cells.keys() - texts.keys():
        texts[span] = read_cell(reader, crop_cell(writing, cells[span]))

    def read_variants(span: CellSpan) -> list[CellText]:
        return [read_cell(reader, crop) for crop in crop_cell(writing, cells[span]).make_variants()]

    return GridReading(grid, apply_column_context(texts, read_variants))


def _sample_cells(cells: dict[CellSpan, Array]) -> list[CellSpan]:
    """Return cells that are evenly spread over the rows and columns."""
    spans = sorted(cells, key=lambda span: (span.column, span.row))
    count = min(len(spans), CELLS.orientation_sample_count)
    return [spans[(2 * index + 1) * len(spans) // (2 * count)] for index in range(count)]


def _score_orientation(texts: list[CellText]) -> float:
    total = 0.0
    for text in texts:
        if text.kind == "number":
            # 0, 1, 6, 8 and 9 are also digits when they are upside down.
            total += text.confidence**2 * (1 if set(text.text) & set("23457") else 0.5)
        else:
            total += {"text": 0.4 * text.confidence, "unreadable": -0.3}.get(text.kind, 0)
    return max(total, 0) / max(len(texts), 1)
