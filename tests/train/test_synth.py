import cv2
import numpy as np
import pytest

from inkread.charset import BLANK, STRIP_CLASSES
from inkread.detection import channels
from inkread.detection.detector import DetectionMap
from inkread.detection.postprocess import extract_text_regions, find_digit_centers
from inkread.layout.number_parser import extract_number_text
from inkread_train.augmentation.strip import augment_strips
from inkread_train.data.samples import pad_and_concatenate
from inkread_train.synth.corpus import Corpus, select_held_out
from inkread_train.synth.generators.ink_targets import (
    GEOMETRY_SCALE,
    GEOMETRY_ZERO,
    render_targets,
)
from inkread_train.synth.generators.real_strings import encode_transcript
from inkread_train.synth.generators.strip import StripGenerator
from inkread_train.synth.handwriting.line_renderer import LineRenderer
from inkread_train.synth.handwriting.shapes import ShapeBank
from inkread_train.synth.handwriting.skeleton import trace_skeleton
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.scene.canvas import Canvas
from inkread_train.synth.text import Token
from inkread_train.tasks.strip_loss import compute_strip_loss


@pytest.fixture(scope="module")
def strips(digits):
    return pad_and_concatenate(StripGenerator(Corpus(digits)).generate(RandomSampler(0), 500))


def test_strips_cover_every_class_and_include_negatives(strips):
    texts = [
        "".join(STRIP_CLASSES[int(index)] for index in rows[:, 0] if index >= 0)
        for rows in strips.labels
    ]
    assert set("".join(texts)) == set(STRIP_CLASSES) - {BLANK}
    assert 0.05 < np.mean([extract_number_text(text) == "" for text in texts]) < 0.5


def test_augmented_boxes_cover_the_ink(strips):
    inside_means, outside_means = [], []
    for image, rows in zip(*augment_strips(strips, np.random.default_rng(0)), strict=True):
        mask = np.zeros(image.shape, bool)
        for left, right, top, bottom in rows[rows[:, 0] >= 0, 1:5].clip(0).astype(int):
            mask[top:bottom, left:right] = True
        if mask.any() and not mask.all():
            inside_means.append(image[mask].mean())
            outside_means.append(image[~mask].mean())
    assert np.median(inside_means) > 4 * np.median(outside_means)


def test_skeleton_follows_the_stroke_center():
    ring = cv2.circle(np.zeros((60, 60), np.uint8), (30, 30), 20, 255, 7)
    assert np.allclose(np.hypot(*(np.concatenate(trace_skeleton(ring)) - 30.5).T), 20, atol=1.5)


@pytest.mark.parametrize("quarter_turns", [0, 1])
def test_detector_targets_decode_to_the_rendered_line(digits, quarter_turns):
    sampler, corpus = RandomSampler(3), Corpus(digits)
    renderer = LineRenderer(ShapeBank(corpus), sampler)
    renderer.use_careful_style()
    canvas = Canvas(sampler, corpus, (224, 224), renderer.pen, 30, angle=0.4)
    canvas.add_line(renderer.render_line([Token(d, d, 0.2) for d in "2735"], 30), 100, 120)
    scene = canvas.render_scene()
    scene = scene.rotate_counterclockwise() if quarter_turns else scene
    targets = render_targets(scene.lines, (224, 224), 1.0, channels.KERNEL_FRACTION).astype(
        np.float32
    )

    outputs = (targets - GEOMETRY_ZERO) / GEOMETRY_SCALE * channels.GEOMETRY_GAIN
    for channel in (channels.TEXT, channels.DIGIT_CENTER):
        outputs[..., channel] = np.where(targets[..., channel] > 0, 8, -8)
    (region,) = extract_text_regions(DetectionMap(outputs, channels.OUTPUT_STRIDE))
    expected_center = (120, 124) if quarter_turns else (100, 120)
    assert (region.x, region.y, region.height) == pytest.approx((*expected_center, 32), abs=4)
    assert region.angle == pytest.approx(0.4 - quarter_turns * np.pi / 2, abs=0.05)
    assert len(find_digit_centers(DetectionMap(outputs, channels.OUTPUT_STRIDE), region)) == 4


def test_writer_is_held_out_of_every_source():
    writers = [f"{source}:writer{index}" for source in "ab" for index in range(120)]
    first, second = select_held_out(writers).reshape(2, -1)
    assert (first == second).all()
    assert 3 < first.sum() < 20


def test_single_writer_is_split_by_sample():
    assert 3 < select_held_out(["notes:me"] * 120).sum() < 20


@pytest.mark.parametrize(
    ("predicted", "label", "has_marks", "is_consistent"),
    [
        ("1_,_5", "15", False, True),
        ("1_,_5", "15", True, False),
        ("1_,_5", "1.5", True, True),
        ("1___5", "1.5", True, False),
        ("1___6", "15", False, False),
        ("xxx_x", "word", False, True),
        ("xx0_x", "word", False, False),
    ],
)
def test_loss_penalizes_only_what_a_transcript_contradicts(
    predicted, label, has_marks, is_consistent
):
    outputs = np.full((1, 1, len(predicted), len(STRIP_CLASSES) + 5), -8, np.float32)
    outputs[0, 0, range(len(predicted)), list(map(STRIP_CLASSES.index, predicted))] = 8
    labels = encode_transcript(label, has_marks, STRIP_CLASSES)[None]
    assert (float(compute_strip_loss(outputs, labels, STRIP_CLASSES)) < 0.1) == is_consistent
