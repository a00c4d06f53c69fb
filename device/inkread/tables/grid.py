"""The geometry of one table: straight borders in rectified coordinates, and their Mesh."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from inkread.array_types import Array
from inkread.tables.dewarping import MESH_SPACING, Mesh, make_lattice


@dataclass(frozen=True)
class Border:
    """The line between two rows or two columns."""

    position: float
    darkness: float = 0.0  # of its rule; 0 if it is inferred from the alignment of the writing
    runs: Array = field(default_factory=lambda: np.zeros((0, 2)))  # where the rule is drawn

    def compute_coverage(self, start: float, end: float) -> float:
        """Return the fraction of the interval along which the rule is drawn."""
        return float(np.diff(self.runs.clip(start, end)).sum() / (end - start))


class CellSpan(NamedTuple):
    row: int
    column: int
    row_count: int = 1
    column_count: int = 1

    def list_positions(self) -> list["CellSpan"]:
        """Return the single cells that this span covers."""
        return [
            CellSpan(self.row + row, self.column + column)
            for row in range(self.row_count)
            for column in range(self.column_count)
        ]


@dataclass(frozen=True)
class Grid:
    mesh: Mesh
    row_borders: tuple[Border, ...]
    column_borders: tuple[Border, ...]

    @property
    def xs(self) -> Array:
        return np.array([border.position for border in self.column_borders])

    @property
    def ys(self) -> Array:
        return np.array([border.position for border in self.row_borders])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_borders) - 1, len(self.column_borders) - 1

    def compute_outline(self) -> Array:
        """Return the table's outline in image coordinates, as a polygon."""
        points = make_lattice(self.xs, self.ys)
        sides = points[0], points[:, -1], points[-1, ::-1], points[::-1, 0]
        return self.mesh.map_points(np.concatenate(sides))

    def compute_centers(self) -> Array:
        """Return the center of each cell in image coordinates."""
        xs, ys = ((edges[1:] + edges[:-1]) / 2 for edges in (self.xs, self.ys))
        return self.mesh.map_points(make_lattice(xs, ys))

    def transpose(self) -> "Grid":
        return Grid(Mesh(self.mesh.nodes.swapaxes(0, 1)), self.column_borders, self.row_borders)

    def rotate(self, quarter_turns: int) -> "Grid":
        """Rotate the rectified coordinates counterclockwise, as np.rot90 does."""
        grid = self
        for _ in range(quarter_turns):
            width = grid.mesh.size[0]
            rows = [replace(b, position=width - b.position) for b in grid.column_borders[::-1]]
            columns = [replace(b, runs=width - b.runs[::-1, ::-1]) for b in grid.row_borders]
            grid = Grid(Mesh(np.rot90(grid.mesh.nodes)), tuple(rows), tuple(columns))
        return grid

    def crop_and_resize(self, margin: float, scale: float) -> "Grid":
        """Reduce the mesh to the table and a `margin`, and multiply coordinates by `scale`."""
        left, top = self.xs[0] - margin, self.ys[0] - margin
        step = MESH_SPACING / scale
        lattice = make_lattice(
            np.arange(left, self.xs[-1] + margin + step, step),
            np.arange(top, self.ys[-1] + margin + step, step),
        )

        def move_borders(borders: tuple[Border, ...], origin: float, start: float) -> list[Border]:
            return [
                Border((b.position - origin) * scale, b.darkness, (b.runs - start) * scale)
                for b in borders
            ]

        return Grid(
            Mesh(self.mesh.map_points(lattice)),
            tuple(move_borders(self.row_borders, top, left)),
            tuple(move_borders(self.column_borders, left, top)),
        )
