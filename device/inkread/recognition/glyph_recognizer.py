"""Recognition with a glyph model: a strip model locates the digits, and it classifies each."""

import numpy as np

from inkread.charset import DIGITS
from inkread.geometry import RotatedBox
from inkread.imaging.resize import ImagePyramid
from inkread.inference.model import TFLiteModel
from inkread.recognition.base import LineSegment
from inkread.recognition.glyph_segmentation import segment_digits
from inkread.recognition.strip_recognizer import StripRecognizer, build_segment


class GlyphRecognizer:
    def __init__(self, model: TFLiteModel, locator: StripRecognizer) -> None:
        self._model, self._locator = model, locator

    def recognize_region(self, pyramid: ImagePyramid, region: RotatedBox) -> LineSegment:
        cropped_region, crop, line = self._locator.decode_region(pyramid, region)
        segment = build_segment(region, crop, line)
        if not (glyphs := segment_digits(pyramid, cropped_region, line.select_characters())):
            return segment
        # The locator has decided that these are digits, so the other classes are divided out.
        rows = self._model.predict_digit_probabilities(np.stack(glyphs)) + 1e-9
        rows /= rows.sum(axis=1, keepdims=True)
        indices = [index for index, each in enumerate(segment.characters) if each.text in DIGITS]
        for index, row in zip(indices, rows, strict=True):
            character = segment.characters[index]
            segment.characters[index] = character._replace(
                text=DIGITS[row.argmax()],
                confidence=float(row.max()) * character.presence,
                probabilities=(row * character.presence).tolist(),
            )
        return segment
