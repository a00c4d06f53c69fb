import csv
from pathlib import Path

import numpy as np
import pytest

from helpers import forms
from helpers.images import render_photo, save_image, save_video
from inkread.forms.homography import make_scaling
from inkread.forms.sheet_tracker import SheetTracker
from inkread.forms.template import FormTemplate
from inkread.regions import NOT_THIS_FORM

FORM, DESK = forms.make_form(4), forms.render_desk()
REGIONS = FORM.get_regions()
ROI_ARGUMENTS = [argument for region in REGIONS for argument in ("--roi", region)]
POSE = forms.sample_pose(FORM, np.random.default_rng(0), max_shift=0.02, max_angle=3)
FIRST, SECOND = ["27354", "48", "602"], ["48206", "48", "602"]


def read_csv(path):
    with Path(path).open(newline="") as file:
        return list(csv.reader(file))


def render_frame(values, seed=0, offset=0, form=FORM):
    sheet = forms.render_sheet(form, values, seed)
    return forms.lay_sheet(DESK, sheet, make_scaling(1, offset) @ POSE)


def track_scenes(reader, scenes, regions=REGIONS):
    """Show each scene for 5 frames; return (state, is_new_sheet, first result) of each change."""
    tracker = SheetTracker(reader, FormTemplate(forms.render_sheet(FORM)), regions, 2)
    updates = [tracker.process_frame(scene) for scene in scenes for _ in range(5)]
    changes = [update for update in updates if update.is_changed]
    return [(each.state, each.is_new_sheet, each.results[0]) for each in changes]


def list_recorded_texts(changes):
    return [result.text for _, is_new_sheet, result in changes if is_new_sheet]


def test_watch_appends_one_record_for_each_stacked_sheet(run_cli):
    expected = [FIRST, SECOND, SECOND, ["59023", "37", "864"]]
    frames = forms.generate_stack_frames(FORM, expected, np.random.default_rng(0), DESK, 5)
    save_video(Path("stack.avi"), frames)
    save_image(Path("blank.png"), forms.render_sheet(FORM))
    Path("records.csv").write_text("time,source,student,score,room,doubt\nearlier,,1,2,3,")
    result = run_cli(
        *("watch", "--source", "stack.avi", "--template", "blank.png", *ROI_ARGUMENTS),
        *("--records", "records.csv"),
    )
    assert result.status == 0 and result.out.count("score: 48\n") == 3
    rows = read_csv("records.csv")[1:]
    assert [row[2:] for row in rows] == [[*values, ""] for values in (["1", "2", "3"], *expected)]


def test_covered_or_nudged_sheet_is_recorded_once(reader):
    frame = render_frame(FIRST)
    covered = forms.cover_with_hand(frame, (640, 400))
    partly_covered = forms.cover_with_hand(frame, (1100, 800))
    scenes = [frame, covered, frame, partly_covered, render_frame(FIRST, offset=40), frame // 2]
    changes = track_scenes(reader, scenes)
    assert list_recorded_texts(changes) == ["27354"]
    assert [result.text for _, _, result in changes] == ["27354", "", "27354"]


def test_equal_value_is_recorded_again_if_the_sheet_differs_elsewhere(reader):
    scenes = [render_frame(FIRST), render_frame(SECOND)]
    assert list_recorded_texts(track_scenes(reader, scenes, REGIONS[1:2])) == ["48", "48"]


def test_one_changed_digit_is_a_new_sheet(reader):
    scenes = [render_frame(["27354", "48", "602"]), render_frame(["27854", "48", "602"])]
    assert list_recorded_texts(track_scenes(reader, scenes)) == ["27354", "27854"]


def test_other_form_is_flagged_and_not_recorded(reader):
    other = render_frame(SECOND, form=forms.make_form(8))
    scenes = [render_frame(FIRST), other, np.full_like(other, 90), render_frame(FIRST, offset=30)]
    changes = [each for each in track_scenes(reader, scenes) if each[0] == "current"]
    assert [(is_new, result.text, result.flag_reason) for _, is_new, result in changes] == [
        (True, "27354", None),
        (False, "", NOT_THIS_FORM),
        (False, "", None),
        (True, "27354", None),
    ]


def test_value_is_withdrawn_while_sheets_keep_changing(reader):
    tracker = SheetTracker(reader, FormTemplate(forms.render_sheet(FORM)), REGIONS, 2)
    first, others = render_frame(FIRST), [render_frame(SECOND, seed) for seed in (1, 2)]
    updates = [tracker.process_frame(frame) for frame in [first] * 2 + others * 3]
    assert [update.results[0].text for update in updates] == ["", *["27354"] * 4, "", "", ""]
    assert updates[-1].state == "unstable"


def test_changing_the_regions_records_no_second_row(reader):
    tracker = SheetTracker(reader, FormTemplate(forms.render_sheet(FORM)), REGIONS, 1)
    frame = render_frame(FIRST)
    assert tracker.process_frame(frame).is_new_sheet
    tracker.set_regions(REGIONS[2:])
    update = tracker.process_frame(frame)
    assert (update.is_changed, update.is_new_sheet, update.results[0].text) == (True, False, "602")


def test_read_writes_a_row_for_each_page_from_the_settings_of_watch(run_cli):
    save_image(Path("setup/blank.png"), forms.render_sheet(FORM))
    roi = [str(region) for region in REGIONS]
    Path("setup/inkread.toml").write_text(f'template = "blank.png"\nrotate = 180\nroi = {roi}')
    images = [
        render_frame(FIRST),
        render_photo("2735"),
        np.rot90(render_frame([*SECOND[:2], "64"])),
    ]
    for index, image in enumerate(images):
        save_image(Path(f"{index}.png"), image)
    for _ in range(2):  # the second run replaces the first one's file
        run_cli(
            "read", "0.png", "1.png", "2.png", "--settings=setup/inkread.toml", "--records=r.csv"
        ).assert_failed("1.png does not match the template")
    assert read_csv("r.csv") == [
        ["file", "page", "student", "score", "room", "doubt"],
        ["0.png", "1", *FIRST, ""],
        ["1.png", "1", "", "", "", NOT_THIS_FORM],
        ["2.png", "1", "48206", "48", "64", "room: expected 3 digits"],
    ]


@pytest.mark.parametrize("verb", [("read",), ("watch", "--source")])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--records", "r.csv"], "--roi"),
        (["--roi", "a=5000,0,10,10"], "template's pixels"),
        (["--roi", "a=0,0,10,10", "--records", "labels.csv"], "labels.csv"),
        (["--roi", "a=0,0,10,10", "--records", "blank.png"], "blank.png"),
    ],
)
def test_invalid_arguments_change_no_file(run_cli, verb, arguments, message):
    save_image(Path("blank.png"), forms.render_sheet(FORM))
    Path("labels.csv").write_text("file,text\n")
    contents = {path: path.read_bytes() for path in Path().glob("*.*")}
    result = run_cli(*verb, "blank.png", "--template", "blank.png", *arguments)
    assert result.status in (1, 2)
    result.assert_failed(message, status=result.status)
    assert {path: path.read_bytes() for path in Path().glob("*.*") if path.is_file()} == contents
