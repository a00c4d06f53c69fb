"""Random geometric and intensity transforms of line crops."""

import cv2
import numpy as np

from inkread_train.data.samples import Samples


def augment_strips(batch: Samples, rng: np.random.Generator) -> Samples:
    """Shear, scale, warp and gamma-adjust each crop, and transform its character boxes to match."""
    count, height, width = batch.images.shape
    labels, images = batch.labels.copy(), np.empty_like(batch.images)
    y, x = np.mgrid[:height, :width].astype(np.float32)
    y -= height / 2
    displacements = rng.normal(0, 0.65, (count, 2, 4, width // 10 + 2)).astype(np.float32)
    levels = np.arange(256) / 255
    for index, (image, rows) in enumerate(zip(batch.images, labels, strict=True)):
        # The text must stay inside the crop. Without boxes, every non-blank column may be text.
        boxes = rows[(rows[:, 0] >= 0) & (rows[:, 2] > rows[:, 1])]
        left, right = 0, sum(cv2.boundingRect(image)[::2])
        if len(boxes):
            left, right = boxes[:, 1].min(), boxes[:, 2].max()
        x_scale = float(min(rng.uniform(0.88, 1.15), width / (right - left + 1)))
        x_shift = float(np.clip(rng.uniform(-4, 4), -left * x_scale, width - right * x_scale))
        y_scale, y_shift, shear = (
            rng.uniform(0.9, 1.08),
            rng.uniform(-1.2, 1.2),
            rng.normal(0, 0.08),
        )
        map_x, map_y = (cv2.resize(part, (width, height)) for part in displacements[index])
        map_x += (x - x_shift + y * shear) / x_scale
        map_y += (y - y_shift) / y_scale + height / 2
        # Replicating the border extends a vertical rule, which would be a 1 if it ended early.
        warped = cv2.remap(image, map_x, map_y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        images[index] = cv2.LUT(
            warped, (255 * levels ** np.exp(rng.uniform(-0.3, 0.3))).astype(np.uint8)
        )
        rows[:, 1:3] = rows[:, 1:3] * x_scale + x_shift
        rows[:, 3:5] = (rows[:, 3:5] - height / 2) * y_scale + height / 2 + y_shift
    return Samples(images, labels)
