"""The engines that inkread is compared with. Neither is a dependency of the package."""

import re
from pathlib import Path

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.inference.model import TFLiteModel

RAPID_OCR_SIDE = 320  # pixels
MAX_FIELD_HEIGHT = 100  # pixels; such an image is one field, and needs no detection


class TutorialPipeline:
    """Blur, adaptive threshold, contours, and Keras's MNIST example for each contour."""

    def __init__(self, model_path: Path) -> None:
        self._model = TFLiteModel.load(model_path)

    def read_text(self, gray_image: ImageArray) -> str:
        blurred = cv2.GaussianBlur(gray_image, (5, 5), 0)
        mask = cv2.adaptiveThreshold(
            blurred, 255, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, cv2.THRESH_BINARY_INV, 31, 10
        )
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        boxes = [box for box in map(cv2.boundingRect, contours) if box[3] >= 15]
        rows: list[list[tuple[int, int, int, int]]] = []
        for box in sorted(boxes, key=lambda box: box[1]):
            if not rows or box[1] > rows[-1][0][1] + rows[-1][0][3] * 0.7:
                rows.append([])
            rows[-1].append(box)
        return "\n".join(
            "".join(self._classify_digit(mask[y : y + h, x : x + w]) for x, y, w, h in sorted(row))
            for row in rows
        )

    def _classify_digit(self, mask: ImageArray) -> str:
        height, width = (max(round(side * 20 / max(mask.shape)), 1) for side in mask.shape)
        top, left, glyph = (28 - height) // 2, (28 - width) // 2, np.zeros((28, 28), np.uint8)
        resized = cv2.resize(mask, (width, height), interpolation=cv2.INTER_AREA)
        glyph[top : top + height, left : left + width] = resized
        return str(self._model.predict_image(glyph).argmax())


class RapidOcrPipeline:
    """RapidOCR at its best setting: photos reduced to 320 pixels and not enlarged again."""

    def __init__(self) -> None:
        from rapidocr import RapidOCR

        self._engine = RapidOCR(
            params={
                "Global.log_level": "critical",
                "Det.limit_type": "max",
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                "EngineConfig.onnxruntime.inter_op_num_threads": 1,
            }
        )

    def read_text(self, gray_image: ImageArray) -> str:
        is_photo, scale = len(gray_image) > MAX_FIELD_HEIGHT, RAPID_OCR_SIDE / max(gray_image.shape)
        if is_photo and scale < 1:
            gray_image = cv2.resize(
                gray_image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
            )
        bgr_image = cv2.cvtColor(gray_image, cv2.COLOR_GRAY2BGR)
        lines = self._engine(bgr_image, use_det=is_photo, use_cls=False, use_rec=True).txts or ()
        numbers = (" ".join(re.findall(r"-?[0-9]+(?:[.,:/][0-9]+)*", line)) for line in lines)
        return "\n".join(filter(None, numbers))
