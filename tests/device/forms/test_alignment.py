import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

from helpers import forms
from helpers.images import render_photo
from inkread import InkreadError, Region
from inkread.forms.form_reader import read_form
from inkread.forms.homography import get_corners, make_scaling, transform_box, transform_points
from inkread.forms.template import FormTemplate
from inkread.regions import NOT_THIS_FORM, OUTSIDE_IMAGE

VALUES = ["27354", "48", "602"]
DESK = forms.render_desk()


def make_template(form, is_scan=False, is_filled=True):
    rng = np.random.default_rng(0)
    image, to_template = forms.render_template(form, rng, is_scan, is_filled, DESK)
    return FormTemplate(image), form.get_regions(to_template), to_template


def photograph_form(form, pose, rng):
    sheet = forms.curl_sheet(forms.render_sheet(form, VALUES), rng)
    return forms.photograph_scene(forms.lay_sheet(DESK, sheet, pose), rng)


@pytest.mark.parametrize(
    ("seed", "is_scan", "is_filled"),
    [(0, False, True), (1, True, False), (2, False, False), (3, True, True)],
    ids=forms.STYLES,
)
def test_copies_are_aligned_and_other_forms_are_not(seed, is_scan, is_filled):
    form, rng = forms.make_form(seed), np.random.default_rng(seed)
    template, regions, to_template = make_template(form, is_scan, is_filled)
    corners = np.concatenate([get_corners(box) for _, box, _ in form.fields])
    for is_inverted in (False, True, False):
        pose = forms.sample_pose(form, rng, is_inverted=is_inverted)
        alignment = template.align(photograph_form(form, pose, rng), regions)
        actual = transform_points(corners, alignment.template_to_image @ to_template)
        assert actual == pytest.approx(transform_points(corners, pose), abs=6)
    for other in (forms.make_form(seed + 8), replace(form, text_seed=9), form.move_field(1, 70)):
        image = photograph_form(other, forms.sample_pose(other, rng), rng)
        assert template.align(image, regions) is None
    assert template.align(DESK, regions) is None  # although the template shows the same desk


@pytest.mark.parametrize(("quarter_turns", "scale"), [(0, 1), (1, 2.5), (2, 0.7)])
def test_results_have_boxes_in_the_pixels_of_the_image(reader, quarter_turns, scale):
    form, rng = forms.make_form(4), np.random.default_rng(1)
    template, regions, _ = make_template(form)
    pose = forms.sample_pose(form, rng, max_shift=0.03)
    field_mask = np.zeros(DESK.shape, np.uint8)
    x, y, width, height = transform_box(form.fields[1][1], pose)
    field_mask[y : y + height, x : x + width] = 1
    image, field_mask = (
        cv2.resize(np.rot90(each, quarter_turns), None, fx=scale, fy=scale)
        for each in (photograph_form(form, pose, rng), field_mask)
    )
    results = read_form(reader, pickle.loads(pickle.dumps(template)), regions, image)
    assert [(result.text, result.flag_reason) for result in results] == [(v, None) for v in VALUES]
    x, y, width, height = results[1].reading.numbers[0].box
    assert field_mask[y : y + height, x : x + width].mean() > 0.95


def test_region_beyond_the_image_is_flagged(reader):
    form = forms.make_form(0)
    regions = form.get_regions()
    sheet = forms.render_sheet(form, VALUES)
    cut_sheet = sheet[:, : regions[0].box.x + 230]
    results = read_form(reader, FormTemplate(forms.render_sheet(form)), regions, cut_sheet)
    assert [result.flag_reason for result in results] == [OUTSIDE_IMAGE, None, None]


def test_region_that_cuts_writing_is_flagged(reader):
    form = forms.make_form(0)
    region = Region("student", form.fields[0][1]._replace(width=170))
    sheet = cv2.warpPerspective(forms.render_sheet(form, VALUES), make_scaling(0.9), form.size)
    (result,) = read_form(reader, FormTemplate(forms.render_sheet(form)), [region], sheet)
    assert "cuts writing" in result.flag_reason


@pytest.mark.parametrize("shape", [(1, 1), (3, 4000), (40, 40), (480, 640)])
def test_image_without_a_form_is_flagged_and_is_no_template(reader, shape):
    template, regions, _ = make_template(forms.make_form(0))
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for image in (noise, np.zeros(shape, np.uint8), render_photo("2735")):
        results = read_form(reader, template, regions, image)
        assert {(result.text, result.flag_reason) for result in results} == {("", NOT_THIS_FORM)}
    for level in (0, 220):
        with pytest.raises(InkreadError, match="too little print"):
            FormTemplate(np.full(shape, level, np.uint8))
