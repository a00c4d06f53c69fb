"""A sheet of paper: collects rendered lines, then adds paper, surroundings and the camera."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray, to_float32
from inkread_train.synth.corpus import Corpus
from inkread_train.synth.handwriting.pens import Pen, draw_paths
from inkread_train.synth.handwriting.templates import trace_template
from inkread_train.synth.rendered_line import RenderedLine
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.scene import clutter, paper
from inkread_train.synth.scene.camera import simulate_camera
from inkread_train.synth.scene.clutter import ImageShape
from inkread_train.synth.scene.photographs import render_background
from inkread_train.synth.text import Token

# Frames, brackets and underlines, on a grid from 0 to 9 that encloses the text.
DECORATIONS = {
    "00 90! 99! 09! 00": 3,
    "10 50 80 91 95 98 89 49 19 08 04 01 10": 2,
    "10 00! 09! 19 | 80 90! 99! 89": 3,
    "10 03 06 19 | 80 93 96 89": 1,
    "09 49 99": 3,
}


class SceneLine(NamedTuple):
    tokens: list[Token]
    corners: Array  # (token, 4, 2), clockwise from the top left, in scene pixels
    height: float  # of a digit
    angle: float  # radians, clockwise
    is_light_on_dark: bool

    @property
    def rotation(self) -> Array:
        """The matrix that takes scene coordinates to coordinates along and across the line."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, -sin], [sin, cos]])

    def compute_outline(self) -> Array:
        points = self.corners.reshape(-1, 2) @ self.rotation
        outline: Array = (
            get_corners(np.r_[points.min(axis=0), points.max(axis=0)]) @ self.rotation.T
        )
        return outline


class Scene(NamedTuple):
    gray_image: ImageArray
    lines: list[SceneLine]

    def rotate_counterclockwise(self) -> "Scene":
        width = self.gray_image.shape[1]
        lines = [
            line._replace(
                corners=line.corners[..., ::-1] * (1, -1) + (0, width),
                angle=line.angle - math.pi / 2,
            )
            for line in self.lines
        ]
        return Scene(np.ascontiguousarray(np.rot90(self.gray_image)), lines)


def get_corners(boxes: Array) -> Array:
    """Convert left, top, right and bottom on the last axis to four points."""
    return boxes[..., [[0, 1], [2, 1], [2, 3], [0, 3]]]


class Canvas:
    """`height` and `angle` describe the main text. A field is a tight crop around one line."""

    def __init__(
        self,
        sampler: RandomSampler,
        corpus: Corpus,
        shape: ImageShape,
        pen: Pen,
        height: float,
        angle: float,
        is_field: bool = False,
    ) -> None:
        self.sampler, self.corpus, self.shape, self.pen = sampler, corpus, shape, pen
        self.height, self.angle, self.is_field = height, angle, is_field
        self.ink, self.rules, self.inversion, self.occupied = np.zeros((4, *shape), np.uint8)
        self.is_digital = sampler.sample_bernoulli(0.09)  # drawn on a screen, without a camera
        self.is_light_on_dark = sampler.sample_bernoulli(
            0.4 if self.is_digital else 0.05 if is_field else 0.1
        )
        self.has_table = False
        self.noise_gain = 1.0  # scales the paper's texture, and the camera's blur and noise
        self.lines: list[SceneLine] = []

    def add_line(self, line: RenderedLine, x: float, y: float, angle: float | None = None) -> None:
        """Draw `line` with its center at (x, y), at `angle` or the canvas's own."""
        angle = self.angle if angle is None else angle
        warp = _compute_warp(line, x, y, angle)
        outline = get_corners(np.array([0, 0, *line.ink.shape[::-1]])) @ warp[:, :2].T + warp[:, 2]
        start = np.maximum(outline.min(axis=0), 0).astype(int)
        end = np.minimum(outline.max(axis=0) + 1, self.shape[::-1]).astype(int)
        if (end <= start).any():
            return
        corners = get_corners(line.boxes) @ warp[:, :2].T + warp[:, 2]
        warp[:, 2] += warp[:, :2].sum(axis=1) / 2 - 0.5 - start  # from pixel corners to centers
        layers = (self.ink, line.ink), (self.rules, line.rules), (self.inversion, line.inversion)
        for layer, source in layers:
            if source is not None:
                window = layer[start[1] : end[1], start[0] : end[0]]
                np.maximum(window, cv2.warpAffine(source, warp, window.shape[::-1]), out=window)
        cv2.fillConvexPoly(self.occupied, np.int32(outline), 255)
        is_light = self.is_light_on_dark != (line.inversion is not None)
        self.lines.append(SceneLine(line.tokens, corners, line.height, angle, is_light))

    def add_line_if_free(self, line: RenderedLine, x: float, y: float, angle: float) -> bool:
        """Draw `line` only if it lies inside the canvas and overlaps no other line."""
        warp = _compute_warp(line, x, y, angle)
        box = np.r_[line.boxes[:, :2].min(axis=0), line.boxes[:, 2:].max(axis=0)]
        outline = get_corners(box) @ warp[:, :2].T + warp[:, 2]
        left, top, right, bottom = np.r_[outline.min(axis=0), outline.max(axis=0)].astype(int)
        is_inside = min(left, top, self.shape[1] - right, self.shape[0] - bottom) >= 0
        if not is_inside or self.occupied[top:bottom, left:right].any():
            return False
        self.add_line(line, x, y, angle)
        return True

    def render_scene(self) -> Scene:
        sampler, darkness = self.sampler, self.pen.darkness
        if self.height < 16 and not self.is_field:
            darkness = max(darkness, 0.2)
        decoration_probability = 0.03 if self.is_field or self.height > 70 else 0.14
        if self.lines and not self.has_table and sampler.sample_bernoulli(decoration_probability):
            self._add_decoration()
        if self.is_digital:
            coverage = cv2.convertScaleAbs(
                cv2.max(self.ink, self.rules), alpha=sampler.uniform(1, 3)
            )
            if self.height > 16 and sampler.sample_bernoulli(0.3):
                coverage = cv2.compare(coverage, coverage.max() * 0.35, cv2.CMP_GT)
            coverage = cv2.absdiff(coverage, self.inversion)
            return Scene(coverage if self.is_light_on_dark else ~coverage, self.lines)

        reflectance = self._render_paper(darkness) * (1 - self.ink * np.float32(darkness / 255))
        if cv2.countNonZero(self.inversion):
            reflectance += self.inversion * np.float32(1 / 255) * (2 - darkness - 2 * reflectance)
        if self.is_light_on_dark:
            reflectance = (1 - reflectance) * sampler.uniform(1, 1.6) + sampler.uniform(0.02, 0.35)
        if not self.is_field:
            self._add_surroundings(reflectance)
        gray_image = simulate_camera(sampler, reflectance, self.height, darkness, self.noise_gain)
        return Scene(gray_image, self.lines)

    def _render_paper(self, darkness: float) -> Array:
        sampler, shape, height, is_field = self.sampler, self.shape, self.height, self.is_field
        sheet = paper.render_paper(sampler, shape, darkness * self.noise_gain)

        def print_mask(mask: ImageArray, low: float, high: float) -> None:
            """Darken the sheet by `low` to `high` times the darkness of the ink."""
            strength = min(darkness * sampler.sample_log_uniform(low, high), 0.9)
            sheet[:] *= 1 - mask * np.float32(strength / 255)

        if cv2.countNonZero(self.rules):
            print_mask(paper.fade_randomly(sampler, self.rules), 0.3, max(1.5, 0.8 / darkness))
        elif sampler.sample_bernoulli(0.14 if is_field else 0.3):
            ruling = paper.render_ruling(sampler, shape, height, self.angle)
            print_mask(ruling, 0.1, (0.6 if height < 18 else 1.1) * self.noise_gain**0.5)
        elif height > 18 and sampler.sample_bernoulli(0.3 if is_field else 0.03):
            print_mask(paper.render_security_pattern(sampler, shape, min(height, 50)), 0.12, 0.6)
        if (
            self.lines
            and not self.has_table
            and sampler.sample_bernoulli(0.45 if is_field else 0.08)
        ):
            outline = sampler.choice(self.lines).compute_outline()
            borders = paper.render_cell_borders(sampler, shape, outline, height)
            print_mask(borders, 0.25, max(1.3, 0.6 / darkness))  # print can be darker than pencil
        if self.lines and sampler.sample_bernoulli(0.12):  # show-through, or an erased attempt
            shift = (sampler.randrange(shape[0]), sampler.randrange(shape[1]))
            print_mask(cv2.blur(np.roll(self.ink[:, ::-1], shift, (0, 1)), (3, 3)), 0.05, 0.25)
        if sampler.sample_bernoulli(0.3 if self.lines else 0.7):
            specks = np.zeros(shape, np.uint8)
            for _ in range(sampler.randint(1, 3 if is_field else 25)):
                position = to_float32([sampler.uniform(0, shape[1]), sampler.uniform(0, shape[0])])
                extent = sampler.sample_white_noise(2, 2) * sampler.sample_log_uniform(0.2, 2.2)
                draw_paths(specks, [position + extent], 1)
            print_mask(specks, 0.15, 0.7)
        if not is_field and sampler.sample_bernoulli(0.08):
            holes = paper.render_punch_holes(sampler, shape)
            if not cv2.countNonZero(cv2.bitwise_and(holes, self.occupied)):
                print_mask(holes, 0.4, 4)
        return sheet

    def _add_decoration(self) -> None:
        sampler = self.sampler
        points = np.concatenate([line.compute_outline() for line in self.lines])
        low, high = points.min(axis=0), points.max(axis=0)
        margin = self.height * np.array([sampler.uniform(0.4, 1), sampler.uniform(0.3, 0.8)])
        form = sampler.sample_weighted(DECORATIONS)
        if high[0] - low[0] > 1.5 * self.height or "!" in form:  # a tight ring would be a 0
            unit = (high - low + 2 * margin) / 9
            paths = [path * unit + low - margin for path in trace_template(form, sampler, 0.08)]
            draw_paths(self.ink, paths, self.pen.compute_thickness(self.height), 210)

    def _add_surroundings(self, reflectance: Array) -> None:
        """Add a desk around the sheet, and objects that do not cover the text."""
        sampler, (height, width) = self.sampler, self.shape
        if sampler.sample_bernoulli(0.3):
            box = cv2.boundingRect(self.occupied) if self.lines else (width / 3, height / 3) * 2
            sides = (-width, -height, width, height)
            margins = np.array([sampler.sample_log_uniform(0.02, 0.6) * side for side in sides])
            corners = get_corners(np.array([*box[:2], box[0] + box[2], box[1] + box[3]]) + margins)
            corners += (
                np.sign(corners - corners.mean(axis=0))
                * np.abs(sampler.sample_white_noise(4, 2))
                * 9
            )
            outside = np.ones(self.shape, np.float32)
            cv2.fillPoly(outside, [np.int32(corners)], 0)
            background = render_background(sampler, self.corpus, self.shape)
            reflectance += cv2.blur(outside, (2, 2)) * (background - reflectance)
        for _ in range(
            sampler.sample_weighted({0: 8, 1: 2, 4: 1} if self.lines else {0: 2, 2: 2, 6: 3})
        ):
            mask = clutter.render_object_mask(sampler, self.shape)
            if not cv2.countNonZero(cv2.bitwise_and(mask, self.occupied)):
                clutter.add_object(sampler, reflectance, mask)


def _compute_warp(line: RenderedLine, x: float, y: float, angle: float) -> Array:
    center = (line.ink.shape[1] / 2, line.ink.shape[0] / 2)
    warp: Array = cv2.getRotationMatrix2D(center, -math.degrees(angle), 1)
    warp[:, 2] += (x - center[0], y - center[1])
    return warp
