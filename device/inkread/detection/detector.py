"""One pass of an ink model at one scale."""

from time import perf_counter
from typing import NamedTuple

import cv2

from inkread.array_types import Array, ImageArray
from inkread.config import DETECTION
from inkread.detection.channels import OUTPUT_STRIDE, TEXT
from inkread.detection.preprocess import normalize_local_contrast
from inkread.imaging.resize import ImagePyramid
from inkread.inference.model import TFLiteModel


class DetectionMap(NamedTuple):
    outputs: Array  # (row, column, channel); see channels.py
    pixel_size: float  # image pixels for each output pixel

    @property
    def scale(self) -> float:
        """The detector's input pixels for each image pixel."""
        return OUTPUT_STRIDE / self.pixel_size

    @property
    def mask(self) -> ImageArray:
        """255 where the text channel is above its threshold."""
        text = cv2.extractChannel(self.outputs, TEXT)
        mask: ImageArray = cv2.compare(text, DETECTION.kernel_threshold, cv2.CMP_GT)
        return mask


class TextDetector:
    def __init__(self, model: TFLiteModel) -> None:
        self._model = model
        self.total_seconds = 0.0  # spent in predict_map

    def predict_map(self, pyramid: ImagePyramid, scale: float) -> DetectionMap:
        """`scale` is the detector's input pixels for each image pixel."""
        start_time = perf_counter()
        outputs = self._model.predict_image(
            normalize_local_contrast(pyramid.resize_to_scale(scale))
        )
        self.total_seconds += perf_counter() - start_time
        return DetectionMap(outputs, OUTPUT_STRIDE / scale)
