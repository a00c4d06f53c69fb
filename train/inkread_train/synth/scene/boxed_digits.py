"""Digits between walls: in boxes, on a comb, on a counter's wheels, or in a table row."""

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread_train.synth.handwriting.pens import draw_paths
from inkread_train.synth.rendered_line import RenderedLine, Renderer
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.text import sample_tokens


def render_boxed_digits(
    renderer: Renderer, sampler: RandomSampler, max_length: int, height: float
) -> RenderedLine:
    digit_count = sampler.randint(min(2, max_length), min(max_length, 8))
    tokens = sample_tokens(sampler, digit_count, "digits")
    digits = [renderer.render_line([token], height) for token in tokens]
    widest = max(float(np.ptp(digit.boxes[0, ::2])) for digit in digits)
    pitch = max(height * sampler.uniform(0.85, 1.5), widest * sampler.uniform(1.0, 1.3))
    box_height = height * sampler.uniform(1.2, 1.9)
    style = sampler.sample_weighted({"joined": 4, "separate": 2, "comb": 3, "wheels": 1.5})
    box_count = digit_count + (
        0 if style == "wheels" else sampler.sample_weighted({0: 3, 1: 1, 2: 1})
    )
    first_box, padding = sampler.choice([0, box_count - digit_count]), round(height * 0.3) + 2
    shape = (round(box_height) + 2 * padding, round(pitch * box_count) + 2 * padding)
    ink, frame = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)

    boxes, jitter = [], height * sampler.uniform(0, 0.08)
    for index, digit in enumerate(digits, first_box):
        center = np.array([padding + (index + 0.5) * pitch, shape[0] / 2])
        center += sampler.sample_white_noise(1, 2)[0] * jitter
        boxes.append(_paste_line(ink, digit, center)[0])

    top, bottom = padding, shape[0] - padding
    thickness = max(1, round(height * sampler.uniform(0.01, 0.08)))
    inset = pitch * sampler.uniform(0.03, 0.1) if style in ("separate", "wheels") else 0
    tick_top = round(bottom - box_height * sampler.uniform(0.15, 0.5))
    for index in range(box_count):
        left, right = (
            round(padding + index * pitch + inset),
            round(padding + (index + 1) * pitch - inset),
        )
        if style == "comb":
            corners = [(left, tick_top), (left, bottom), (right, bottom), (right, tick_top)]
            cv2.polylines(frame, [np.array(corners)], False, 255, thickness)
        else:
            cv2.rectangle(
                frame, (left, top), (right, bottom), 255, -1 if style == "wheels" else thickness
            )
    tokens = [digit.tokens[0] for digit in digits]
    line = RenderedLine(ink, tokens, np.array(boxes), height)
    return line._replace(inversion=frame) if style == "wheels" else line._replace(rules=frame)


def render_table_row(
    renderer: Renderer, sampler: RandomSampler, max_length: int, height: float
) -> RenderedLine:
    """Return numbers in adjacent cells, where only a vertical rule separates them."""
    cells, remaining_length = [], max_length
    while remaining_length > 0:
        length = sampler.randint(1, min(remaining_length, 4))
        cells.append(renderer.render_line(sample_tokens(sampler, length, "digits"), height))
        remaining_length -= length + 1
    padding, row_height = (
        height * sampler.sample_log_uniform(0.12, 0.7),
        height * sampler.uniform(1.25, 2),
    )
    # A single digit's cell is wider than a digit box, whose digits would form one number.
    widths = [max(np.ptp(cell.boxes[:, ::2]) + 2 * padding, 1.55 * height) for cell in cells]
    edges = np.cumsum([3, *widths])
    shape = (round(row_height + height), round(edges[-1]) + 4)
    ink, rules = np.zeros((2, *shape), np.uint8)
    centers = (edges[:-1] + edges[1:]) / 2
    boxes = [
        _paste_line(ink, cell, np.array([x, shape[0] / 2]))
        for cell, x in zip(cells, centers, strict=True)
    ]
    paths = [[(x, 0.0), (x, float(shape[0]))] for x in edges]
    paths += [[(edges[0], y), (edges[-1], y)] for y in (height / 2, height / 2 + row_height)]
    draw_paths(rules, list(np.array(paths)), 1 + height * sampler.uniform(0, 0.08))
    tokens = [token for cell in cells for token in cell.tokens]
    return RenderedLine(ink, tokens, np.concatenate(boxes), height, rules)


def _paste_line(ink: ImageArray, line: RenderedLine, center: Array) -> Array:
    """Draw `line` on `ink`, centered on `center`, and return its boxes there."""
    offset = np.rint(center - (line.boxes[:, :2].min(axis=0) + line.boxes[:, 2:].max(axis=0)) / 2)
    cv2.max(ink, cv2.warpAffine(line.ink, np.c_[np.eye(2), offset], ink.shape[::-1]), ink)
    boxes: Array = line.boxes + np.tile(offset, 2)
    return boxes
