"""The images that the page shows. They are encoded only when a browser requests them."""

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.streaming.events import StreamStatus

TEXT_MASK_SIDE = 640  # pixels


def limit_image_size(image: ImageArray, max_side: int) -> ImageArray:
    """Return `image`, reduced if its longer side is over `max_side` pixels."""
    scale = max_side / max(image.shape[:2])
    if scale >= 1:
        return image
    size = [max(round(side * scale), 1) for side in image.shape[1::-1]]
    reduced: ImageArray = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return reduced


def render_text_mask(status: StreamStatus, frame: ImageArray) -> ImageArray:
    """Return the detector's mask of every region, in the proportions of `frame`."""
    scale = min(TEXT_MASK_SIDE / max(frame.shape), 1)
    mask = np.zeros([max(round(side * scale), 1) for side in frame.shape], np.uint8)
    for region_status in status.regions:
        if region_status.pipeline_result is None:
            continue
        x, y = region_status.region.box[:2] if region_status.region else (0, 0)
        detection_map = region_status.pipeline_result.detection_map
        step = detection_map.pixel_size * scale
        transform = np.array([[step, 0, x * scale], [0, step, y * scale]])
        mask |= cv2.warpAffine(detection_map.mask, transform, mask.shape[::-1])
    return mask
