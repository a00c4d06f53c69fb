"""A lazily computed image pyramid."""

import cv2

from inkread.array_types import ImageArray


class ImagePyramid:
    """A grayscale image and its successive halvings, each computed at most once."""

    def __init__(self, gray_image: ImageArray) -> None:
        self.height, self.width = gray_image.shape
        self._levels = [gray_image]

    def get_level(self, scale: float) -> tuple[ImageArray, float]:
        """Return the smallest level whose scale is at least `scale`, and that level's scale."""
        index = 0
        while scale * 2 ** (index + 1) <= 1.001 and min(self._levels[index].shape) > 1:
            index += 1
            if index == len(self._levels):
                # Exact halving is OpenCV's fast path, and area averaging keeps thin strokes.
                previous = self._levels[-1]
                height, width = previous.shape[0] // 2, previous.shape[1] // 2
                even = previous[: 2 * height, : 2 * width]
                self._levels.append(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
        return self._levels[index], 0.5**index

    def resize_to_scale(self, scale: float) -> ImageArray:
        """Return the image at `scale` times its size, interpolated from the nearest level."""
        level, level_scale = self.get_level(scale)
        if abs(scale / level_scale - 1) < 0.001:
            return level
        size = (max(1, round(self.width * scale)), max(1, round(self.height * scale)))
        resized: ImageArray = cv2.resize(level, size, interpolation=cv2.INTER_LINEAR)
        return resized
