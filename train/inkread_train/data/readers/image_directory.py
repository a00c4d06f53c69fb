"""Images of single digits, in subdirectories named 0 to 9 or with names like 7_001.png."""

import re
from pathlib import Path

import numpy as np

from inkread.array_types import ImageArray
from inkread.errors import InkreadError
from inkread.imaging.codec import decode_image
from inkread.imaging.discovery import list_image_files
from inkread.reader import REDUCED_DECODE_PIXEL_COUNT
from inkread.recognition.glyph_normalization import normalize_glyph_batch
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.model_inputs import extract_model_inputs

CLASS_PREFIX_PATTERN = re.compile(r"(\d)(?:[-_ .(]|$)")
MAX_CROP_SIDE = 128  # pixels; a larger image is a photo, in which the digit must be detected


def is_class_directory(directory: Path) -> bool:
    paths = list_image_files(directory)
    return bool(paths) and all(len(path.parent.name) == 1 for path in paths)


def read_class_directory(directory: Path) -> GlyphDataset:
    paths = list_image_files(directory)
    if not paths:
        raise InkreadError(f"{directory} has no IDX files and no images. Pass a data file")
    labels = [_parse_label(path, directory) for path in paths]
    glyphs = [
        extract_single_glyph(decode_image(path, str(path), REDUCED_DECODE_PIXEL_COUNT).gray_image)
        for path in paths
    ]
    return GlyphDataset.from_glyphs(str(directory), np.stack(glyphs), np.array(labels))


def _parse_label(path: Path, directory: Path) -> str:
    if path.parent != directory and len(path.parent.name) == 1:
        return path.parent.name
    if match := CLASS_PREFIX_PATTERN.match(path.stem):
        return match[1]
    raise InkreadError(
        f"{path} has no class. Move it to a directory named 0 to 9, or name it like 7_1.png"
    )


def extract_single_glyph(gray_image: ImageArray) -> ImageArray:
    is_photo = max(gray_image.shape) > MAX_CROP_SIDE
    glyphs = extract_model_inputs(gray_image, "glyph") if is_photo else []
    return glyphs[0] if len(glyphs) == 1 else normalize_glyph_batch(gray_image[None])[0]
