"""Failed images, each with its boxes and its detection map."""

from collections.abc import Sequence

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.imaging.codec import decode_image
from inkread.output.annotation import FONT, draw_reading
from inkread.reader import Reader
from inkread_convert.evaluation.image_metrics import ImageScore

PANEL_WIDTH, PANEL_HEIGHT, CAPTION_HEIGHT = 230, 190, 34  # pixels
COLUMN_COUNT = 4
MAX_FAILURE_COUNT = 200


def draw_failure(reader: Reader, failure: ImageScore) -> ImageArray:
    """Return the annotated image beside its detection map, in BGR."""
    content, name = failure.label.read_bytes(), failure.label.display_name
    result = reader.run_pipeline_on_file(content, name)
    gray_image = decode_image(content, name).gray_image
    scale = min(PANEL_WIDTH / gray_image.shape[1], PANEL_HEIGHT / gray_image.shape[0])
    annotated = draw_reading(gray_image, result.reading, scale)
    mask = cv2.resize(
        result.detection_map.mask, annotated.shape[1::-1], interpolation=cv2.INTER_AREA
    )
    return np.hstack([annotated, cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR)])


def draw_failure_grid(reader: Reader, failures: Sequence[ImageScore]) -> ImageArray:
    """Return the first MAX_FAILURE_COUNT of `failures` as a captioned grid, in BGR."""
    failures = failures[:MAX_FAILURE_COUNT]
    panels = [draw_failure(reader, failure) for failure in failures]
    cell_width = 2 * PANEL_WIDTH + 10
    cell_height = CAPTION_HEIGHT + 6 + max(map(len, panels), default=0)
    row_count = max(-(-len(failures) // COLUMN_COUNT), 1)
    grid = np.full((row_count * cell_height, COLUMN_COUNT * cell_width, 3), 245, np.uint8)
    for index, (failure, panel) in enumerate(zip(failures, panels, strict=True)):
        top, left = index // COLUMN_COUNT * cell_height, index % COLUMN_COUNT * cell_width
        cell = grid[top : top + cell_height, left : left + cell_width]
        cell[CAPTION_HEIGHT : CAPTION_HEIGHT + panel.shape[0], : panel.shape[1]] = panel
        label = failure.label
        lines = (f"{label.name}: {label.written or label.text!a}", f"read: {failure.text!a}")
        for row, line in enumerate(lines):
            color = (0, 0, 170 * row)
            cv2.putText(cell, line, (2, 13 + 15 * row), FONT, 0.45, color, 1, cv2.LINE_AA)
    return grid
