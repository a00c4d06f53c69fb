"""`watch` with a template: availability, region changes and `once`."""

from pathlib import Path

import numpy as np
import pytest

from helpers import forms
from helpers.images import save_image
from inkread import InkreadError, watch
from inkread.streaming.sinks.records import RecordSink
from inkread.streaming.sources import base

FORM = forms.make_form(4)
REGIONS, VALUES = FORM.get_regions(), ["27354", "48", "602"]


def render_frame(values):
    pose = forms.sample_pose(FORM, np.random.default_rng(0), max_shift=0.02, max_angle=3)
    return forms.lay_sheet(forms.render_desk(), forms.render_sheet(FORM, values), pose)


def open_stream(reader, frames, **parameters):
    template = save_image(Path("blank.png"), forms.render_sheet(FORM))
    stream = watch(frames, reader=reader, regions=REGIONS, template=template, agree=1, **parameters)
    stream.add_sink(RecordSink(Path("records.csv"), REGIONS))
    return stream


def list_records():
    return [line.split(",")[2:-1] for line in Path("records.csv").read_text().splitlines()[1:]]


def test_outage_withdraws_a_sheet_and_does_not_record_it_twice(reader, monkeypatch):
    monkeypatch.setattr(base, "STALL_TIMEOUT_SECONDS", -1)
    frame = render_frame(VALUES)
    events = list(open_stream(reader, [frame, None, None, frame]))
    assert [event.text for event in events] == [*VALUES, "", "", "", *VALUES]
    assert {event.state for event in events[3:6]} == {"unavailable"}
    assert list_records() == [VALUES]


def test_once_waits_for_a_sheet_without_a_flagged_region(reader):
    frames = [render_frame(["48206", "3", "864"]), render_frame(VALUES)]
    assert [event.text for event in open_stream(reader, frames, once=True)] == VALUES
    assert list_records() == [VALUES]


def test_records_refuse_a_change_of_region_names(reader):
    with open_stream(reader, []) as stream:
        with pytest.raises(InkreadError, match="--records has the columns"):
            stream.set_regions(REGIONS[:2])
        stream.set_regions(REGIONS[::-1])
        assert [status.region for status in stream.get_status().regions] == REGIONS[::-1]
