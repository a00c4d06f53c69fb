"""Stroke rendering with ballpoint, pencil, marker and chalk."""

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread_train.synth.sampler import RandomSampler

# Sampling weight, then the ranges of width (in digit heights), grain and darkness.
PENS = {
    "ballpoint": (50, (0.04, 0.13), (0.0, 0.18), (0.35, 0.95)),
    "fine": (10, (0.008, 0.03), (0.0, 0.15), (0.4, 1.0)),
    "pencil": (18, (0.02, 0.1), (0.1, 0.35), (0.14, 0.6)),
    "marker": (17, (0.07, 0.19), (0.0, 0.1), (0.55, 1.0)),
    "chalk": (5, (0.05, 0.16), (0.25, 0.5), (0.4, 0.95)),
}
SUBPIXEL_BITS = 4


class Pen:
    def __init__(self, sampler: RandomSampler, printed: bool = False) -> None:
        self.sampler = sampler
        kind = (
            "marker"
            if printed
            else sampler.sample_weighted({name: pen[0] for name, pen in PENS.items()})
        )
        _, widths, grains, darknesses = PENS[kind]
        self.width = sampler.sample_log_uniform(*widths)
        self.grain, self.darkness = sampler.uniform(*grains), sampler.uniform(*darknesses)
        self.pressure = (
            0.0 if printed else sampler.uniform(0.03, 0.27)
        )  # relative variation of the ink density
        self.skips = not printed and sampler.sample_bernoulli(0.12)
        self.retraces = not printed and sampler.sample_bernoulli(0.04)
        self.outlines = sampler.sample_bernoulli(0.012)

    def compute_thickness(self, height: float) -> float:
        """Return the stroke width in pixels: over 1, and relatively thinner for large text."""
        if self.outlines and height > 24:
            return height * 0.17
        return max(self.width * height * min(1, (60 / height) ** 0.4), 1.1)

    def draw_strokes(self, ink: ImageArray, paths: list[Array], thickness: float) -> None:
        if self.retraces:
            shifts = self.sampler.sample_white_noise(3, 2) * thickness * 0.5
            paths = [path + shift for shift in shifts for path in paths]
        draw_paths(ink, paths, thickness)

    def apply_texture(self, ink: ImageArray, height: float) -> ImageArray:
        sampler = self.sampler
        if self.outlines:
            radius = max(2, round(height * 0.035))
            ink = cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, np.ones((radius, radius), np.uint8))
        flow = (
            1
            - self.pressure
            + self.pressure
            * sampler.sample_smooth_noise(ink.shape, height * sampler.uniform(0.2, 0.8))
        )
        if self.grain > 0.08:
            flow += self.grain * (
                sampler.sample_smooth_noise(ink.shape, sampler.uniform(1, 2.5)) - 0.5
            )
        if self.skips:
            flow *= (2.6 - 2 * sampler.sample_smooth_noise(ink.shape, height * 0.12)).clip(0.1, 1)
        result: ImageArray = cv2.multiply(ink, flow.clip(0.1, 1), dtype=cv2.CV_8U)
        return result


def draw_paths(
    canvas: ImageArray, paths: list[Array], thickness: float, shade: float = 255
) -> None:
    # Antialiasing adds most of a pixel to the width.
    fixed = [((path - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32) for path in paths]
    width = max(1, round(thickness - 0.4))
    cv2.polylines(canvas, fixed, False, shade, width, cv2.LINE_AA, SUBPIXEL_BITS)
