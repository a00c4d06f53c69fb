"""Generated test images. Independent of inkread_train, so that device tests run on a Pi."""

import cv2
import numpy as np

# Each stroke is a spline through "xy" points on a grid 9 units high. "!" marks a corner, and "|"
# separates strokes.
CHARACTER_STROKES = {
    "0": "40 12 05 18 39 57 64 51 30 21",
    "1": "30 39",
    "2": "12 20 40 52 35 09! 69",
    "3": "11 30 51 43 24! 45 57 39 08",
    "4": "40 06! 66 | 40 49",
    "5": "50 10! 04! 33 55 57 39 08",
    "6": "40 22 05 18 39 57 45 26 08",
    "7": "00 60! 29",
    "8": "51 30 11 23 46 48 29 07 25 43 51",
    "9": "51 30 11 03 24 43 51! 55 49",
    ".": "08 19",
    ",": "18 09",
    "-": "05 45",
    ":": "03 13 | 07 17",
    "/": "50 09",
    "+": "14 74 | 41 47",
    "=": "03 63 | 06 66",
    "x": "03 58 | 53 08",
    "A": "09 30! 69 | 15 55",
    "N": "09 00! 59! 50",
    "E": "50 00! 09! 59 | 04 44",
    "M": "09 00! 35! 60! 69",
}
POINT_JITTER = 0.12  # grid units
SUBPIXEL_BITS = 4


def sample_stroke(stroke, rng):
    """Return points along a Catmull-Rom spline through the jittered control points of `stroke`."""
    tokens = stroke.split()
    points = np.array([(int(token[0]), int(token[1])) for token in tokens], float)
    points += rng.normal(0, POINT_JITTER, points.shape)
    is_corner = [
        index in (0, len(tokens) - 1) or "!" in token for index, token in enumerate(tokens)
    ]
    t = np.linspace(0, 1, 5, endpoint=False)[:, None]
    segments = []
    for index in range(len(points) - 1):
        start, end = points[index : index + 2]
        chord = end - start
        start_tangent = chord if is_corner[index] else (end - points[index - 1]) / 2
        end_tangent = chord if is_corner[index + 1] else (points[index + 2] - start) / 2
        bend = (1 - t) * (start_tangent - chord) - t * (end_tangent - chord)
        segments.append(start + t * chord + t * (1 - t) * bend)
    return np.vstack([*segments, points[-1]])


def render_text_mask(
    text,
    height=60,
    size=(640, 480),
    stroke_width=None,
    gap=0.25,
    pitch=1.8,
    tilt=0,
    seed=0,
    position=None,
):
    """Return white `text` on black, centered unless `position` gives its top-left corner.

    `gap` (between characters) and `pitch` (between lines) are multiples of `height`. `tilt` is in
    degrees.
    """
    rng, unit, paths = np.random.default_rng(seed), height / 9, []
    for row, line in enumerate(text.split("\n")):
        left = 0.0
        for character in line:
            if character == " ":
                left += height * 0.95
                continue
            strokes = [sample_stroke(each, rng) for each in CHARACTER_STROKES[character].split("|")]
            strokes = [stroke @ np.array([[0.9, 0], [-0.06, 1]]) * unit for stroke in strokes]
            start, end = np.percentile(np.concatenate(strokes)[:, 0], [0, 100])
            if character == ",":
                strokes = [np.array([[end, 8 * unit], [start, 11 * unit]])]
            paths += [stroke + np.array([left - start, row * pitch * height]) for stroke in strokes]
            left += end - start + gap * height
    canvas = np.zeros(size[::-1], np.uint8)
    if paths:
        points = np.concatenate(paths)
        offset = position or (np.array(size) - points.min(axis=0) - points.max(axis=0)) / 2
        paths = [((path + offset - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32) for path in paths]
        thickness = max(1, round((stroke_width or max(height / 14, 1.4)) - 0.4))
        cv2.polylines(canvas, paths, False, 255, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
    rotation = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), tilt, 1)
    return cv2.warpAffine(canvas, rotation, size) if tilt else canvas


def composite_on_paper(mask, paper=215, darkness=0.75, noise=2, seed=0):
    """Return `mask` as dark ink on paper of gray level `paper`, with Gaussian `noise`."""
    image = paper * (1 - darkness * mask / 255)
    image = image + np.random.default_rng(seed).normal(0, noise, mask.shape)
    return image.clip(0, 255).astype(np.uint8)


def render_photo(text, **options):
    """Return `text` on paper. `options` are those of render_text_mask."""
    return composite_on_paper(render_text_mask(text, **options))


def save_image(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())
    return path


def save_video(path, frames, fps=30):
    frames = list(frames)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), fps, frames[0].shape[::-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    writer.release()
    return path
