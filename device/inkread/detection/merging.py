"""Joining the regions that continue each other, so that the recognizer sees their context."""

from inkread.config import DETECTION
from inkread.detection.channels import MAX_GAP
from inkread.geometry import RotatedBox, RowIndex
from inkread.utils.statistics import compute_median


def merge_regions(regions: list[RotatedBox]) -> list[RotatedBox]:
    """Return `regions` with each run of close, collinear regions of similar height as one."""
    if len(regions) < 2:
        return regions
    lines: list[RotatedBox] = []
    last_parts: list[RotatedBox] = []
    index: RowIndex[int] = RowIndex(compute_median(region.height for region in regions))
    for region in sorted(regions, key=lambda region: region.x - region.length / 2):
        for line_index in index.find_items(region.y):
            # The longer box has the more precise angle.
            line, other = sorted((lines[line_index], region), key=lambda box: -box.length)
            if _is_continuation(line, other, last_parts[line_index].height / region.height):
                lines[line_index], last_parts[line_index] = line.extend_to_include(other), region
                break
        else:
            line_index = len(lines)
            lines.append(region)
            last_parts.append(region)
        index.add_item(line_index, region.compute_bounding_box())
    return lines


def _is_continuation(line: RotatedBox, other: RotatedBox, height_ratio: float) -> bool:
    along, across = line.project_point(other.x, other.y)
    gap = abs(along) - (line.length + other.length) / 2
    height = min(line.height, other.height)
    return (
        gap < MAX_GAP * height
        and abs(across) < DETECTION.max_merge_offset * height
        and min(height_ratio, 1 / height_ratio) > DETECTION.min_merge_height_ratio
        and line.is_light_on_dark == other.is_light_on_dark
    )
