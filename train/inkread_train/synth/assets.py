"""Drawing the bundled sample image and probe digits."""

import cv2
import numpy as np

from inkread.assets import PROBE_PATH, SAMPLE_PATH, SAMPLE_TEXT
from inkread.charset import DIGITS
from inkread.imaging.codec import encode_image
from inkread.recognition.glyph_normalization import normalize_glyph
from inkread.utils.atomic_write import write_atomically, write_file
from inkread_train.synth.handwriting import templates
from inkread_train.synth.handwriting.pens import draw_paths
from inkread_train.synth.sampler import RandomSampler

# The templates that a model trained only on MNIST also recognizes.
PLAIN_TEMPLATES = {digit: forms[:2] for digit, forms in templates.DIGIT_TEMPLATES.items()} | {
    "7": [templates.DIGIT_TEMPLATES["7"][0], templates.DIGIT_TEMPLATES["7"][2]],
    ".": ["08 19"],
    "-": ["05 45"],
}


def draw_probe(sampler: RandomSampler) -> None:
    labels, images = np.arange(100) % len(DIGITS), []
    for label in labels:
        ink, size = np.zeros((70, 70), np.uint8), (sampler.uniform(4, 6), 6)
        strokes = templates.trace_template(
            sampler.choice(PLAIN_TEMPLATES[DIGITS[label]]), sampler, 0.2
        )
        draw_paths(ink, [stroke * size + 8 for stroke in strokes], sampler.uniform(5, 8))
        images.append(normalize_glyph(ink))
    with write_atomically(PROBE_PATH) as temporary:
        np.savez_compressed(temporary, images=np.stack(images), labels=labels)


def draw_sample(sampler: RandomSampler) -> None:
    """Draw SAMPLE_TEXT in blue ballpoint on ruled paper, under a shadow."""
    shape = (480, 640)
    ink, rules = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    for row, line in enumerate(SAMPLE_TEXT.split("\n")):
        left = 110.0 - 25 * row
        for character in line:
            if character != " ":
                strokes = templates.trace_template(PLAIN_TEMPLATES[character][0], sampler, 0.15)
                paths = [stroke @ np.array([[7.5, 0], [-1, 8.5]]) for stroke in strokes]
                start, end = np.percentile(np.concatenate(paths)[:, 0], [0, 100])
                draw_paths(
                    ink, [path + np.array([left - start, 118 + 160 * row]) for path in paths], 4
                )
                left += end - start
            left += 70 if character == " " else 17
    draw_paths(rules, [np.array([[0, y], [640, y]]) for y in range(42, 480, 80)], 1)
    y, x = np.mgrid[:480, :640]
    light = (
        1
        - 0.3 / (1 + np.exp((700 - x - 0.6 * y) / 35))
        + 0.01 * sampler.sample_smooth_noise(shape, 2)
    )
    image = np.array([236, 243, 246]) * light[..., None]
    for layer, absorbed in ((rules, (0.1, 0.25, 0.35)), (ink, (0.35, 0.75, 0.85))):
        image *= 1 - layer[..., None] / 255 * absorbed
    tilt = cv2.getRotationMatrix2D((320, 240), 3, 1.04)
    tilted = cv2.warpAffine(
        image.clip(0, 255).astype(np.uint8), tilt, (640, 480), borderMode=cv2.BORDER_REFLECT
    )
    write_file(SAMPLE_PATH, encode_image(tilted, ".jpg", 85))
