"""Drawing tables on their image."""

from collections.abc import Sequence

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.output.annotation import CONFIDENT_BOX_COLOR, FLAGGED_BOX_COLOR, FONT, LABEL_COLOR
from inkread.tables.results import Table

GRID_COLOR = (220, 120, 0)  # BGR
MIN_CELL_SIDE = 56  # pixels; an image with smaller cells is enlarged so that the labels fit
MAX_ENLARGED_SIDE = 4000  # pixels


def draw_tables(bgr_image: ImageArray, tables: Sequence[Table]) -> ImageArray:
    """Return a copy of `bgr_image` with the outline and the text of each cell."""
    cells = [
        cell for table in tables for row in table.rows for cell in row if cell.kind != "merged"
    ]
    if not cells:
        return bgr_image.copy()
    corners = np.array([cell.corners for cell in cells])
    cell_side = np.median(np.linalg.norm(np.diff(corners, axis=1), axis=2).min(axis=1))
    zoom = max(1.0, min(MIN_CELL_SIDE / cell_side, MAX_ENLARGED_SIDE / max(bgr_image.shape)))
    canvas: ImageArray = cv2.resize(
        bgr_image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC
    )
    outlines = np.rint(corners * zoom).astype(np.int32)
    line_width = max(1, round(cell_side * zoom / 50))
    cv2.polylines(canvas, list(outlines), True, GRID_COLOR, line_width, cv2.LINE_AA)
    font_scale = max(0.4, cell_side * zoom / 120)
    for cell, outline in zip(cells, outlines, strict=True):
        color = FLAGGED_BOX_COLOR if cell.is_uncertain else CONFIDENT_BOX_COLOR
        if cell.is_uncertain:
            cv2.polylines(canvas, [outline], True, color, 2 * line_width, cv2.LINE_AA)
        if cell.text:
            (width, height), _ = cv2.getTextSize(cell.text, FONT, font_scale, line_width)
            left, top = outline[outline.sum(axis=1).argmin()].tolist()
            cv2.rectangle(canvas, (left, top), (left + width + 4, top + height + 4), color, -1)
            origin = (left + 2, top + height + 1)
            cv2.putText(
                canvas, cell.text, origin, FONT, font_scale, LABEL_COLOR, line_width, cv2.LINE_AA
            )
    return canvas
