"""Test-time augmentation: an uncertain line is cropped again, and read at several heights."""

import math

import numpy as np

from inkread.array_types import Array
from inkread.config import RECOGNITION
from inkread.geometry import RotatedBox
from inkread.inference.metadata import ModelMetadata
from inkread.inference.softmax import compute_probabilities
from inkread.recognition.ctc_decoder import DIGIT_GROUP, DecodedLine
from inkread.recognition.line_crop import CROP_HEIGHT, LineCrop
from inkread.utils.statistics import compute_mean


def refine_region(region: RotatedBox, crop: LineCrop, line: DecodedLine) -> RotatedBox:
    """Return `region` with the vertical extent of the digits that were recognized in `crop`."""
    edges = [c.edges for c in line.select_characters() if c.group == DIGIT_GROUP]
    if not edges:
        return region
    tops, bottoms = [each[2] for each in edges], [each[3] for each in edges]
    top, bottom = (min(tops) + compute_mean(tops)) / 2, (max(bottoms) + compute_mean(bottoms)) / 2
    shift = (top + bottom - CROP_HEIGHT) / 2
    height = max(bottom - top, CROP_HEIGHT / 4) * math.hypot(crop.cos, crop.sin)
    return region._replace(
        x=region.x - crop.sin * shift,
        y=region.y + crop.cos * shift,
        height=height * RECOGNITION.refined_height,
    )


def average_outputs(outputs: list[Array], metadata: ModelMetadata) -> Array:
    """Return `outputs[0]` with logits that give the mean class probabilities of all `outputs`."""
    class_count, averaged = len(metadata.classes), outputs[0].copy()
    probabilities = compute_probabilities(np.stack(outputs)[..., :class_count], metadata)
    averaged[:, :class_count] = np.log(probabilities.mean(axis=0) + 1e-12) * metadata.temperature
    return averaged
