"""Model inputs from photos, produced by the preprocessing that the device uses."""

from functools import cache

import numpy as np

from inkread.array_types import ImageArray
from inkread.detection.detector import TextDetector
from inkread.detection.multiscale import compute_initial_scale, detect_text
from inkread.detection.preprocess import NEUTRAL, normalize_local_contrast
from inkread.imaging.resize import ImagePyramid
from inkread.inference.model import TFLiteModel
from inkread.recognition.glyph_segmentation import segment_digits
from inkread.recognition.line_crop import crop_text_line
from inkread.recognition.strip_recognizer import StripRecognizer

STRIP_WIDTH = 256
SCENE_SHAPE = (224, 256)


def extract_model_inputs(gray_image: ImageArray, kind: str) -> list[ImageArray]:
    """Return the inputs that a model of `kind` receives for `gray_image`, all of one shape."""
    pyramid = ImagePyramid(gray_image)
    if kind == "ink":
        resized = pyramid.resize_to_scale(compute_initial_scale(pyramid.width, pyramid.height))
        return [_crop_or_pad(normalize_local_contrast(resized), SCENE_SHAPE, NEUTRAL)]
    detector, recognizer = _load_bundled_stages()
    regions = detect_text(detector, pyramid)[0]
    if kind == "strip":
        crops = (crop_text_line(pyramid, region).pixels for region in regions)
        return [_crop_or_pad(crop, (len(crop), STRIP_WIDTH), 0) for crop in crops]
    lines = (recognizer.decode_region(pyramid, region) for region in regions)
    return [
        glyph
        for region, _, line in lines
        for glyph in segment_digits(pyramid, region, line.select_characters())
    ]


def _crop_or_pad(image: ImageArray, shape: tuple[int, int], fill_value: int) -> ImageArray:
    result, cropped = np.full(shape, fill_value, np.uint8), image[: shape[0], : shape[1]]
    result[: cropped.shape[0], : cropped.shape[1]] = cropped
    return result


@cache
def _load_bundled_stages() -> tuple[TextDetector, StripRecognizer]:
    return TextDetector(TFLiteModel.load("ink")), StripRecognizer(TFLiteModel.load("strip"))
