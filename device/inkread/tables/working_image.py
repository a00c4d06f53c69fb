"""The page at the size, and the rotation, at which grids are found."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.imaging.resize import ImagePyramid
from inkread.tables.config import RULES
from inkread.tables.tracing import TraceGroup, trace_page

MIN_IMAGE_SIDE = 32  # pixels of the working image
MAX_IMAGE_SIDE = 8000
FILL_REDUCTION = 32


@dataclass
class WorkingImage:
    source: ImagePyramid
    pixels: ImageArray
    to_source: Array  # 2x3 affine transform
    scale: float  # working pixels for each source pixel

    @cached_property
    def traces(self) -> TraceGroup:
        return trace_page(self.pixels)

    def map_points(self, points: Array) -> Array:
        source_points: Array = points @ self.to_source[:, :2].T + self.to_source[:, 2]
        return source_points

    def rotate(self, degrees: float) -> "WorkingImage":
        """Return the whole image, rotated counterclockwise."""
        height, width = self.pixels.shape
        transform = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        extent = np.abs(transform[:, :2]) @ (width, height)
        transform[:, 2] += (extent - (width, height)) / 2
        size = np.rint(extent).astype(int).tolist()
        # The corners continue the blurred image, so that its edges do not look like rules.
        reduced_size = (width // FILL_REDUCTION + 1, height // FILL_REDUCTION + 1)
        reduced = cv2.resize(self.pixels, reduced_size, interpolation=cv2.INTER_AREA)
        blurred = cv2.resize(cv2.blur(reduced, (3, 3)), (width, height))
        pixels = cv2.warpAffine(blurred, transform, size, borderMode=cv2.BORDER_REPLICATE)
        cv2.warpAffine(self.pixels, transform, size, pixels, borderMode=cv2.BORDER_TRANSPARENT)
        inverse = np.vstack([cv2.invertAffineTransform(transform), (0, 0, 1)])
        return WorkingImage(self.source, pixels, self.to_source @ inverse, self.scale)


def make_working_image(gray_image: ImageArray) -> WorkingImage | None:
    """Return None if `gray_image` is too narrow to hold a table."""
    scale = min(
        math.sqrt(RULES.working_pixel_count / gray_image.size),
        max(math.sqrt(RULES.min_working_pixel_count / gray_image.size), 1),
        RULES.max_enlargement,
        MAX_IMAGE_SIDE / max(gray_image.shape),
    )
    if min(gray_image.shape) * scale < MIN_IMAGE_SIDE:
        return None
    pyramid, offset = ImagePyramid(gray_image), 0.5 / scale - 0.5
    to_source = np.array([[1 / scale, 0, offset], [0, 1 / scale, offset]])
    return WorkingImage(pyramid, pyramid.resize_to_scale(scale), to_source, scale)
