"""Detecting that a region's edge cuts through writing, from the pixels around that edge."""

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.geometry import Box
from inkread.results import Reading

WORKING_DIGIT_HEIGHT = 24  # pixels; larger writing is scaled down to this
MIN_INK_CONTRAST = 10  # gray levels
MIN_UNREAD_CONTRAST = 25  # gray levels, where no reading confirms that the marks are writing
INK_THRESHOLD = 0.3  # fraction of the highest contrast
MAX_INK_COVERAGE = 0.15  # fraction of the window; where nothing was read, more is texture
MIN_FRAME_STRAIGHTNESS = 0.85  # fraction of a component's pixels in horizontal or vertical runs
# Lengths, in digit heights.
CONTEXT_MARGIN = 2.0  # inspected beyond each edge
MIN_RULE_LENGTH = 1.6  # a straight run this long is a printed line, not a stroke
MIN_STRAIGHT_RUN_LENGTH = 0.25
CHARACTER_HEIGHT_RANGE = (0.55, 1.6)
MAX_CHARACTER_WIDTH = 6.0  # touching digits form one component
MAX_CHARACTER_GAP = 0.7  # a character this close to a number continues it
MIN_CLEARANCE = 0.1
CUT_HEIGHT_FACTOR = 1.7
MAX_MINUS_HEIGHT = 0.25
MINUS_WIDTH_RANGE = (0.25, 1.2)
# A component is cut if at least these fractions of its pixels are inside and outside the region.
MIN_INSIDE_FRACTION, MIN_OUTSIDE_FRACTION = 0.2, 0.1


def is_writing_clipped(gray_image: ImageArray, region_box: Box, reading: Reading) -> bool:
    """Return True if `region_box` cuts a character, or separates one from a number of `reading`.

    The boxes of `reading` are in the pixels of `gray_image`. Printed lines and boxes are ignored.
    """
    boxes = [digit.box for number in reading.numbers for digit in number.digits]
    heights = sorted(box.height for box in boxes)
    height = heights[len(heights) // 2] if boxes else 0.7 * min(region_box[2:])
    top, bottom = region_box.y, region_box.y + region_box.height
    clearances = (min(box.y - top, bottom - box.y - box.height) for box in boxes)
    # A digit that is cut at the top or bottom is taller than its box.
    may_be_taller = min(clearances, default=0) < MIN_CLEARANCE * height
    numbers = [number.box for number in reading.numbers]
    return _has_clipped_character(gray_image, region_box, numbers, height) or (
        may_be_taller
        and _has_clipped_character(gray_image, region_box, [], CUT_HEIGHT_FACTOR * height)
    )


def _has_clipped_character(
    gray_image: ImageArray, region_box: Box, number_boxes: list[Box], digit_height: float
) -> bool:
    scale = min(1.0, WORKING_DIGIT_HEIGHT / digit_height)
    margin = round(CONTEXT_MARGIN * digit_height)
    window = Box(
        region_box.x - margin,
        region_box.y - margin,
        region_box.width + 2 * margin,
        region_box.height + 2 * margin,
    ).clip_to_size(gray_image.shape[1], gray_image.shape[0])

    def map_to_window(box: Box) -> Box:
        values = (box.x - window.x, box.y - window.y, box.width, box.height)
        return Box(*(round(value * scale) for value in values)).clip_to_size(*size)

    size = (max(1, round(window.width * scale)), max(1, round(window.height * scale)))
    image = cv2.resize(_crop_box(gray_image, window), size, interpolation=cv2.INTER_AREA)
    region = map_to_window(region_box)
    numbers = [map_to_window(box) for box in number_boxes]
    unit = digit_height * scale
    ink = _threshold_ink(image, numbers or [region], unit, bool(numbers))
    ink_area = cv2.countNonZero(ink)
    if ink_area == cv2.countNonZero(_crop_box(ink, region)):
        return False
    if not numbers and ink_area > MAX_INK_COVERAGE * ink.size:
        return False
    vertical_rules = _find_rules(ink, unit, is_vertical=True)
    rules = vertical_rules | _find_rules(ink, unit, is_vertical=False)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.subtract(ink, rules))

    def measure_fractions(selected_labels: Array) -> Array:
        areas = np.bincount(selected_labels.ravel(), minlength=count)
        fractions: Array = areas / np.maximum(stats[:, cv2.CC_STAT_AREA], 1)
        return fractions

    inside_fractions = measure_fractions(_crop_box(labels, region))
    # The short sides and the corners of a printed box remain after its long sides are removed.
    touches_rule = measure_fractions(labels[cv2.dilate(rules, None) > 0]) > 0
    straightness = measure_fractions(labels[_find_straight_runs(ink, unit) > 0])
    is_frame = touches_rule & (straightness >= MIN_FRAME_STRAIGHTNESS)
    is_candidate = ~is_frame & (inside_fractions <= 1 - MIN_OUTSIDE_FRACTION)
    for index in np.flatnonzero(is_candidate[1:]) + 1:  # label 0 is the background
        component = Box(*stats[index, :4].tolist())
        is_character = _is_character(component, unit)
        neighbors = [box for box in numbers if not _is_rule_between(component, box, vertical_rules)]
        is_cut = is_character and inside_fractions[index] >= MIN_INSIDE_FRACTION
        if is_cut and (neighbors or not numbers):
            return True
        if any(
            (is_character or _is_minus_of(component, number, unit))
            and _continues_number(component, number, unit)
            for number in neighbors
        ):
            return True
    return False


def _crop_box(array: Array, box: Box) -> Array:
    return array[box.y : box.y + box.height, box.x : box.x + box.width]


def _threshold_ink(
    image: ImageArray, samples: list[Box], unit: float, is_writing: bool
) -> ImageArray:
    """Return the mask of strokes with the polarity and contrast found in the boxes `samples`."""
    pixels = np.concatenate([_crop_box(image, box).ravel() for box in samples])
    # Ink is the minority of pixels, so it pulls the mean away from the median.
    operation = cv2.MORPH_TOPHAT if pixels.mean() > np.median(pixels) else cv2.MORPH_BLACKHAT
    contrast = cv2.morphologyEx(image, operation, np.ones((round(unit / 2) | 1,) * 2, np.uint8))
    peak = max(int(_crop_box(contrast, box).max()) for box in samples)
    threshold = max(INK_THRESHOLD * peak, MIN_INK_CONTRAST if is_writing else MIN_UNREAD_CONTRAST)
    mask: ImageArray = cv2.threshold(contrast, threshold, 255, cv2.THRESH_BINARY)[1]
    return mask


def _find_rules(ink: ImageArray, unit: float, is_vertical: bool) -> ImageArray:
    along = np.ones((round(MIN_RULE_LENGTH * unit) | 1, 1), np.uint8)
    across = np.ones((1, 3), np.uint8)  # widening first lets a slightly tilted line pass
    if not is_vertical:
        along, across = along.T, across.T
    rules: ImageArray = cv2.morphologyEx(cv2.dilate(ink, across), cv2.MORPH_OPEN, along)
    return rules


def _find_straight_runs(ink: ImageArray, unit: float) -> ImageArray:
    kernel = np.ones((round(MIN_STRAIGHT_RUN_LENGTH * unit) | 1, 1), np.uint8)
    vertical, horizontal = (cv2.morphologyEx(ink, cv2.MORPH_OPEN, k) for k in (kernel, kernel.T))
    runs: ImageArray = vertical | horizontal
    return runs


def _is_character(component: Box, unit: float) -> bool:
    lowest, highest = CHARACTER_HEIGHT_RANGE
    is_narrow = component.width <= MAX_CHARACTER_WIDTH * unit
    return is_narrow and lowest <= component.height / unit <= highest


def _is_minus_of(component: Box, number: Box, unit: float) -> bool:
    return (
        component.x < number.x
        and component.height <= MAX_MINUS_HEIGHT * unit
        and MINUS_WIDTH_RANGE[0] <= component.width / unit <= MINUS_WIDTH_RANGE[1]
    )


def _continues_number(component: Box, number: Box, unit: float) -> bool:
    offset = component.y + component.height / 2 - (number.y + number.height / 2)
    gap = _get_horizontal_gap(component, number)
    return abs(offset) <= 0.3 * number.height and gap.stop - gap.start <= MAX_CHARACTER_GAP * unit


def _is_rule_between(component: Box, number: Box, vertical_rules: ImageArray) -> bool:
    row = vertical_rules[component.y + component.height // 2]
    return bool(row[_get_horizontal_gap(component, number)].any())


def _get_horizontal_gap(first: Box, second: Box) -> slice:
    return slice(min(first.x + first.width, second.x + second.width), max(first.x, second.x))
