"""Random crops and polarity inversion of detector samples."""

import numpy as np

from inkread.detection.channels import OUTPUT_STRIDE, TEXT
from inkread_train.data.samples import Samples

CROP_SIDE = 128  # input pixels
CROP_PROBABILITY = 0.75  # the other batches keep whole frames
INVERSION_PROBABILITY = 0.08


def augment_scenes(batch: Samples, rng: np.random.Generator) -> Samples:
    """A crop also shifts the text against the model's stride, which makes a reused sample new."""
    side = CROP_SIDE if rng.random() < CROP_PROBABILITY else batch.images.shape[1]
    max_offset = (batch.images.shape[1] - side) // OUTPUT_STRIDE
    images, labels = [], []
    for image, label in zip(*batch, strict=True):
        # Offsets are clipped to the edges, since text is often at the edge of a real image.
        top, left = rng.integers(-max_offset // 2, max_offset + 1, 2).clip(0)
        image = image[top * OUTPUT_STRIDE :, left * OUTPUT_STRIDE :][:side, :side]
        label = label[top:, left:][: side // OUTPUT_STRIDE, : side // OUTPUT_STRIDE].copy()
        if rng.random() < INVERSION_PROBABILITY:
            image = -np.maximum(image, 1)  # 256 - value, which keeps the neutral level
            classes = label[..., TEXT] if label.ndim == 3 else label
            classes[classes > 0] ^= 3  # swaps dark text (1) and light text (2)
        images.append(image)
        labels.append(label)
    return Samples(np.stack(images), np.stack(labels))
