"""Post-processing and merging, on detection maps that are built without a model."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inkread.detection import channels
from inkread.detection.detector import DetectionMap
from inkread.detection.merging import merge_regions
from inkread.detection.multiscale import detect_text
from inkread.detection.postprocess import extract_text_regions, find_digit_centers
from inkread.geometry import RotatedBox
from inkread.imaging.resize import ImagePyramid


def draw_map(boxes, shape=(120, 160), pixel_size=2.0, logit=6.0):
    """Return the map that a perfect detector gives for `boxes`, which are in image pixels."""
    outputs = np.zeros((*shape, len(channels.INK_CLASSES)), np.float32)
    outputs[..., [channels.TEXT, channels.DIGIT_CENTER]] = -8
    y, x = (np.mgrid[: shape[0], : shape[1]] + 0.5) * pixel_size
    for box in boxes:
        along, across = box.project_point(x, y)
        half_thickness = max(box.height / 6, pixel_size * 0.55)
        is_kernel = (abs(along) <= box.length / 2) & (abs(across) <= half_thickness)
        input_height = box.height / pixel_size * channels.OUTPUT_STRIDE
        gain = channels.GEOMETRY_GAIN
        for channel, values in {
            channels.TEXT: logit,
            channels.POLARITY: 5 if box.is_light_on_dark else -5,
            channels.LOG_HEIGHT: gain * math.log2(input_height / channels.REFERENCE_HEIGHT),
            channels.CENTER_OFFSET: gain * -4 * across[is_kernel] / box.height,
            channels.ANGLE_COS: gain * math.cos(2 * box.angle),
            channels.ANGLE_SIN: gain * math.sin(2 * box.angle),
        }.items():
            outputs[is_kernel, channel] = values
    return DetectionMap(outputs, pixel_size)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(10, 150), st.floats(12, 70), st.floats(-1.5, 1.5), st.booleans())
def test_kernel_decodes_to_its_rotated_box(length, height, angle, is_light):
    expected = RotatedBox(161, 119, length, height, angle, is_light)
    (actual,) = extract_text_regions(draw_map([expected]))
    assert actual[:4] == pytest.approx(expected[:4], abs=4)  # two output pixels
    assert actual.angle == pytest.approx(angle, abs=0.02)
    assert actual.is_light_on_dark == is_light


def test_touching_lines_stay_separate():
    lines = [RotatedBox(160, y, 200, 30) for y in (60, 90, 120)]
    regions = merge_regions(extract_text_regions(draw_map(lines)))
    assert sorted(round(region.y) for region in regions) == [60, 90, 120]


def test_score_is_the_mean_kernel_probability():
    box = RotatedBox(100, 100, 60, 30)
    assert extract_text_regions(draw_map([box], logit=0))[0].score == pytest.approx(0.5)
    assert extract_text_regions(draw_map([box], logit=-2)) == []


def test_format_1_map_gives_component_rectangles():
    outputs = np.full((60, 80, 2), -8, np.float32)
    outputs[10:30, 20:35, channels.TEXT] = 6
    (region,) = extract_text_regions(DetectionMap(outputs, 4.0))
    assert region.compute_bounding_box() == (80, 40, 60, 80)
    assert find_digit_centers(DetectionMap(outputs, 4.0), region) == []


@pytest.mark.parametrize(
    ("second", "expected_count"),
    [
        (RotatedBox(160, 102, 40, 28), 1),
        (RotatedBox(240, 100, 40, 30), 2),  # too far
        (RotatedBox(160, 125, 40, 30), 2),  # on another line
        (RotatedBox(145, 100, 20, 10), 2),  # much smaller
        (RotatedBox(160, 100, 40, 30, is_light_on_dark=True), 2),
    ],
)
def test_only_continuing_regions_are_merged(second, expected_count):
    assert len(merge_regions([second, RotatedBox(100, 100, 60, 30)])) == expected_count


class FakeDetector:
    """Detects the boxes that are 3 to 110 input pixels high, and records each pass's scale."""

    def __init__(self, boxes):
        self.boxes, self.scales = boxes, []

    def predict_map(self, pyramid, scale):
        self.scales.append(scale)
        visible = [box for box in self.boxes if 3 <= box.height * scale <= 110]
        shape = (round(pyramid.height * scale / 2), round(pyramid.width * scale / 2))
        return draw_map(visible, shape, 2 / scale)


@pytest.mark.parametrize(
    ("heights", "pass_count"), [([80], 1), ([30], 2), ([16], 3), ([300, 30], 2), ([], 2)]
)
def test_scale_doubles_only_for_small_or_absent_text(heights, pass_count):
    detector = FakeDetector([RotatedBox(300, 160 + 250 * i, 90, h) for i, h in enumerate(heights)])
    regions, _ = detect_text(detector, ImagePyramid(np.zeros((480, 640), np.uint8)))
    assert len(detector.scales) == pass_count
    assert sorted(region.height for region in regions) == pytest.approx(sorted(heights), rel=0.05)
