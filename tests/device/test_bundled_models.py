"""What the bundled models read in generated images: one case for each known cause of failure."""

from pathlib import Path
from zipfile import ZipFile

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from helpers.images import composite_on_paper, render_photo, render_text_mask
from inkread import Box, Reader
from inkread.assets import SAMPLE_PATH, SAMPLE_TEXT
from inkread.detection.multiscale import MAX_PIXEL_COUNT

Y, X = np.mgrid[:480, :640]


@pytest.mark.parametrize("model", ["strip", "glyph"])
def test_sample_image_reads_as_documented(model):
    assert Reader(model).read(SAMPLE_PATH).text == SAMPLE_TEXT


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("0123456789", "0123456789"),
        ("12.5 -7\n300", "12.5 -7\n300"),
        ("4,25", "4,25"),
        ("36+24=", "36 24"),
        ("3x5", "3 5"),
        ("350.-", "350"),
        ("7 1 2\n5 6 8", "7 1 2\n5 6 8"),
        ("NAME 42", "42"),
        ("NAME", ""),
        ("", ""),
    ],
)
def test_numbers_are_kept_and_words_and_operators_dropped(reader, written, expected):
    assert reader.read(render_photo(written, height=48)).text == expected


def render_ruled_paper(has_columns):
    lines = (Y % 40 == 0) | (has_columns & (X % 40 == 0))
    return composite_on_paper(render_text_mask("2735"), paper=215 - 70 * lines)


def render_sheet_on_desk():
    desk = cv2.resize(np.random.default_rng(0).integers(20, 160, (30, 8), np.uint8), (640, 480))
    desk[110:370, 130:510] = render_photo("2735")[110:370, 130:510]
    return desk


def render_boxed_number():
    return composite_on_paper(
        cv2.rectangle(render_text_mask("2735"), (170, 180), (470, 300), 255, 3)
    )


CONDITIONS = {
    "hard shadow": lambda: composite_on_paper(
        render_text_mask("2735"), paper=215 - 120 * (X + Y > 560)
    ),
    "glare": lambda: cv2.add(render_photo("2735"), np.uint8(60 * np.exp(-((X - 300) ** 2) / 5000))),
    "faint pencil": lambda: composite_on_paper(
        render_text_mask("2735", stroke_width=2), darkness=0.13, noise=1.5
    ),
    "thin pen": lambda: render_photo("2735", height=150, stroke_width=1.5),
    "marker": lambda: render_photo("2735", height=110, stroke_width=17),
    "chalk": lambda: ~render_photo("2735"),
    "ruled": lambda: render_ruled_paper(False),
    "squared": lambda: render_ruled_paper(True),
    "boxed": render_boxed_number,
    "desk": render_sheet_on_desk,
    "hand": lambda: cv2.ellipse(render_photo("2735"), (620, 440), (170, 70), 30, 0, 360, 110, -1),
    "broken strokes": lambda: composite_on_paper(
        render_text_mask("2735", height=90) * ((X + Y) % 23 > 2)
    ),
    "tilted up": lambda: render_photo("2735", tilt=20),
    "tilted down": lambda: render_photo("2735", tilt=-20),
    "touching": lambda: render_photo("2735", gap=-0.02),
    "12 pixels": lambda: render_photo("2735", height=12),
    "small in a large photo": lambda: render_photo("2735", height=22, size=(3000, 2000)),
    "tight crop": lambda: render_photo("2735", height=28, size=(98, 34)),
    "blurred": lambda: cv2.GaussianBlur(render_photo("2735"), (0, 0), 3),
    "red ink": lambda: np.dstack([render_photo("2735")] * 2 + [render_photo("")]),
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_number_is_read_under_camera_condition(reader, condition):
    assert reader.read(CONDITIONS[condition]()).text == "2735"


@pytest.mark.parametrize("digit", "2479")
def test_frame_filling_digit_is_read(reader, digit):
    assert (
        reader.read(render_photo(digit, height=430, size=(480, 480), stroke_width=9)).text == digit
    )


@pytest.mark.parametrize("text", ["88888\n66666\n30303", "2\n3\n4\n5\n6"])
@pytest.mark.parametrize(("height", "pitch"), [(56, 1.3), (36, 1.2)])
def test_closely_spaced_lines_are_separated(reader, text, height, pitch):
    assert reader.read(render_photo(text, height=height, pitch=pitch)).text == text


@pytest.mark.parametrize("height", [18, 22, 28])
def test_small_text_beside_large_text_is_read(reader, height):
    mask = render_text_mask("2735", height=80, position=(120, 80)) | render_text_mask(
        "486", height=height, position=(200, 330)
    )
    assert reader.read(composite_on_paper(mask)).text == "2735\n486"


def test_tilted_lines_keep_their_order(reader):
    text = "120 345\n678 902"
    assert reader.read(render_photo(text, height=44, tilt=16)).text == text


@pytest.mark.parametrize(
    ("height", "pitch", "size"),
    [(22, 1.8, (1000, 1200)), (16, 1.6, (1280, 960)), (40, 1.6, (3000, 2200))],
)
def test_full_page_is_read(reader, height, pitch, size):
    rng = np.random.default_rng(1)
    text = "\n".join(" ".join(map(str, rng.integers(2000, 9999, 8))) for _ in range(25))
    actual = reader.read(render_photo(text, height=height, pitch=pitch, size=size)).text
    assert len(actual.split("\n")) == 25
    assert sum(map(str.__eq__, actual.split(), text.split())) >= 196


def test_printed_digits_are_read(reader):
    page = Image.new("L", (640, 200), 230)
    ImageDraw.Draw(page).text((60, 60), "1234567890", 20, ImageFont.load_default(70))
    assert reader.read(np.asarray(page)).text == "1234567890"


def test_crossed_out_digit_is_masked(reader):
    mask = render_text_mask("285", height=80)
    scribble = [(298 + 50 * (n % 2), 203 + 13 * n) for n in range(7)]
    assert (
        reader.read(
            composite_on_paper(cv2.polylines(mask, [np.int32(scribble)], False, 255, 5))
        ).text
        == "2?5"
    )


def test_digits_below_min_confidence_are_masked():
    (number,) = Reader(min_confidence=1).read(render_photo("2735")).numbers
    assert number.text == "????"
    assert [digit.guess for digit in number.digits] == list("2735")


@pytest.mark.parametrize(
    "image",
    [
        np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8),
        np.uint8((X // 3 + Y // 3) % 2 * 200),
        np.uint8(215 - 90 * (Y % 30 < 2)),
        np.zeros((480, 640), np.uint8),
    ],
    ids=["noise", "texture", "rules", "black"],
)
def test_image_without_text_gives_empty_reading(reader, image):
    result = reader.run_pipeline(image)
    assert result.reading.numbers == ()
    assert len(result.regions) < 10  # each would cost a recognizer inference


@pytest.mark.parametrize("model", ["strip", "glyph"])
@pytest.mark.parametrize("scale", [1, 5])
def test_boxes_are_in_input_pixels(model, scale):
    mask = render_text_mask(
        "2735",
        height=60 * scale,
        size=(640 * scale, 480 * scale),
        position=(90 * scale, 70 * scale),
    )
    (number,) = (
        Reader(model).read(cv2.imencode(".jpg", composite_on_paper(mask))[1].tobytes()).numbers
    )
    assert np.allclose(number.box, cv2.boundingRect(mask), atol=9 * scale)
    lefts = [digit.box.x for digit in number.digits]
    assert lefts == sorted(set(lefts))


@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 99))
def test_any_shape_is_read_with_boxes_inside_it(reader, height, width, seed):
    image = render_photo("40 7", height=30, size=(300, 300), seed=seed, position=(seed - 10, 3))[
        :height, :width
    ]
    for number in reader.read(image).numbers:
        for x, y, box_width, box_height in [number.box, *(digit.box for digit in number.digits)]:
            assert 0 <= x < x + box_width <= width and 0 <= y < y + box_height <= height


@pytest.mark.parametrize("text", ["12,5", "83,5", "1.09"])
def test_decimal_separator_between_close_digits_is_kept(reader, text):
    actual = reader.read(render_photo(text, height=20, size=(70, 36), gap=0.1)).text
    assert actual.replace(",", ".") == text.replace(",", ".")


def test_widely_spaced_digits_in_a_cell_form_one_number(reader):
    assert reader.read(render_photo("47", height=18, size=(64, 34), gap=0.6)).text == "47"


def test_close_rows_of_short_numbers_are_not_one_large_character(reader):
    text = "12\n45\n80\n33"
    assert reader.read(render_photo(text, height=32, pitch=1.2)).text == text


def test_no_pass_over_a_large_blank_image_exceeds_the_pixel_limit(reader, monkeypatch):
    sizes, predict_image = [], reader.detection_model.predict_image
    monkeypatch.setattr(
        reader.detection_model, "predict_image", lambda x: sizes.append(x.size) or predict_image(x)
    )
    assert reader.read(np.full((3000, 4000), 200, np.uint8)).text == ""
    assert 0 < max(sizes) <= MAX_PIXEL_COUNT


def test_isolated_digit_with_long_stem_is_read(reader):
    mask = cv2.ellipse(np.zeros((800, 560), np.uint8), (250, 95), (32, 36), 0, 0, 360, 255, 5)
    assert reader.read(~cv2.line(mask, (283, 65), (286, 215), 255, 5)).text == "9"


def test_isolated_plain_one_is_kept(reader):
    images = [render_photo("8   1   9   8", height=44, seed=seed) for seed in range(10)]
    assert [reader.read(image).text for image in images] == ["8 1 9 8"] * 10


def test_28_pixel_images_are_read(reader):
    """The digits are generated here, so no bundled model has trained on them."""
    labels = [str(index % 10) for index in range(50)]
    images = [
        render_text_mask(label, height=18, size=(28, 28), stroke_width=2.5, seed=seed)
        for seed, label in enumerate(labels)
    ]
    texts = [reading.text for reading in reader.read_batch(images)]
    assert np.mean(np.array(texts) == labels) >= 0.94


def test_dense_clutter_is_not_all_recognized(reader):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 1, (720, 1280)), (0, 0), 3)
    result = reader.run_pipeline(np.where(noise > 1.3 * noise.std(), 40, 220).astype(np.uint8))
    assert result.reading.text == ""
    assert sum(bool(segment.characters) for segment in result.segments) <= 32 < len(result.regions)


def test_fields_by_held_out_writers_are_read_as_written(reader):
    """train/bundled/render_test_fields.py drew the fixture from the QMNIST and UJI digits."""
    with ZipFile(Path(__file__).parents[1] / "fixtures" / "held_out_fields.zip") as archive:
        pairs = [(reader.read(archive.read(f)).text, f.comment.decode()) for f in archive.filelist]
    matches = [actual.replace(",", ".") == expected.replace(",", ".") for actual, expected in pairs]
    assert np.mean(matches) >= 0.53  # the 0.1.0 models read 0.51


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_rotated_page_reads_the_same_with_boxes_in_its_own_pixels(reader, quarter_turns):
    mask = np.rot90(render_text_mask("2735\n4472", height=50, position=(60, 50)), quarter_turns)
    reading = reader.read(composite_on_paper(np.ascontiguousarray(mask)))
    assert reading.text == "2735\n4472"
    union = Box.compute_union(number.box for number in reading.numbers)
    assert np.allclose(union, cv2.boundingRect(np.ascontiguousarray(mask)), atol=9)


@pytest.mark.parametrize("text", [".5", "-.75", "14:30", "12/03/2026", "3/4"])
def test_marks_are_read_as_written(reader, text):
    assert reader.read(render_photo(text, height=48)).text == text


def test_unbroken_line_of_1360_digits_is_read_whole(reader):
    font, digits = ImageFont.load_default(28), "2035846792" * 136
    line = Image.new("L", (round(font.getlength(digits)) + 40, 60), 230)
    ImageDraw.Draw(line).text((20, 12), digits, 20, font)
    assert "".join(reader.read(np.asarray(line)).text.split()) == digits
