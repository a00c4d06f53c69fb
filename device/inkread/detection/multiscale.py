"""The scale policy: start small, and double while the text is small, unclear or absent."""

from collections.abc import Collection

from inkread.config import DETECTION
from inkread.detection.detector import DetectionMap, TextDetector
from inkread.detection.merging import merge_regions
from inkread.detection.postprocess import extract_text_regions
from inkread.geometry import RotatedBox
from inkread.imaging.resize import ImagePyramid

MAX_PIXEL_COUNT = 1600 * 1200  # input pixels of any pass, which limits the memory


def compute_initial_scale(width: int, height: int) -> float:
    """Return the detector's input pixels for each image pixel, in the first pass."""
    scale: float = (DETECTION.initial_pixel_count / (width * height)) ** 0.5
    return min(scale, max(1.0, DETECTION.min_input_side / min(width, height)))


def can_double_scale(pyramid: ImagePyramid, scale: float) -> bool:
    pixel_count: float = pyramid.width * pyramid.height * (2 * scale) ** 2
    return pixel_count <= MAX_PIXEL_COUNT


def detect_text(
    detector: TextDetector, pyramid: ImagePyramid, scale: float | None = None
) -> tuple[list[RotatedBox], DetectionMap]:
    """Return the text regions of an image, and the map of the last pass.

    `scale` is that of the first pass.
    """
    scale = scale or compute_initial_scale(pyramid.width, pyramid.height)
    regions: list[RotatedBox] = []
    while True:
        detection_map = detector.predict_map(pyramid, scale)
        large = [r for r in regions if r.height * scale > DETECTION.max_text_height]
        regions = _combine_scales(large, extract_text_regions(detection_map))
        if not can_double_scale(pyramid, scale) or not _needs_higher_scale(regions, scale):
            legible = [r for r in regions if r.height >= DETECTION.min_region_height]
            return merge_regions(legible) or _propose_whole_field(pyramid), detection_map
        scale *= 2


def _propose_whole_field(pyramid: ImagePyramid) -> list[RotatedBox]:
    """Return a low image as one region: a lone stroke with no paper around it has no context."""
    width, height = pyramid.width, pyramid.height
    if not DETECTION.min_region_height <= height <= DETECTION.min_input_side:
        return []
    gray_image = pyramid.get_level(1.0)[0]
    is_light = 2 * float(gray_image.mean()) < int(gray_image.min()) + int(gray_image.max())
    return [RotatedBox(width / 2, height / 2, width, 0.75 * height, 0.0, is_light, score=0.0)]


def _combine_scales(large: list[RotatedBox], regions: list[RotatedBox]) -> list[RotatedBox]:
    """Let each `large` region of the previous pass compete with the `regions` inside it.

    It is either a large digit, whose strokes they are, or a block of text, whose lines they are.
    """
    for block in large:
        inside = {region for region in regions if block.contains_point(region.x, region.y)}
        if not inside or block.score > _compute_mean_score(inside):
            regions = [block, *(region for region in regions if region not in inside)]
    return regions


def _needs_higher_scale(regions: list[RotatedBox], scale: float) -> bool:
    if not regions:
        return scale < DETECTION.max_search_scale
    is_small = any(
        region.height * scale < DETECTION.min_text_height and region.score > 0.5
        for region in regions
    )
    is_uncertain = _compute_mean_score(regions) < DETECTION.min_score
    return (is_small and scale < 1) or (is_uncertain and scale < DETECTION.max_search_scale)


def _compute_mean_score(regions: Collection[RotatedBox]) -> float:
    """Return the mean score, weighted by area."""
    area = sum(region.length * region.height for region in regions)
    return sum(region.length * region.height * region.score for region in regions) / area
