import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from inkread_train.data.dataset import GlyphDataset, concatenate_datasets
from inkread_train.data.splits import select_balanced_indices, split_dataset


@given(st.integers(0, 999))
def test_split_is_stratified_and_deduplicated(digits, seed):
    dataset = digits.select_samples(np.arange(600))
    split = split_dataset(concatenate_datasets([dataset, dataset]), 0.1, 0.2, seed)
    assert sorted(np.concatenate(split)) == list(range(600))
    class_counts = np.bincount(dataset.classes[split.validation])
    assert np.abs(class_counts - 0.1 * np.bincount(dataset.classes)).max() <= 0.5


@given(st.integers(0, 999))
def test_split_is_writer_disjoint(digits, seed):
    writers = np.arange(600) % 20
    dataset = GlyphDataset.from_glyphs("", digits.images[:600], digits.labels[:600], writers)
    split = split_dataset(dataset, 0.1, 0, seed)
    assert len(split.validation) == 60
    assert not set(writers[split.train]) & set(writers[split.validation])


def test_balanced_selection_equalizes_class_counts():
    classes = np.repeat([0, 1, 2], [1000, 30, 30])
    indices = select_balanced_indices(classes, 60, np.random.default_rng(0))
    assert np.bincount(classes[indices]).tolist() == [20] * 3
