"""CTC decoding, line crops and test-time augmentation, on arrays that are built without a model."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.images import render_text_mask
from inkread.charset import STRIP_CLASSES
from inkread.geometry import RotatedBox
from inkread.imaging.resize import ImagePyramid
from inkread.inference.metadata import ModelMetadata
from inkread.recognition.ctc_decoder import decode_time_steps
from inkread.recognition.glyph_normalization import normalize_glyph, normalize_glyph_batch
from inkread.recognition.glyph_segmentation import segment_digits
from inkread.recognition.line_crop import crop_text_line
from inkread.recognition.strip_recognizer import StripRecognizer, predict_time_steps

METADATA = ModelMetadata("strip", STRIP_CLASSES)
FORMAT_1_CLASSES = "0123456789.,-? x_"


def build_outputs(steps, classes=STRIP_CLASSES, half_width=8, rotation_logit=-9):
    """A step is a class or a mapping from class to probability. The remainder is blank."""
    outputs = []
    for step in steps:
        probabilities = dict.fromkeys(classes, 1e-6) | (
            {step: 1} if isinstance(step, str) else step
        )
        probabilities["_"] += max(1 - sum(probabilities.values()), 0)
        box = [-half_width / 2, half_width / 2, -6, 6]
        orientation = [rotation_logit] if classes == STRIP_CLASSES else []
        outputs.append([*np.log(list(probabilities.values())), *box, *orientation])
    return np.float32(outputs)


def decode_text(steps, classes=STRIP_CLASSES):
    line = decode_time_steps(build_outputs(steps, classes), ModelMetadata("strip", classes))
    return "".join(character.text for character in line.select_characters())


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("_11__1_", "11"),
        ("_1_.._2__:_3__/__4", "1.2:3/4"),
        ("xxxxxx__7", "x7"),
        ([{"4": 0.4}, {"4": 0.4}], "4"),  # one digit spread over two steps
        ([{"1": 0.3, "7": 0.3, "x": 0.35}], "1"),  # the digits together outweigh the letter
        ([{"5": 0.4}], ""),
        (["3", "_", "_", "_", {"5": 0.4}], "35"),  # a weak digit is kept beside another
    ],
)
def test_time_steps_decode_to_characters(steps, expected):
    assert decode_text(steps) == expected


def test_narrow_one_on_two_time_steps_is_one_digit():
    outputs = build_outputs("_11_", half_width=1.5)
    outputs[2, len(STRIP_CLASSES) : len(STRIP_CLASSES) + 2] -= 1  # its boxes are 2 pixels apart
    assert [each.text for each in decode_time_steps(outputs, METADATA).candidates] == ["1"]


def test_classes_come_from_the_model_metadata():
    assert decode_text("-_1_,_5_ _?__x", FORMAT_1_CLASSES) == "-1,5 ?x"


def test_point_against_comma_does_not_lower_confidence():
    line = decode_time_steps(build_outputs([{".": 0.5, ",": 0.49}]), METADATA)
    assert line.compute_min_certainty() == pytest.approx(0.99, abs=1e-3)


def test_orientation_channel_gives_rotation_probability():
    line = decode_time_steps(build_outputs("_3_", rotation_logit=2.2), METADATA)
    assert line.rotation_probability == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("angle", [-0.7, 0, 0.3])
@pytest.mark.parametrize("is_light", [False, True])
def test_crop_box_maps_back_to_the_ink(angle, is_light):
    image = np.full((300, 400), 40 if is_light else 200, np.uint8)
    cv2.circle(image, (220, 155), 5, 200 if is_light else 40, -1)
    crop = crop_text_line(ImagePyramid(image), RotatedBox(200, 150, 120, 70, angle, is_light))
    x, y, width, height = cv2.boundingRect(cv2.compare(crop.pixels, 127, cv2.CMP_GT))
    box = crop.map_box_to_image(x, y, x + width, y + height)
    assert box.center == pytest.approx((220.5, 155.5), abs=2)


class FakeModel:
    """Predicts one time step for each call, from `steps` in order."""

    metadata = METADATA

    def __init__(self, steps):
        self.steps = list(steps)

    def predict_image(self, pixels):
        return build_outputs([self.steps.pop(0)])[None]


UNCERTAIN = {"1": 0.6, "7": 0.4}


@pytest.mark.parametrize(
    ("first_steps", "second_steps", "text", "confidence"),
    [
        (["1"], [], "1", 1.0),
        (["x"], [], "x", 1.0),
        ([{"2": 0.6, "x": 0.4}], ["x"], "x", 1.0),
        ([UNCERTAIN], ["7"], "7", 1.0),
        ([UNCERTAIN], [UNCERTAIN, "1", "7", "7"], "7", 2 / 3),
    ],
)
def test_only_an_uncertain_line_reaches_the_next_stage(first_steps, second_steps, text, confidence):
    first_stage, model = FakeModel(first_steps), FakeModel(second_steps)
    pyramid, region = ImagePyramid(np.zeros((60, 60), np.uint8)), RotatedBox(30, 30, 20, 30)
    (character,) = StripRecognizer(model, first_stage).recognize_region(pyramid, region).characters
    assert (character.text, character.confidence) == (text, pytest.approx(confidence, abs=0.01))
    assert first_stage.steps == model.steps == []


def test_windows_cover_a_wide_crop_exactly_once():
    class ColumnEcho:
        def predict_image(self, pixels):
            return pixels[:1, ::4, None].astype(np.float32)

    pixels = np.random.default_rng(0).integers(1, 255, (32, 5000), np.uint8)
    outputs = predict_time_steps(ColumnEcho(), pixels)[:, 0]
    assert outputs[:1250].tolist() == pixels[0, ::4].tolist()
    assert not outputs[1250:].any()


def test_touching_neighbor_is_masked_out_of_a_glyph():
    image = np.full((32, 100), 220, np.uint8)
    cv2.line(image, (41, 5), (41, 27), 30, 2)
    cv2.line(image, (41, 16), (48, 16), 30, 1)  # a ligature
    cv2.ellipse(image, (55, 16), (7, 11), 0, 0, 360, 30, 2)
    region = RotatedBox(50, 16, 100, 25.6)
    offset = crop_text_line(ImagePyramid(image), region).x
    one, zero = decode_time_steps(build_outputs("1____0"), METADATA).candidates
    characters = [
        one._replace(edges=[39 - offset, 44 - offset, 4, 28]),
        zero._replace(edges=[47 - offset, 64 - offset, 4, 28]),
    ]
    widths = [
        cv2.boundingRect(glyph)[2]
        for glyph in segment_digits(ImagePyramid(image), region, characters)
    ]
    assert widths[0] < 9 < 12 < widths[1] <= 20


def test_mnist_digits_are_unchanged_in_either_polarity(digits):
    assert (normalize_glyph_batch(digits.images) == digits.images).all()
    assert (normalize_glyph_batch(~digits.images) == digits.images).all()


@settings(derandomize=True, deadline=None)
@given(st.sampled_from("0123456789"), st.integers(20, 180), st.integers(1, 6))
def test_any_stroke_width_and_size_is_normalized_to_mnist_format(digit, height, stroke_width):
    glyph = normalize_glyph(render_text_mask(digit, height, (200, 200), stroke_width))
    rows, columns = np.nonzero(glyph)
    assert max(np.ptp(rows), np.ptp(columns)) + 1 in (19, 20)
    assert np.allclose(np.average([rows, columns], 1, glyph[rows, columns]), 14, atol=2)
    assert (glyph > 128).sum() >= 18
