"""Writing datasets in the formats that --data reads, and damaging files."""

import csv
import gzip
import random

import numpy as np

from helpers.images import save_image

KAGGLE_HEADER = ["label", *(f"pixel{index}" for index in range(784))]


def build_pixel_rows(dataset):
    pairs = zip(dataset.labels, dataset.images, strict=True)
    return [[label, *image.ravel()] for label, image in pairs]


def format_rows(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def write_idx(path, array):
    shape = np.array(array.shape, ">u4").tobytes()
    content = bytes([0, 0, 8, array.ndim]) + shape + array.tobytes()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def write_labeled_images(directory, samples):
    """Write pairs of image and text as 0.png, 1.png, ... and a labels.csv."""
    rows = [("file", "text")]
    for index, (image, text) in enumerate(samples):
        rows.append((save_image(directory / f"{index}.png", image).name, text))
    with (directory / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return directory


def damage_content(content, seed):
    """Return `content` truncated (for one seed in three), or with 1 to 4 bytes replaced."""
    rng = random.Random(seed)
    if seed % 3 == 0:
        return content[: rng.randrange(len(content))]
    damaged = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        # Headers are at the start of a file, and a zip archive's directory is at its end.
        index = rng.randrange(min(len(content), rng.choice([256, len(content)])))
        damaged[rng.choice([index, -1 - index])] = rng.randrange(256)
    return bytes(damaged)
