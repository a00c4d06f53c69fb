"""Procedural backgrounds without text: desks, fabrics, plants, cables, hands and other objects."""

import math

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray, to_float32
from inkread_train.synth.handwriting.pens import draw_paths
from inkread_train.synth.sampler import RandomSampler

ImageShape = tuple[int, int]


def render_clutter(sampler: RandomSampler, shape: ImageShape) -> Array:
    """Return an image of textures and objects, as reflectance from 0 to 1."""
    image = (
        _render_grit(sampler, shape)
        if sampler.sample_bernoulli(0.1)
        else render_texture(sampler, shape, plain_probability=0.35)
    )
    for _ in range(sampler.sample_weighted({0: 2, 1: 2, 3: 3, 6: 3, 10: 1})):
        mask = render_object_mask(sampler, shape)
        if sampler.sample_bernoulli(0.15):  # repeat the object
            step = (sampler.sample_white_noise(1, 2)[0] * 25).tolist()
            copies = [np.roll(mask, np.int32(np.multiply(step, n)), (0, 1)) for n in range(4)]
            mask = np.maximum.reduce(copies)
        add_object(sampler, image, mask)
    return (
        image ** np.float32(2.5) if sampler.sample_bernoulli(0.15) else image
    )  # a dark room with lamps


def add_object(sampler: RandomSampler, image: Array, mask: ImageArray) -> None:
    x, y, width, height = cv2.boundingRect(mask)
    if not width:
        return
    cover = mask.astype(np.float32) / 255
    if sampler.sample_bernoulli(0.6):
        shift = to_float32([[1, 0, sampler.gauss(0, 3)], [0, 1, sampler.gauss(0, 3)]])
        shadow = cv2.blur(
            cv2.warpAffine(cover, shift, mask.shape[::-1]), (sampler.randint(2, 12),) * 2
        )
        image *= 1 - sampler.uniform(0.15, 0.6) * shadow
    window = np.s_[y : y + height, x : x + width]
    surface = render_texture(sampler, (height, width), plain_probability=0.55)
    if sampler.sample_bernoulli(0.6):  # directional shading
        relief = cv2.blur(
            cover[window], (sampler.randint(3, 9),) * 2, borderType=cv2.BORDER_CONSTANT
        )
        slope = cv2.Sobel(relief, -1, *sampler.choice([(1, 0), (0, 1)]))
        surface += slope * sampler.gauss(0, 0.25) + (relief - 1) * sampler.gauss(0.2, 0.4)
    image[window] += cover[window] * (surface.clip(0, 1.1) - image[window])


def render_object_mask(sampler: RandomSampler, shape: ImageShape) -> ImageArray:
    mask = np.zeros(shape, np.uint8)
    center = np.array([sampler.uniform(0, shape[1]), sampler.uniform(0, shape[0])])
    size, angle = sampler.sample_log_uniform(0.04, 0.6) * max(shape), sampler.uniform(0, 180)
    if sampler.sample_bernoulli(0.4):
        angle = sampler.gauss(sampler.choice([0, 90]), 5)
    kind = sampler.sample_weighted(
        {"block": 5, "round": 3, "blob": 3, "rod": 3, "cable": 1.5, "ring": 1, "hand": 1}
    )
    if kind in ("block", "rod"):
        sides = (size, size * sampler.uniform(0.35, 1))
        if kind == "rod":
            sides = (size * 1.5 + 30, sampler.uniform(6, 11) + size * 0.05)
        corners = (
            cv2.boxPoints((tuple(center), sides, angle))
            + sampler.sample_white_noise(4, 2) * sides[1] * 0.12
        )
        cv2.fillPoly(mask, [np.int32(corners)], 255, cv2.LINE_AA)
    elif kind in ("round", "ring"):
        ellipse = (tuple(center), (size, size * sampler.uniform(0.5, 1)), angle)
        cv2.ellipse(mask, ellipse, 255, -1, cv2.LINE_AA)
        if kind == "ring":  # a cup or a plate with a rim
            inner = (ellipse[0], (ellipse[1][0] * 0.85, ellipse[1][1] * 0.85), angle)
            cv2.ellipse(mask, inner, sampler.uniform(90, 180), -1, cv2.LINE_AA)
    elif kind == "blob":
        turn = np.linspace(0, 2 * math.pi, 40)
        radius = (
            size / 2 * (1 + 0.3 * sampler.sample_smooth_noise((1, 40), sampler.uniform(2, 9))[0])
        )
        outline = center + np.stack([np.cos(turn), np.sin(turn)], 1) * radius[:, None]
        cv2.fillPoly(mask, [np.int32(outline)], 255, cv2.LINE_AA)
    elif kind == "cable":
        heading = math.radians(angle) + np.cumsum(
            sampler.sample_smooth_noise((1, 60), 9)[0]
        ) * sampler.uniform(0.02, 0.11)
        steps = np.stack([np.cos(heading), np.sin(heading)], 1) * max(shape) / 35
        path = np.cumsum(steps, axis=0)
        draw_paths(mask, [path - path[30] + center], sampler.uniform(1, 7))
    else:
        outward = center - np.array(shape[::-1]) / 2
        outward /= np.hypot(*outward) + 1e-6
        side = np.array([-outward[1], outward[0]]) * size * 0.17
        for finger in range(sampler.randint(1, 4)):
            tip = center + side * finger + outward * sampler.uniform(0, size * 0.3)
            draw_paths(mask, [np.stack([tip, tip + outward * max(shape)])], size * 0.15 + 5)
    return mask


def render_texture(
    sampler: RandomSampler, shape: ImageShape, plain_probability: float = 0.25
) -> Array:
    level, strength = sampler.uniform(0.05, 0.9), sampler.sample_log_uniform(0.03, 0.35)
    shading = level + sampler.sample_smooth_noise(
        shape, max(shape) * sampler.uniform(0.3, 1)
    ) * sampler.uniform(0.01, 0.12)
    if sampler.sample_bernoulli(plain_probability):
        return shading.clip(0.01, 1.1)
    renderers = {
        _render_clouds: 4,
        _render_stripes: 3,
        _render_wood: 2,
        _render_fibers: 2,
        _render_tiles: 1.5,
        _render_motifs: 1.5,
        _render_overlapping_shapes: 3,
    }
    surface: Array = (shading + strength * sampler.sample_weighted(renderers)(sampler, shape)).clip(
        0.01, 1.1
    )
    return surface


def _render_grit(sampler: RandomSampler, shape: ImageShape) -> Array:
    """Return gravel, speckle or sensor noise with the contrast of ink."""
    grains = sampler.sample_smooth_noise(
        shape, sampler.sample_weighted({1.0: 1, sampler.sample_log_uniform(1.1, 5): 2})
    )
    if sampler.sample_bernoulli(0.3):
        grains = 1.5 * np.sign(grains - sampler.uniform(-1.6, 1.6))
    surface: Array = (
        sampler.uniform(0.3, 0.7) + sampler.sample_log_uniform(0.1, 0.45) * grains
    ).clip(0.01, 1.1)
    return surface


def _render_clouds(sampler: RandomSampler, shape: ImageShape) -> Array:
    roughness = sampler.uniform(0.1, 0.8)
    layers = [
        sampler.sample_smooth_noise(shape, grain) * (grain / 40) ** roughness
        for grain in (1.5, 4, 12, 40)
    ]
    clouds: Array = sum(layers, np.zeros(shape, np.float32))
    return np.abs(clouds) - 0.7 if sampler.sample_bernoulli(0.3) else clouds * 0.6


def _render_stripes(sampler: RandomSampler, shape: ImageShape) -> Array:
    grain = sampler.sample_log_uniform(3, 14)
    y, x = np.ogrid[: shape[0], : shape[1]]
    phase = sampler.sample_smooth_noise(shape, grain * sampler.uniform(3, 10)) * sampler.uniform(
        1, 5
    )
    phase += np.float32(x * sampler.gauss(0, 2) / grain) + np.float32(
        y * sampler.gauss(0, 2) / grain
    )
    stripes: Array = np.tanh((np.sin(phase) + sampler.uniform(-0.7, 0.7)) * sampler.uniform(1, 5))
    return stripes


def _render_wood(sampler: RandomSampler, shape: ImageShape) -> Array:
    grain, stretch = sampler.sample_log_uniform(1.5, 7), sampler.sample_log_uniform(6, 40)
    if sampler.sample_bernoulli(0.5):
        grain, stretch = grain * stretch, 1 / stretch
    wood: Array = 0.5 * (
        sampler.sample_smooth_noise(shape, grain, stretch)
        + sampler.sample_smooth_noise(shape, grain * 4, stretch)
    )
    return wood


def _render_fibers(sampler: RandomSampler, shape: ImageShape) -> Array:
    canvas = np.full(shape, 128, np.uint8)
    length = sampler.sample_log_uniform(3, 30)
    count = min(int(shape[0] * shape[1] / length**2 * sampler.uniform(0.3, 1)) + 2, 250)
    for _ in range(3):
        starts = (sampler.sample_white_noise(count, 2) * 50 % 1) * shape[::-1]
        bends = np.cumsum(
            sampler.sample_white_noise(count, 6).reshape(count, 3, 2) * length * 0.6, axis=1
        )
        paths = list(starts[:, None] + np.cumsum(bends, axis=1) * 0.6)
        draw_paths(canvas, paths, sampler.uniform(1, 1.5 + length / 8), sampler.uniform(0, 255))
    return _normalize_to_unit_range(canvas) + 0.4 * _render_clouds(sampler, shape)


def _render_tiles(sampler: RandomSampler, shape: ImageShape) -> Array:
    width, height = sampler.randint(6, 50), sampler.randint(6, 50)
    tile = np.full((2 * height, width), 128, np.uint8)
    joint, shade, stagger = (
        sampler.randint(1, 4),
        sampler.choice([0, 255]),
        sampler.choice([0, width // 2]),
    )
    tile[:joint] = tile[height : height + joint] = tile[:height, :joint] = shade
    tile[height:, stagger : stagger + joint] = shade
    return _tile_in_perspective(sampler, tile, shape) + 0.25 * _render_clouds(sampler, shape)


def _render_motifs(sampler: RandomSampler, shape: ImageShape) -> Array:
    side = sampler.randint(10, 60)
    curls = sampler.sample_smooth_noise((side, side), side / sampler.uniform(2, 7))
    curls = np.abs(curls) if sampler.sample_bernoulli(0.5) else curls
    return _tile_in_perspective(
        sampler, cv2.convertScaleAbs(np.tanh(curls * 3 - 1) + 1, alpha=127), shape
    )


def _render_overlapping_shapes(sampler: RandomSampler, shape: ImageShape) -> Array:
    """Return a dead-leaves image, whose edge statistics resemble an indoor scene."""
    canvas = np.full(shape, 128, np.uint8)
    upright = sampler.sample_bernoulli(0.5)
    for size in sorted(
        (sampler.sample_log_uniform(0.02, 0.6) * max(shape) for _ in range(40)), reverse=True
    ):
        center = (sampler.uniform(0, shape[1]), sampler.uniform(0, shape[0]))
        angle = sampler.gauss(sampler.choice([0, 90]), 4) if upright else sampler.uniform(0, 180)
        rectangle, shade = (
            (center, (size, size * sampler.sample_log_uniform(0.05, 1)), angle),
            sampler.uniform(0, 255),
        )
        if sampler.sample_bernoulli(0.85 if upright else 0.3):
            cv2.fillPoly(canvas, [np.int32(cv2.boxPoints(rectangle))], shade, cv2.LINE_AA)
        else:
            cv2.ellipse(canvas, rectangle, shade, -1)
    return _normalize_to_unit_range(canvas) + 0.15 * _render_clouds(sampler, shape)


def _tile_in_perspective(sampler: RandomSampler, tile: ImageArray, shape: ImageShape) -> Array:
    angle = sampler.gauss(sampler.choice([0, 90]), 10)
    view = np.vstack(
        [
            cv2.getRotationMatrix2D((0, 0), angle, 1),
            [*sampler.sample_white_noise(1, 2)[0] * 4e-4, 1],
        ]
    )
    return _normalize_to_unit_range(
        cv2.warpPerspective(tile, view, shape[::-1], borderMode=cv2.BORDER_WRAP)
    )


def _normalize_to_unit_range(canvas: ImageArray) -> Array:
    return canvas.astype(np.float32) / 128 - 1
