"""Real photographs as backgrounds: the corpus's, and the installed desktop wallpapers."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.imaging.codec import decode_image
from inkread_train.synth.corpus import Corpus, decode_sample
from inkread_train.synth.sampler import RandomSampler
from inkread_train.synth.scene.clutter import ImageShape, render_clutter

WALLPAPER_DIRECTORIES = (Path("/usr/share/backgrounds"), Path("/usr/share/wallpapers"))
WALLPAPER_PIXEL_COUNT = 400_000


def render_background(sampler: RandomSampler, corpus: Corpus, shape: ImageShape) -> Array:
    """Return a photograph or procedural clutter, as reflectance from 0 to 1."""
    wallpapers = _find_wallpapers()
    source = sampler.sample_weighted(
        {"clutter": 5, "corpus": 2 * bool(corpus.backgrounds), "wallpaper": 3 * bool(wallpapers)}
    )
    if source == "clutter":
        return render_clutter(sampler, shape)
    if source == "corpus":
        image = decode_sample(sampler.choice(corpus.backgrounds))
        scale = sampler.sample_log_uniform(0.6, 2.5)
    else:
        image = _load_wallpaper(sampler.choice(wallpapers))
        scale = sampler.sample_log_uniform(0.3, 1.5)
    while scale < 0.7:
        image, scale = cv2.pyrDown(image), scale * 2
    center = (sampler.uniform(0, image.shape[1]), sampler.uniform(0, image.shape[0]))
    angle = sampler.gauss(sampler.choice([0, 90, 180, 270]), 12)
    warp = cv2.getRotationMatrix2D(center, angle, scale)
    warp[:, 2] += np.array(shape[::-1]) / 2 - center
    view = cv2.warpAffine(image, warp, shape[::-1], borderMode=cv2.BORDER_REFLECT) / np.float32(255)
    contrast = sampler.sample_log_uniform(0.7, 2.5) * sampler.sample_weighted({1: 4, -1: 1})
    reflectance: Array = ((view - view.mean()) * contrast + sampler.uniform(0.3, 0.7)).clip(
        0.01, 1.1
    )
    return reflectance


@cache
def _find_wallpapers() -> list[Path]:
    paths = (path for directory in WALLPAPER_DIRECTORIES for path in directory.rglob("*.jpg"))
    return sorted(path for path in paths if not path.is_symlink() and "screenshot" not in path.name)


@cache
def _load_wallpaper(path: Path) -> ImageArray:
    return decode_image(path, str(path), WALLPAPER_PIXEL_COUNT).gray_image
