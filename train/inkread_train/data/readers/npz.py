"""NumPy .npz files of images and labels."""

from pathlib import Path

import numpy as np

from inkread.errors import InkreadError
from inkread_train.data.dataset import GlyphDataset, build_dataset
from inkread_train.data.readers.archive import open_zip

TEST_KEYS = ("x_test", "y_test")
KEY_PAIRS = (("images", "labels"), ("x_train", "y_train"), TEST_KEYS, ("x", "y"))


def has_train_and_test_arrays(path: Path) -> bool:
    with open_zip(path) as archive:
        return {"x_train.npy", "x_test.npy"} <= {name.lower() for name in archive.namelist()}


def read_npz(path: Path, test: bool) -> GlyphDataset:
    open_zip(path).close()
    with np.load(path, allow_pickle=False) as arrays:
        keys = {key.lower(): key for key in arrays}
        key_pairs = [pair for pair in KEY_PAIRS if pair[0] in keys]
        if not key_pairs:
            raise InkreadError(
                f"{path} must have arrays named images and labels, or x_train and y_train"
            )
        image_key, label_key = TEST_KEYS if test and TEST_KEYS in key_pairs else key_pairs[0]
        name = f"{path} ({image_key})" if len(key_pairs) > 1 else str(path)
        labels, writers = (
            np.asarray(arrays[keys[key]]) if key in keys else None for key in (label_key, "writer")
        )
        return build_dataset(name, np.asarray(arrays[keys[image_key]]), labels, writers)
