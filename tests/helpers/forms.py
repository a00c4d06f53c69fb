"""Generated forms: a printed layout, sheets filled in by hand, and photos of them on a desk."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from helpers.images import render_text_mask
from inkread.forms.homography import make_scaling, transform_box
from inkread.geometry import Box
from inkread.regions import Region

WORDS = [
    "Account",
    "Address",
    "Amount",
    "Answer",
    "Batch",
    "Class",
    "Count",
    "Customer",
    "Delivery",
    "Explain",
    "Form",
    "Grade",
    "Height",
    "Invoice",
    "Item",
    "Length",
    "Meter",
    "Number",
    "Order",
    "Paper",
    "Quantity",
    "Question",
    "Reading",
    "Record",
    "Result",
    "Sample",
    "Score",
    "Section",
    "Station",
    "Student",
    "Test",
    "Total",
    "Volume",
    "Weight",
    "and",
    "each",
    "for",
    "in",
    "of",
    "the",
    "with",
    "your",
]
STYLES = ("box", "underline", "comb", "grid")
FRAME_SIZE = (1280, 720)


@dataclass(frozen=True)
class Form:
    size: tuple[int, int]
    style: str
    fields: tuple[tuple[str, Box, int], ...]  # name, box and digit count
    text_seed: int

    def get_regions(self, sheet_to_template=None):
        homography = np.eye(3) if sheet_to_template is None else sheet_to_template
        return [
            Region(
                name, transform_box(Box(x - 6, y - 6, width + 12, height + 12), homography), count
            )
            for name, (x, y, width, height), count in self.fields
        ]

    def sample_values(self, rng):
        return [str(rng.integers(10 ** (count - 1), 10**count)) for _, _, count in self.fields]

    def move_field(self, index, offset):
        name, box, count = self.fields[index]
        moved = (name, box._replace(x=box.x + offset), count)
        return replace(self, fields=(*self.fields[:index], moved, *self.fields[index + 1 :]))


def make_form(seed, style=None):
    rng = np.random.default_rng(seed)
    size = (1000, 700) if rng.random() < 0.6 else (760, 1000)
    x, y = int(rng.integers(260, 330)), int(rng.integers(110, 190))
    counts = {"student": 5, "score": 2, "room": 3}
    pitch = int(rng.integers(96, 120))
    fields = [
        (name, Box(x, y + index * pitch, 62 * count, 76), count)
        for index, (name, count) in enumerate(counts.items())
    ]
    return Form(size, style or STYLES[seed % len(STYLES)], tuple(fields), seed)


def render_sheet(form, values=None, seed=0):
    """Return the flat sheet. `values` has one text for each field; `seed` varies the writing."""
    width, height = form.size
    sheet, rng = np.full((height, width), 255, np.uint8), np.random.default_rng(form.text_seed)

    def print_words(count, x, y, scale):
        text = " ".join(rng.choice(WORDS, count))
        cv2.putText(sheet, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, 20, 2, cv2.LINE_AA)

    print_words(4, 50, 70, 1.2)
    for _, (x, y, box_width, box_height), count in form.fields:
        print_words(1, 50, y + 48, 0.9)
        top = y + box_height if form.style == "underline" else y
        cv2.rectangle(sheet, (x, top), (x + box_width, y + box_height), 20, 2)
        for index in range(1, count if form.style == "comb" else 0):
            cv2.line(sheet, (x + 62 * index, y), (x + 62 * index, y + box_height), 20, 2)
    row_tops = range(y + box_height + 30, height - 70, 44)
    for top in row_tops:
        print_words(2 if form.style == "grid" else rng.integers(2, 6), 56, top + 30, 0.7)
        for left in range(width - 130, 300 if form.style == "grid" else width, -80):
            cv2.rectangle(sheet, (left, top), (left + 80, top + 44), 20, 2)
    for index, ((_, box, _), value) in enumerate(zip(form.fields, values or (), strict=False)):
        parts = list(value) if form.style == "comb" else [value]
        part_width = 62 if form.style == "comb" else box.width
        for part_index, part in enumerate(parts):
            writing_seed = [seed, index, part_index]
            mask = render_text_mask(part, 48, (part_width, box.height), seed=writing_seed)
            shift = np.random.default_rng(writing_seed).integers(-5, 6, 2)
            x, y = box.x + part_index * part_width + shift[0], box.y + shift[1]
            area = sheet[y : y + box.height, x : x + part_width]
            area[:] = area * (1 - 0.75 * mask / 255)
    return sheet


def sample_pose(form, rng, max_shift=0.1, max_angle=15, max_perspective=0.05, is_inverted=False):
    """Return a homography from the sheet to a frame. Shift and perspective are fractions."""
    size = np.array(form.size, float)
    scale = rng.uniform(0.78, 0.9) * FRAME_SIZE[1] / size[1]
    angle = np.radians(rng.uniform(-max_angle, max_angle) + 180 * is_inverted)
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size
    distorted = corners + rng.uniform(-max_perspective, max_perspective, (4, 2)) * size
    center = np.array(FRAME_SIZE) * (0.5 + rng.uniform(-max_shift, max_shift, 2))
    placed = (distorted - size / 2) @ rotation * scale + center
    return cv2.getPerspectiveTransform(corners.astype(np.float32), placed.astype(np.float32))


def render_desk(seed=0):
    """Return a textured desk, which has keypoints of its own that do not move with the sheet."""
    rng = np.random.default_rng(seed)
    grain = cv2.resize(rng.normal(0, 14, (90, 24)), FRAME_SIZE, interpolation=cv2.INTER_CUBIC)
    desk = (rng.uniform(70, 170) + grain).clip(0, 255).astype(np.uint8)
    for _ in range(12):
        position = (int(rng.integers(0, 1200)), int(rng.integers(0, 720)))
        cv2.putText(desk, str(rng.choice(WORDS)), position, cv2.FONT_HERSHEY_SIMPLEX, 1, 30, 2)
    return desk


def lay_sheet(scene, sheet, pose):
    """Return `scene` with `sheet` on top of it."""
    return cv2.warpPerspective(
        cv2.GaussianBlur(sheet, (3, 3), 0),
        pose,
        FRAME_SIZE,
        scene.copy(),
        borderMode=cv2.BORDER_TRANSPARENT,
    )


def photograph_scene(scene, rng, max_blur=1.3, min_light=0.55):
    """Add uneven light, blur, noise and JPEG compression."""
    light = cv2.resize(rng.uniform(min_light, 0.95, (2, 3)).astype(np.float32), FRAME_SIZE)
    image = cv2.GaussianBlur(scene * light, (0, 0), rng.uniform(0.4, max_blur))
    image += 3 * rng.standard_normal(image.shape, np.float32)
    encoded = cv2.imencode(".jpg", cv2.convertScaleAbs(image), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)


def render_template(form, rng, is_scan, is_filled, desk):
    """Return the template image, and the homography from the sheet to it."""
    sheet = render_sheet(form, form.sample_values(rng) if is_filled else None, seed=10**6)
    if is_scan:
        return cv2.resize(sheet, None, fx=2, fy=2), make_scaling(2)
    pose = sample_pose(form, rng, max_shift=0.02, max_angle=2, max_perspective=0.01)
    return photograph_scene(lay_sheet(desk, sheet, pose), rng), pose


def cover_with_hand(scene, center):
    return cv2.ellipse(scene.copy(), (center, (260, 520), 20), 120, cv2.FILLED)


def generate_stack_frames(form, records, rng, desk, rest_frame_count=10):
    """Yield a clip in which a hand lays a sheet for each of `records` on top of the last one."""
    scene, light_seed = desk, rng.integers(2**32)
    for index, values in enumerate(records):
        sheet = render_sheet(form, values, seed=index)
        pose = sample_pose(form, rng, max_shift=0.03, max_angle=5, max_perspective=0.005)
        scenes = [
            cover_with_hand(
                lay_sheet(scene, sheet, make_scaling(1, -offset) @ pose), (900 + offset, 600)
            )
            for offset in (500, 250, 80)
        ]
        scene = lay_sheet(scene, sheet, pose)
        scenes += [cover_with_hand(scene, (1000, 700)), scene]
        *moving, resting = (
            photograph_scene(each, np.random.default_rng(light_seed)) for each in scenes
        )
        yield from moving
        for _ in range(rest_frame_count):
            yield cv2.add(resting, rng.integers(0, 6, resting.shape, np.uint8))


def curl_sheet(sheet, rng, max_offset=4):
    """Bend `sheet` by up to `max_offset` pixels, in a way that no homography undoes."""
    height, width = sheet.shape
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    offsets = rng.uniform(-max_offset, max_offset) * np.sin(x[0] / width * 5 + rng.uniform(0, 6))
    map_y = y + offsets.astype(np.float32)
    return cv2.remap(sheet, x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
