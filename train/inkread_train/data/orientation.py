"""Correcting datasets that are stored column by column, as EMNIST is."""

from dataclasses import replace

import numpy as np

from inkread.inference.model import TFLiteModel
from inkread.utils.console import log_message
from inkread_train.data.dataset import GlyphDataset
from inkread_train.data.splits import select_balanced_indices

MIN_PROBE_COUNT, MAX_PROBE_COUNT = 10, 200
# Transposing upright digits leaves about 15% of them recognizable, so the cases are far apart.
MIN_ACCURACY_GAIN = 0.4


def correct_transposition(dataset: GlyphDataset) -> GlyphDataset:
    """Transpose the images if the bundled glyph model then matches far more of their labels."""
    digit_indices = np.flatnonzero(dataset.is_digit)
    if len(digit_indices) < MIN_PROBE_COUNT:
        return dataset
    rng, classes = np.random.default_rng(0), dataset.classes[digit_indices]
    probe = dataset.select_samples(
        digit_indices[select_balanced_indices(classes, MAX_PROBE_COUNT, rng)]
    )
    model = TFLiteModel.load("glyph")
    stored_accuracy, transposed_accuracy = (
        (model.predict_digit_probabilities(images).argmax(axis=1) == probe.classes).mean()
        for images in (probe.images, np.ascontiguousarray(probe.images.swapaxes(1, 2)))
    )
    if transposed_accuracy - stored_accuracy < MIN_ACCURACY_GAIN:
        return dataset
    log_message(
        f"{dataset.name} is stored transposed, like EMNIST: {stored_accuracy:.0%} of {len(probe)} "
        f"digits match their labels as stored, and {transposed_accuracy:.0%} after transposing. "
        "Using the transposed images"
    )
    return replace(dataset, images=np.ascontiguousarray(dataset.images.swapaxes(1, 2)))
