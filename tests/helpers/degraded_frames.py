"""Seeded frames with one defect each, and a distractor that must not affect the hint."""

import cv2
import numpy as np

from helpers.images import render_text_mask

DEFECTS = ("none", "blank", "small", "blurred", "dark")
DISTRACTORS = ("none", "edge", "bright spot", "line")


def render_degraded_frame(defect, distractor, seed):
    rng = np.random.default_rng([seed, DEFECTS.index(defect), DISTRACTORS.index(distractor)])
    width, height = ((640, 480), (1280, 720))[seed % 2]
    digit_height = rng.uniform(4, 10) if defect == "small" else rng.uniform(20, 70)
    text = "" if defect == "blank" else "".join(rng.choice(list("0123456789"), rng.integers(2, 7)))
    # Drawn at twice the size, so that small strokes are thinner than a pixel, as in a camera.
    mask = render_text_mask(
        text, 2 * digit_height, (2 * width, 2 * height), tilt=rng.uniform(-4, 4), seed=seed
    )
    frame = cv2.resize(mask, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)
    paper = rng.uniform(8, 40) if defect == "dark" else rng.uniform(130, 230)
    frame = paper * (1 - rng.uniform(0.5, 0.9) * frame / 255) * np.linspace(0.85, 1, width)
    blur = digit_height * rng.uniform(0.1, 0.2) if defect == "blurred" else rng.uniform(0.4, 0.9)
    frame = cv2.GaussianBlur(frame.astype(np.float32), (0, 0), blur)
    if distractor == "edge":
        frame[:, : width // 8] *= 0.3
    elif distractor == "bright spot":
        cv2.circle(frame, (width // 6, height // 5), int(rng.integers(4, 50)), 255, -1)
    elif distractor == "line":
        cv2.line(frame, (0, height // 8), (width, height // 5), paper * 0.2, 3)
    noise = rng.standard_normal(frame.shape, np.float32) * rng.uniform(1, 4)
    return (frame + noise).clip(0, 255).astype(np.uint8)
