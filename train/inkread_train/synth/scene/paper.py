"""Paper backgrounds: grain, creases, rules, patterns and form borders."""

import math

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray, to_float32
from inkread_train.synth.handwriting.pens import draw_paths
from inkread_train.synth.sampler import RandomSampler


def render_paper(sampler: RandomSampler, shape: tuple[int, int], darkness: float) -> Array:
    """Return reflectance around 1, with less contrast than ink of this `darkness`."""
    sheet = np.ones(shape, np.float32)
    if sampler.sample_bernoulli(0.6):
        grain = sampler.sample_smooth_noise(
            shape, sampler.sample_log_uniform(1, 5), sampler.sample_log_uniform(0.4, 3)
        )
        sheet += grain * (darkness * sampler.sample_log_uniform(0.008, 0.07))
    if sampler.sample_bernoulli(0.35):
        sheet += sampler.sample_smooth_noise(shape, sampler.sample_log_uniform(8, 50)) * (
            darkness * sampler.sample_log_uniform(0.02, 0.1)
        )
    if sampler.sample_bernoulli(0.2):
        creases = np.abs(
            sampler.sample_smooth_noise(
                shape, sampler.sample_log_uniform(25, 110), sampler.sample_log_uniform(0.4, 2.5)
            )
        )
        sheet += np.sqrt(creases) * (darkness * sampler.uniform(-0.45, 0.45))
    return sheet


def render_ruling(
    sampler: RandomSampler, shape: tuple[int, int], height: float, angle: float
) -> ImageArray:
    """Return a mask of ruled or squared lines, for text of `height` pixels at `angle` radians."""
    lines = np.zeros(shape, np.uint8)
    kind = sampler.sample_weighted({"ruled": 5, "squared": 4, "upright": 1})
    pitch = (
        max(height * sampler.sample_log_uniform(0.45, 2.4), 5)
        if sampler.sample_bernoulli(0.7)
        else sampler.sample_log_uniform(4, 50)
    )
    angle += sampler.gauss(0, 0.03 if sampler.sample_bernoulli(0.9) else 0.4)
    thickness, bow = (
        sampler.sample_weighted({1.0: 6, 2.5: 2 if pitch > 20 else 0}),
        sampler.gauss(0, 3),
    )
    if kind != "upright":
        draw_paths(lines, _compute_parallel_paths(sampler, shape, pitch, angle, bow), thickness)
    if kind != "ruled":
        draw_paths(
            lines,
            _compute_parallel_paths(sampler, shape, pitch, angle + math.pi / 2, bow),
            thickness,
        )
    elif sampler.sample_bernoulli(0.3):
        draw_paths(
            lines,
            _compute_parallel_paths(sampler, shape, shape[1], angle + math.pi / 2, bow),
            thickness,
        )
    return fade_randomly(sampler, lines)


def render_security_pattern(
    sampler: RandomSampler, shape: tuple[int, int], height: float
) -> ImageArray:
    """Return a mask of the fine waves, hatching or dots of cheques and tickets."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    pattern = np.zeros(shape, np.float32)
    dotted = sampler.sample_bernoulli(0.2)
    for _ in range(sampler.sample_weighted({1: 3, 2: 2})):
        angle = (
            sampler.gauss(0, 0.35) if sampler.sample_bernoulli(0.7) else sampler.uniform(0, math.pi)
        )
        pitch = max(height * sampler.sample_log_uniform(0.08, 0.35), 2.4)
        waves = (
            sampler.uniform(0, 0.2)
            * height
            * np.sin(x / (height * sampler.sample_log_uniform(0.3, 3)) + sampler.random() * 7)
        )
        across = to_float32(y * math.cos(angle)) + to_float32(x * math.sin(angle) + waves)
        across += sampler.sample_smooth_noise(shape, height * 2) * (
            height * sampler.uniform(0, 0.12)
        )
        lines = (np.sin(across * np.float32(2 * math.pi / pitch)) + 1) / 2
        lines *= lines
        if dotted:
            lines *= np.sin(np.float32(x * sampler.uniform(0.6, 2))) > 0
        pattern = np.maximum(pattern, lines)
    return fade_randomly(sampler, (pattern * 255).astype(np.uint8))


def render_cell_borders(
    sampler: RandomSampler, shape: tuple[int, int], corners: Array, height: float
) -> ImageArray:
    """Return a mask of some borders of a cell around `corners`, given clockwise from top left."""
    lines = np.zeros(shape, np.uint8)
    style = sampler.sample_weighted({"cell": 4, "table": 3, "baseline": 3})
    for side in range(4):
        if (side != 2) if style == "baseline" else sampler.sample_bernoulli(0.3):
            continue
        start, end = corners[side], corners[(side + 1) % 4]
        along = (end - start) / np.hypot(*(end - start))
        outward = np.array([along[1], -along[0]])
        distance = sampler.uniform(0.25, 1.3) if side % 2 else sampler.uniform(-0.15, 0.6)
        if style == "baseline":
            distance = sampler.uniform(-0.25, 0.3)
        overshoot = along * height * (sampler.uniform(0.9, 1.6) if style == "cell" else 30)
        path = np.stack([start - overshoot, end + overshoot]) + outward * distance * height
        path += sampler.sample_white_noise(2, 2) * height * 0.04
        draw_paths(lines, [path], sampler.uniform(1, 1.5 + height / 18), sampler.uniform(110, 255))
        if sampler.sample_bernoulli(0.15):
            draw_paths(lines, [path + outward * height * sampler.uniform(0.1, 0.3)], 1)
    if sampler.sample_bernoulli(0.15):
        lines = make_dotted(sampler, lines, height)
    return fade_randomly(sampler, lines)


def make_dotted(sampler: RandomSampler, lines: ImageArray, height: float) -> ImageArray:
    """Return the mask `lines` with its solid lines broken into dots or dashes."""
    y, x = np.ogrid[: lines.shape[0], : lines.shape[1]]
    period = max(3, round(height * sampler.uniform(0.12, 0.45)))
    dotted: ImageArray = lines * ((x + y) % period < period / 2)
    return dotted


def _compute_parallel_paths(
    sampler: RandomSampler, shape: tuple[int, int], pitch: float, angle: float, bow: float
) -> list[Array]:
    radius = math.hypot(*shape) / 2
    along = np.linspace(-radius, radius, 7)
    offsets = np.arange(-radius + sampler.random() * pitch, radius, pitch)[:, None]
    across = offsets * (1 + along / radius * sampler.gauss(0, 0.04)) + bow * (along / radius) ** 2
    cos, sin = math.cos(angle), math.sin(angle)
    x, y = shape[1] / 2 + cos * along - sin * across, shape[0] / 2 + sin * along + cos * across
    return list(np.stack([x, y], axis=2))


def fade_randomly(sampler: RandomSampler, lines: ImageArray) -> ImageArray:
    wear = 0.8 + sampler.uniform(0, 0.3) * sampler.sample_smooth_noise(
        lines.shape, sampler.sample_log_uniform(3, 60)
    )
    worn: ImageArray = cv2.multiply(lines, wear.clip(0, 1), dtype=cv2.CV_8U)
    return worn


def render_punch_holes(sampler: RandomSampler, shape: tuple[int, int]) -> ImageArray:
    """Return a mask of punch holes or the loops of a spiral binding, along one edge."""
    holes = np.zeros(shape, np.uint8)
    radius = sampler.sample_log_uniform(2, 14)
    pitch, axis = radius * sampler.sample_log_uniform(3, 14), sampler.sample_weighted({0: 2, 1: 1})
    across = (
        sampler.choice([sampler.uniform(0.03, 0.2), sampler.uniform(0.8, 0.97)]) * shape[1 - axis]
    )
    slope, interior = sampler.gauss(0, 0.04), sampler.sample_weighted({255: 3, 140: 1, 50: 1})
    for along in np.arange(sampler.uniform(0, pitch), shape[axis], pitch).tolist():
        center = (round(across + slope * along), round(along))[:: 1 - 2 * axis]
        cv2.circle(holes, center, round(radius), 255, -1, cv2.LINE_AA)
        cv2.circle(
            holes, (center[0] + 1, center[1] + 1), round(radius) - 1, interior, -1, cv2.LINE_AA
        )
    return holes
