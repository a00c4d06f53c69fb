"""Recognition of a whole text region with a strip model."""

import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.charset import DIGITS
from inkread.config import RECOGNITION
from inkread.geometry import RotatedBox
from inkread.imaging.resize import ImagePyramid
from inkread.inference.model import TFLiteModel
from inkread.recognition.base import Character, LineSegment
from inkread.recognition.ctc_decoder import TIME_STEP_WIDTH, DecodedLine, decode_time_steps
from inkread.recognition.line_crop import LineCrop, crop_text_line, pad_to_width_bucket
from inkread.recognition.tta import average_outputs, refine_region

# A wider crop is read in windows, which bounds the number and the size of the interpreters.
WINDOW_WIDTH, WINDOW_CONTEXT = 768, 96  # crop pixels


class StripRecognizer:
    """A cascade: `model` reads only the lines that the faster `first_stage` is not certain of.

    A line that is still uncertain is cropped again, and read with test-time augmentation.
    """

    def __init__(self, model: TFLiteModel, first_stage: TFLiteModel | None = None) -> None:
        # Each stage's crop widths are multiples of a number. The later stage runs seldom, so it
        # takes more padding for fewer interpreters.
        self._stages = [(first_stage, 32), (model, 64)] if first_stage else [(model, 32)]

    def recognize_region(self, pyramid: ImagePyramid, region: RotatedBox) -> LineSegment:
        _, crop, line = self.decode_region(pyramid, region)
        return build_segment(region, crop, line)

    def decode_region(
        self, pyramid: ImagePyramid, region: RotatedBox
    ) -> tuple[RotatedBox, LineCrop, DecodedLine]:
        """Return the region that was finally cropped, its crop, and the decoded line."""
        crop = crop_text_line(pyramid, region)
        for model, multiple in self._stages:
            outputs = predict_time_steps(model, crop.pixels, multiple)
            line = decode_time_steps(outputs, model.metadata)
            if line.is_final():
                return region, crop, line
        region = refine_region(region, crop, line)
        zooms = (1.0, RECOGNITION.tta_zoom, 1 / RECOGNITION.tta_zoom)
        crops = [crop_text_line(pyramid, region, zoom=zoom) for zoom in zooms]
        outputs = average_outputs(
            [predict_time_steps(model, each.pixels, multiple) for each in crops], model.metadata
        )
        return region, crops[0], decode_time_steps(outputs, model.metadata)


def predict_time_steps(model: TFLiteModel, pixels: ImageArray, width_multiple: int = 32) -> Array:
    """Return the outputs of a strip model for a crop of any width, as (time step, channel)."""
    width = pixels.shape[1]
    if width <= WINDOW_WIDTH:
        outputs: Array = model.predict_image(pad_to_width_bucket(pixels, width_multiple))[0]
        return outputs
    parts, stride = [], WINDOW_WIDTH - 2 * WINDOW_CONTEXT
    for start in range(0, width, stride):
        left = max(start - WINDOW_CONTEXT, 0)
        outputs = predict_time_steps(model, pixels[:, left : left + WINDOW_WIDTH], width_multiple)
        parts.append(outputs[(start - left) // TIME_STEP_WIDTH :][: stride // TIME_STEP_WIDTH])
    return np.concatenate(parts)


def build_segment(region: RotatedBox, crop: LineCrop, line: DecodedLine) -> LineSegment:
    """Convert the characters of `line` from the pixels of `crop` to those of the image."""
    characters = []
    for (
        text,
        _,
        edges,
        presence,
        class_probability,
        group_probability,
        row,
    ) in line.select_characters():
        left, right, top, bottom = edges
        scale = presence / (1 - row[-1])
        characters.append(
            Character(
                text,
                crop.map_box_to_image(left, top, right, bottom),
                presence * class_probability,
                presence * group_probability,
                [probability * scale for probability in row[: len(DIGITS)]],
            )
        )
    return LineSegment(region, characters, line.rotation_probability)
