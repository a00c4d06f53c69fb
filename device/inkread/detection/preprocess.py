"""The input of an ink model: local contrast, padded to the model's stride."""

import cv2
import numpy as np

from inkread.array_types import ImageArray

SIZE_MULTIPLE = 32  # the model halves its input five times
NEUTRAL = 128  # the value of a pixel that equals its surroundings
BACKGROUND_WINDOW = (21, 21)  # pixels at half size

# Steep around zero, so that pencil only a few gray levels dark survives int8 quantization.
_DIFFERENCES = np.arange(256, dtype=np.uint8).view(np.int8)
_COMPANDING_TABLE = np.rint(
    NEUTRAL + 127 * np.arcsinh(_DIFFERENCES / 5) / np.arcsinh(128 / 5)
).astype(np.uint8)


def normalize_local_contrast(gray_image: ImageArray) -> ImageArray:
    """Return each pixel's companded difference from the local mean."""
    height, width = gray_image.shape
    # The mean is smooth, so it is computed at half size; exact halving is OpenCV's fast path.
    even = cv2.copyMakeBorder(gray_image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    half = cv2.resize(even, None, fx=0.5, fy=0.5)
    background = cv2.pyrUp(cv2.blur(half, BACKGROUND_WINDOW))[:height, :width]
    difference = cv2.subtract(gray_image, background, dtype=cv2.CV_8S)
    contrast = cv2.LUT(difference.view(np.uint8), _COMPANDING_TABLE)
    bottom, right = -height % SIZE_MULTIPLE, -width % SIZE_MULTIPLE
    padded: ImageArray = cv2.copyMakeBorder(
        contrast, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=NEUTRAL
    )
    return padded
