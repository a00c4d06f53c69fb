"""Template alignment and sheet tracking on generated forms. Usage: forms.py [SEED]

Each of 20 forms has a template (a scan or a photo on a desk, blank or filled), 10 copies and 3
other forms. A copy is shifted by up to a tenth of the frame, turned by up to 15 degrees, upside
down in a third of the cases, in perspective and curled. Times are CPU time on one thread.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import mean, median
from typing import Any

import cv2
import numpy as np

from inkread import Reader
from inkread.forms.form_reader import read_aligned_regions
from inkread.forms.homography import get_corners, transform_points
from inkread.forms.sheet_tracker import SheetTracker
from inkread.forms.template import FormTemplate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
forms = import_module("helpers.forms")
images = import_module("helpers.images")

FORM_COUNT, COPY_COUNT, SHEET_COUNT = 20, 10, 30
MAX_POSITION_ERROR = 6  # frame pixels at a field's corners; a digit is about 35 high


def measure_milliseconds(function: Callable[[], Any]) -> tuple[Any, float]:
    started = time.process_time()
    return function(), (time.process_time() - started) * 1000


def measure_alignment(reader: Reader, seed: int) -> None:
    counts = Counter[str]()
    times: dict[str, list[float]] = {"align": [], "read the frame": [], "read one number": []}
    plain_frame = images.render_photo("2735", size=forms.FRAME_SIZE)
    for index in range(FORM_COUNT):
        form_seed = seed * 1000 + index
        rng, form = np.random.default_rng([form_seed, 1]), forms.make_form(form_seed)
        desk = forms.render_desk(form_seed)
        image, to_template = forms.render_template(form, rng, index & 4, index & 8, desk)
        template, regions = FormTemplate(image), form.get_regions(to_template)
        corners = np.concatenate([get_corners(box) for _, box, _ in form.fields])
        for copy_index in range(COPY_COUNT):
            values = form.sample_values(rng)
            pose = forms.sample_pose(form, rng, is_inverted=rng.random() < 1 / 3)
            sheet = forms.curl_sheet(forms.render_sheet(form, values, copy_index), rng)
            frame = forms.photograph_scene(forms.lay_sheet(desk, sheet, pose), rng)
            alignment, duration = measure_milliseconds(partial(template.align, frame, regions))
            times["align"].append(duration)
            for name, each in (("read the frame", frame), ("read one number", plain_frame)):
                times[name].append(measure_milliseconds(partial(reader.read, each))[1])
            if alignment is None:
                continue
            actual = transform_points(corners, alignment.template_to_image @ to_template)
            error = np.abs(actual - transform_points(corners, pose)).max()
            counts["aligned" if error <= MAX_POSITION_ERROR else "misplaced"] += 1
            results = read_aligned_regions(reader, template, regions, alignment)
            for result, value in zip(results, values, strict=True):
                outcome = "right" if result.text == value else "wrong" if result.text else "empty"
                counts[f"fields {'flagged' if result.flag_reason else outcome}"] += 1
        other_forms = {
            "other layout": forms.make_form(form_seed + 500),
            "other text": replace(form, text_seed=form_seed + 500),
            "one field moved": form.move_field(index % 3, 70),
        }
        for name, other in other_forms.items():
            sheet = forms.render_sheet(other, other.sample_values(rng))
            scene = forms.lay_sheet(desk, sheet, forms.sample_pose(other, rng))
            is_flagged = template.align(forms.photograph_scene(scene, rng), regions) is None
            counts[f"{name} {'flagged' if is_flagged else 'ACCEPTED'}"] += 1
    print(f"{FORM_COUNT * COPY_COUNT} copies and {3 * FORM_COUNT} other forms:")
    for name, count in sorted(counts.items()):
        print(f"  {name}: {count}")
    for name, durations in times.items():
        print(f"  {name}: median {median(durations):.1f} ms, mean {mean(durations):.1f} ms")


def measure_tracking(reader: Reader, seed: int) -> None:
    rng, form, desk = np.random.default_rng(seed), forms.make_form(seed), forms.render_desk(seed)
    image, to_template = forms.render_template(form, rng, False, True, desk)
    tracker = SheetTracker(reader, FormTemplate(image), form.get_regions(to_template), 4)
    expected = [form.sample_values(rng) for _ in range(SHEET_COUNT)]
    for index in range(1, SHEET_COUNT, 3):  # a third repeat the last sheet's score, or every value
        first_repeated = index % 2
        expected[index][first_repeated:] = expected[index - 1][first_repeated:]
    updates = map(tracker.process_frame, forms.generate_stack_frames(form, expected, rng, desk))
    records = [[each.text for each in update.results] for update in updates if update.is_new_sheet]
    exact_count = sum(record == values for record, values in zip(records, expected, strict=False))
    print(
        f"{SHEET_COUNT} stacked sheets: {len(records)} records, "
        f"{sum(map(all, records))} complete, {exact_count} exact"
    )


def main() -> None:
    cv2.setNumThreads(1)
    reader, seed = Reader(), int(sys.argv[1]) if len(sys.argv) > 1 else 1
    measure_alignment(reader, seed)
    measure_tracking(reader, seed)


if __name__ == "__main__":
    main()
