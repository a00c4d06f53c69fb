"""Image -> tables: propose grids, read them, and keep the best of those that overlap."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray, to_float32
from inkread.geometry import Box
from inkread.tables.aligned_grids import estimate_lattice_rotation, find_aligned_grids
from inkread.tables.cell_reading import CellReader
from inkread.tables.config import RULES, STRUCTURE
from inkread.tables.grid import Grid
from inkread.tables.grid_reading import GridReading, read_grid
from inkread.tables.results import Table
from inkread.tables.ruled_grids import find_ruled_grids
from inkread.tables.tracing import estimate_rotation, group_traces
from inkread.tables.working_image import WorkingImage, make_working_image

OVERLAP_SAMPLE_COUNT = 50  # points


def extract_tables(reader: CellReader, gray_image: ImageArray) -> list[Table]:
    """Return the tables of `gray_image` in reading order."""
    if (upright := make_working_image(gray_image)) is None:
        return []
    rotation = estimate_rotation(upright.pixels)
    images = [upright.rotate(rotation) if abs(rotation) >= RULES.min_rotation else upright]
    if abs(rotation) >= 2 * RULES.min_rotation:  # the rotation may be that of the desk's grain
        images.append(upright)

    # A fully ruled table is accepted at once. Other candidates compete with each other.
    accepted: list[GridReading] = []
    candidates: list[GridReading] = []
    for image in images:
        if not accepted:
            for reading in _read_ruled_grids(reader, image, accepted):
                (accepted if _is_fully_ruled(reading) else candidates).append(reading)
    if not any(reading.count_numbers() for reading in accepted):
        candidates += _read_aligned_grids(reader, upright)
    for reading in sorted(candidates, key=_score_reading, reverse=True):
        if not _overlaps_any(
            reading.grid.compute_outline(), reading.grid.compute_centers(), accepted
        ):
            accepted.append(reading)
    size = (upright.source.width, upright.source.height)
    return _sort_tables([reading.build_table(size) for reading in accepted])


def _compute_overlap(points: Array, outline: Array) -> float:
    """Return the fraction of `points` that lie inside the polygon `outline`."""
    sample = points.reshape(-1, 2)
    sample, polygon = sample[:: len(sample) // OVERLAP_SAMPLE_COUNT + 1], to_float32(outline)
    return float(np.mean([cv2.pointPolygonTest(polygon, p, False) >= 0 for p in sample.tolist()]))


def _overlaps_any(outline: Array, inner_points: Array, readings: list[GridReading]) -> bool:
    return any(
        _compute_overlap(inner_points, reading.grid.compute_outline()) > 0.25
        or _compute_overlap(reading.grid.compute_centers(), outline) > 0.25
        for reading in readings
    )


def _read_ruled_grids(
    reader: CellReader, image: WorkingImage, accepted: list[GridReading]
) -> Iterator[GridReading]:
    """Yield the tables with crossing rules, except where `accepted` has one by then."""
    for group in group_traces(image.traces, image.pixels.shape):
        points = image.map_points(np.concatenate(group.horizontal + group.vertical))
        # Such a group is writing inside a table, or the frame or the desk around one.
        if _overlaps_any(cv2.convexHull(to_float32(points)), points, accepted):
            continue
        for grid in find_ruled_grids(image.pixels, group):
            outline, centers = map(
                image.map_points, (grid.compute_outline(), grid.compute_centers())
            )
            if _has_regular_rules(grid) and not _overlaps_any(outline, centers, accepted):
                reading = read_grid(reader, image, grid)
                if _is_ruled_table(reading):
                    yield reading


def _has_regular_rules(grid: Grid) -> bool:
    """Return False for the broken lines of a texture, and for a box with no inner rule."""
    coverages = [
        border.compute_coverage(*extent[[0, -1]])
        for borders, extent in ((grid.row_borders, grid.xs), (grid.column_borders, grid.ys))
        for border in borders[1:-1]
    ]
    return bool(coverages) and float(np.mean(coverages)) >= STRUCTURE.min_edge_coverage


def _is_ruled_table(reading: GridReading) -> bool:
    row_count, column_count = reading.grid.shape
    cell_count, number_count = row_count * column_count, reading.count_numbers()
    if min(row_count, column_count) == 1:
        borders = reading.grid.row_borders + reading.grid.column_borders
        return all(border.darkness for border in borders) and number_count >= max(3, cell_count / 2)
    if _is_fully_ruled(reading):  # perhaps a blank form, or one of ticks
        return number_count >= 2 or (
            cell_count >= 6 and number_count + reading.count_cells("text") >= 2
        )
    return number_count >= max(3, STRUCTURE.min_number_fraction * len(reading.texts))


def _is_fully_ruled(reading: GridReading) -> bool:
    return min(reading.grid.shape) >= 2 and all(
        np.mean([border.darkness > 0 for border in borders[1:-1]]) >= 0.7
        for borders in (reading.grid.row_borders, reading.grid.column_borders)
    )


def _read_aligned_grids(reader: CellReader, upright: WorkingImage) -> Iterator[GridReading]:
    # A column of sideways numbers looks like a line of text, so both directions are read.
    result, quarter_turns = max(
        ((reader.run_pipeline(np.rot90(upright.pixels, turns).copy()), turns) for turns in (0, 1)),
        key=lambda pair: sum(n.confidence**2 * len(n.digits) for n in pair[0].reading.numbers),
    )
    if len(result.reading.numbers) < 3:
        return
    image, number_boxes = upright, _get_edges(number.box for number in result.reading.numbers)
    rotation = estimate_lattice_rotation(number_boxes) + 90 * (quarter_turns + result.quarter_turns)
    if abs(rotation) >= RULES.min_rotation:
        image = upright.rotate(rotation)
        result = reader.run_pipeline(image.pixels, detect_orientation=False)
        if len(result.reading.numbers) < 3:
            return
        number_boxes = _get_edges(number.box for number in result.reading.numbers)
    text_boxes = _get_edges(region.compute_bounding_box() for region in result.regions)
    for grid in find_aligned_grids(image.pixels, image.traces, number_boxes, text_boxes):
        reading = read_grid(reader, image, grid)
        if _is_aligned_table(reading):
            yield reading


def _get_edges(boxes: Iterable[Box]) -> Array:
    return np.array([(x, y, x + width, y + height) for x, y, width, height in boxes], float)


def _is_aligned_table(reading: GridReading) -> bool:
    """Require columns of numbers, which a few lines of running text do not have."""
    is_number = np.zeros(reading.grid.shape, bool)
    for span, text in reading.texts.items():
        is_number[span[:2]] = bool(text.text)
    counts = is_number.sum(axis=0)
    has_columns = (counts >= 2).sum() >= 3 or (counts.max() >= 3 and len(counts) >= 2)
    return (
        bool(has_columns)
        and len(reading.texts) >= max(6, 0.3 * is_number.size)
        and reading.count_numbers() >= max(3, STRUCTURE.min_number_fraction * len(reading.texts))
    )


def _score_reading(reading: GridReading) -> float:
    """Count confident digits: a wrong grid cuts or misses some, and has more empty cells."""
    digit_count = sum(
        text.confidence * sum(map(str.isdigit, text.text)) for text in reading.texts.values()
    )
    return float(digit_count - 0.1 * np.prod(reading.grid.shape))


def _sort_tables(tables: list[Table]) -> list[Table]:
    """Sort from the top, and tables that stand side by side from the left."""
    bands: list[list[Table]] = []
    for table in sorted(tables, key=lambda table: table.box.y):
        if not bands or table.box.y > bands[-1][0].box.y + bands[-1][0].box.height / 2:
            bands.append([])
        bands[-1].append(table)
    return [table for band in bands for table in sorted(band, key=lambda table: table.box.x)]
