"""Random geometric and intensity transforms of a batch of glyphs, vectorized over the batch."""

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.recognition.glyph_normalization import GLYPH_SIZE
from inkread_train.recipes.schema import AugmentationConfig

CENTER = (GLYPH_SIZE - 1) / 2
# The batch is remapped as one tall image; a row of padding on each side separates the glyphs.
ROW_STRIDE = GLYPH_SIZE + 2
_Y, _X = (np.mgrid[:GLYPH_SIZE, :GLYPH_SIZE].reshape(2, -1) - CENTER).astype(np.float32)
_GAUSSIANS = [
    np.exp(-((_X - x) ** 2 + (_Y - y) ** 2) / 32)
    for x in range(-10, 11, 5)
    for y in range(-10, 11, 5)
]
# A sampling grid is a weighted sum of these: three affine terms and a 5x5 grid of Gaussians.
BASIS = np.stack([_X, _Y, np.ones_like(_X), *_GAUSSIANS])


def augment_glyphs(
    glyphs: ImageArray, config: AugmentationConfig, rng: np.random.Generator
) -> ImageArray:
    if config == AugmentationConfig():
        return glyphs
    count = len(glyphs)

    def sample_uniform(limit: float) -> Array:
        return rng.uniform(-limit, limit, count)

    angle, shear = np.radians(sample_uniform(config.rotation)), sample_uniform(config.shear)
    cos, sin = np.cos(angle), np.sin(angle)
    weights = rng.normal(0, config.elastic, (2, count, len(BASIS)))
    weights[0, :, :2] = np.stack([cos, shear - sin], 1) * (1 + sample_uniform(config.zoom))[:, None]
    weights[1, :, :2] = np.stack([sin, cos], 1) * (1 + sample_uniform(config.zoom))[:, None]
    shifts = np.stack([sample_uniform(config.shift), sample_uniform(config.shift)])
    weights[:, :, 2] = CENTER + GLYPH_SIZE * shifts
    x, y = (cv2.gemm(axis.astype(np.float32), BASIS, 1, None, 0) for axis in weights)
    y = y.clip(-1, GLYPH_SIZE) + (np.arange(count, dtype=np.float32) * ROW_STRIDE + 1)[:, None]

    stacked = np.pad(glyphs, ((0, 0), (1, 1), (0, 0))).reshape(-1, GLYPH_SIZE)
    warped: ImageArray = cv2.remap(stacked, x, y, cv2.INTER_LINEAR).reshape(glyphs.shape)
    if not config.pen:
        return warped
    # Interpolation softens the edges, so a gamma curve changes the apparent stroke width.
    gamma = np.exp(sample_uniform(2 * config.pen)).astype(np.float32)[:, None, None]
    gain = (255 - rng.random(count, np.float32) * (100 * config.pen))[:, None, None]
    result: ImageArray = ((warped * np.float32(1 / 255)) ** gamma * gain).astype(np.uint8)
    return result
