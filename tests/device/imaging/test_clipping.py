"""Region edges against writing, with readings built from the true boxes instead of a model."""

import cv2
import numpy as np
import pytest

from helpers.images import composite_on_paper, render_text_mask
from inkread import Box, Digit, Number, Reading
from inkread.imaging.clipping import is_writing_clipped


def get_character_boxes(mask):
    return sorted(Box(*row[:4].tolist()) for row in cv2.connectedComponentsWithStats(mask)[2][1:])


def make_reading(boxes):
    digits = tuple(Digit("0", box, 1.0, "0") for box in boxes)
    return Reading((Number("0" * len(boxes), Box.compute_union(boxes), 1.0, digits),))


def expand_box(box, margin):
    return Box(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)


@pytest.fixture(params=[(20, False), (60, False), (60, True)], ids=["small", "large", "chalk"])
def scene(request):
    """The mask of "-3046", its character boxes, and a function that puts a mask on paper."""
    height, is_inverted = request.param
    mask = render_text_mask("-3046", height=height)

    def render_image(mask):
        return composite_on_paper(mask) ^ np.uint8(255 * is_inverted)

    return mask, get_character_boxes(mask), render_image


@pytest.mark.parametrize("kept", [slice(0, 3), slice(0, 4), slice(2, 5), slice(1, 5)])
def test_edge_between_characters_is_detected(scene, kept):
    mask, boxes, render_image = scene
    region = expand_box(Box.compute_union(boxes[kept]), 2)
    assert is_writing_clipped(render_image(mask), region, make_reading(boxes[kept]))


@pytest.mark.parametrize("is_read", [True, False])
def test_edge_through_the_tops_of_digits_is_detected(scene, is_read):
    mask, boxes, render_image = scene
    x, y, width, height = expand_box(Box.compute_union(boxes), 4)
    region = Box(x, y + height * 2 // 5, width, height * 4 // 5)
    parts = [box._replace(y=region.y, height=height // 2) for box in boxes[1:]]
    reading = make_reading(parts) if is_read else Reading()
    assert is_writing_clipped(render_image(mask), region, reading)


@pytest.mark.parametrize("offset", [-3, 0, 3])
def test_printed_box_and_the_next_field_are_ignored(scene, offset):
    mask, boxes, render_image = scene
    height = boxes[1].height
    field = expand_box(Box.compute_union(boxes), height * 2 // 5)
    position = (field.x + field.width + height // 5, boxes[1].y)
    mask = cv2.rectangle(mask | render_text_mask("78", height, position=position), field, 255, 2)
    region = expand_box(field, offset)
    assert not is_writing_clipped(render_image(mask), region, make_reading(boxes[1:]))


def test_separate_number_and_blank_paper_are_ignored():
    mask = render_text_mask("30 46")
    boxes = get_character_boxes(mask)[:2]
    image = composite_on_paper(mask)
    assert not is_writing_clipped(
        image, expand_box(Box.compute_union(boxes), 15), make_reading(boxes)
    )
    assert not is_writing_clipped(image, Box(10, 10, 200, 80), Reading())
