"""The public Python API."""

import io
import pickle
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import inkread
from helpers.documents import save_pages
from helpers.images import composite_on_paper, render_photo, render_text_mask, save_image
from inkread import InkreadError, Reader, Region
from inkread.inference.model import TFLiteModel
from inkread.inference.paths import resolve_model_path
from inkread.results import parse_value

IMAGE = render_photo("2735", size=(320, 160))


@pytest.mark.parametrize(
    "convert",
    [
        str,
        Path,
        Path.read_bytes,
        lambda path: bytearray(path.read_bytes()),
        lambda path: io.BytesIO(path.read_bytes()),
        Image.open,
        lambda path: Image.open(path).convert("RGBA"),
        lambda path: np.asarray(Image.open(path).convert("RGB")),
        lambda path: np.asarray(Image.open(path).convert("RGBA")),
        lambda path: np.asfortranarray(IMAGE)[..., None],
    ],
)
def test_every_input_type_gives_the_same_reading(reader, convert):
    reading = reader.read(convert(save_image(Path("a.png"), IMAGE)))
    assert reading.text == "2735" and reading == reader.read(IMAGE)


def test_open_file_is_read_and_left_open(reader):
    with save_image(Path("a.png"), IMAGE).open("rb") as file:
        assert reader.read(file).text == "2735" and not file.closed


@pytest.mark.parametrize("image", [None, 3, [IMAGE], io.StringIO("a.png")])
def test_other_input_types_are_refused(reader, image):
    with pytest.raises(InkreadError, match=f"expected a path.*got {type(image).__name__}"):
        reader.read(image)


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("min_confidence", 80),
        ("min_confidence", "0.5"),
        ("min_confidence", float("nan")),
        ("scaling", "0-1"),
        ("polarity", "dark_on_light"),
        ("threads", 0),
        ("threads", 1.5),
        ("classes", 10),
        ("model", 7),
        ("ink_model", None),
    ],
)
def test_invalid_parameter_is_named_with_its_value(parameter, value):
    with pytest.raises(InkreadError, match=f"{parameter} must be .*got {value!r}"):
        Reader(**{parameter: value})


def test_pages_are_selected_or_all_read(reader):
    path = save_pages(Path("a.pdf"), ["2735", "3350"])
    assert [reading.text for reading in reader.read_pages(path)] == ["2735", "3350"]
    assert reader.read(path, page=2).text == "3350"
    with pytest.warns(UserWarning, match="2 pages") as records:
        assert reader.read(path).text == "2735"
    assert records[0].filename == __file__
    with pytest.raises(InkreadError, match="from 1 to 2"):
        reader.read(path, page=3)


def test_read_batch_keeps_the_order(reader):
    other = render_photo("86", size=(320, 160))
    for images in (iter([IMAGE, save_image(Path("a.png"), other)]), np.stack([IMAGE, other])):
        assert [reading.text for reading in reader.read_batch(images)] == ["2735", "86"]
    for image in ("a.png", Path("a.png"), IMAGE, np.dstack([IMAGE] * 3)):
        with pytest.raises(InkreadError, match="sequence of images"):
            reader.read_batch(image)


def test_read_regions_returns_results_by_name(reader):
    mask = render_text_mask("42", position=(60, 60)) | render_text_mask("375", position=(360, 320))
    regions = [
        Region("score", (20, 20, 250, 150), digits=2),
        Region("id", (320, 280, 300, 150), max=9),
    ]
    results = reader.read_regions(composite_on_paper(mask), regions)
    assert {name: (result.text, result.flag_reason) for name, result in results.items()} == {
        "score": ("42", None),
        "id": ("375", "expected at most 9"),
    }
    assert abs(results["id"].reading.numbers[0].box.x - 360) < 10
    for invalid in (regions * 2, ["score=1,2,3,4"]):
        with pytest.raises(InkreadError, match="regions"):
            reader.read_regions(IMAGE, invalid)


@pytest.mark.parametrize(
    "arguments",
    [
        {"box": (1, 2, 3)},
        {"box": None},
        {"name": ""},
        {"digits": "2"},
        {"min": "1"},
        {"unit": "a,b"},
    ],
)
def test_invalid_region_is_refused(arguments):
    with pytest.raises(InkreadError, match="region"):
        Region(**{"name": "a", "box": (1, 2, 3, 4), **arguments})


def test_user_model_named_like_the_default_reads_without_the_first_stage(monkeypatch):
    shutil.copy(resolve_model_path("strip"), "strip")
    loaded_names, load_model = [], TFLiteModel.load
    monkeypatch.setattr(
        TFLiteModel,
        "load",
        lambda name, *rest: loaded_names.append(name) or load_model(name, *rest),
    )
    assert Reader(Path("strip")).read(IMAGE).text == "2735" and "strip-fast" not in loaded_names
    assert Reader().read(IMAGE).text == "2735" and "strip-fast" in loaded_names


def test_pickled_reader_keeps_its_parameters():
    copy = pickle.loads(pickle.dumps(Reader("glyph", min_confidence=1)))
    assert copy.recognition_model.name == "glyph" and copy.min_confidence == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[("42", "42"), ("007", "7"), ("-7", "-7"), ("21,5", "21.5"), ("12.50", "12.50")],
        *[(".5", "0.5"), ("-.75", "-0.75"), ("0.125", "0.125"), ("1234.567", "1234.567")],
        *[("1.234,50", "1234.50"), ("1,234.50", "1234.50"), ("1,234,567", "1234567")],
        *[
            (text, None)
            for text in ["1,234", "1.234", "1?3", "14:30", "3/4", "12.03.2026", "", "-"]
        ],
    ],
)
def test_number_value(text, expected):
    value = inkread.Number(text, inkread.Box(0, 0, 1, 1), 1.0, ()).value
    assert value is None if expected is None else value.as_tuple() == Decimal(expected).as_tuple()


@given(st.decimals(-(10**9), 10**9, places=2), st.booleans(), st.booleans())
def test_formatted_amount_parses_to_its_value(amount, is_grouped, has_decimal_comma):
    text = format(amount, ",f" if is_grouped else "f")
    if has_decimal_comma:
        text = text.translate(str.maketrans(".,", ",."))
    assert parse_value(text) == amount


def test_every_export_resolves_lazily():
    assert [getattr(inkread, name).__name__ for name in inkread.__all__] == inkread.__all__
    code = "import inkread, sys; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
