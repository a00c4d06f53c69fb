"""Writer-disjoint and stratified splits."""

from typing import NamedTuple

import numpy as np

from inkread.array_types import Array
from inkread.errors import InkreadError
from inkread_train.data.dataset import GlyphDataset, compute_image_hashes

MIN_WRITER_COUNT = 3  # with fewer known writers, the split is stratified by class
MAX_HELD_OUT_FRACTION = 0.5


class Split(NamedTuple):
    """Indices into the concatenated dataset. Field names are the keys of split.npz."""

    train: Array
    validation: Array
    test: Array


def split_dataset(
    dataset: GlyphDataset, validation_size: float, test_size: float, seed: int
) -> Split:
    """Split `dataset`, without its duplicate images. A size is a fraction, or a count from 1."""
    rng = np.random.default_rng(seed)
    remaining = np.sort(np.unique(compute_image_hashes(dataset.images), return_index=True)[1])
    total_count, held_out_parts = len(remaining), []
    for size in (validation_size, test_size):
        count = size if size >= 1 else size * total_count
        fraction = min(count / len(remaining), MAX_HELD_OUT_FRACTION)
        is_held_out = np.zeros(len(remaining), bool)
        if size:
            labels, writers = dataset.labels[remaining], dataset.writers[remaining]
            is_held_out = select_held_out(labels, writers, fraction, rng)
        held_out_parts.append(remaining[is_held_out])
        remaining = remaining[~is_held_out]
    if not dataset.is_digit[held_out_parts[0]].any() or not dataset.is_digit[remaining].any():
        raise InkreadError(
            f"{dataset.name} has too few digits for a validation split. Pass more data"
        )
    return Split(remaining, *held_out_parts)


def select_held_out(
    labels: Array, writers: Array, fraction: float, rng: np.random.Generator
) -> Array:
    """Return a mask of whole writers and, where `writers` is "", of `fraction` of each label."""
    is_held_out = np.zeros(len(labels), bool)
    has_writer = writers != ""
    names, sample_counts = np.unique(writers[has_writer], return_counts=True)
    if len(names) >= MIN_WRITER_COUNT:
        order = rng.permutation(len(names))
        cumulative_counts = np.cumsum(sample_counts[order])[:-1]
        writer_count = np.abs(cumulative_counts - fraction * has_writer.sum()).argmin() + 1
        is_held_out = np.isin(writers, names[order[:writer_count]])
    else:
        has_writer[:] = False
    for label in np.unique(labels):
        indices = rng.permutation(np.flatnonzero((labels == label) & ~has_writer))
        is_held_out[indices[: max(round(fraction * len(indices)), len(indices) > 1)]] = True
    return is_held_out


def exclude_pretraining_images(dataset: GlyphDataset, split: Split, parent_hashes: Array) -> Split:
    """Move held-out images with a hash in `parent_hashes` to training, and refill validation."""
    is_seen = np.isin(compute_image_hashes(dataset.images), parent_hashes)
    unseen = np.setdiff1d(np.concatenate(split), np.flatnonzero(is_seen))
    held_out = np.concatenate([split.validation, split.test])
    if not is_seen[held_out].any() or not dataset.is_digit[unseen].any():
        return split
    replacements = np.random.default_rng(0).permutation(np.setdiff1d(unseen, held_out))
    validation = np.concatenate([held_out[~is_seen[held_out]], replacements])[: len(held_out)]
    return Split(np.setdiff1d(np.concatenate(split), validation), validation, held_out[:0])


def select_balanced_indices(classes: Array, count: int, rng: np.random.Generator) -> Array:
    """Return up to `count` random indices into `classes`, taking the classes round-robin."""
    order = rng.permutation(len(classes))
    rank_in_class = np.empty(len(classes), int)
    for label in np.unique(classes):
        is_member = classes[order] == label
        rank_in_class[is_member] = np.arange(is_member.sum())
    indices: Array = order[np.argsort(rank_in_class, kind="stable")[:count]]
    return indices
