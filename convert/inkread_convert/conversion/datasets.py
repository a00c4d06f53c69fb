"""The calibration, tuning, validation and test splits of a conversion."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.errors import InkreadError
from inkread.imaging.codec import decode_image
from inkread.imaging.discovery import IMAGE_SUFFIXES, list_image_files
from inkread_train.augmentation.corruptions import (
    REPRESENTATIVE_COUNT,
    select_representative_glyphs,
)
from inkread_train.data.dataset import GlyphDataset, compute_image_hashes
from inkread_train.data.loader import has_test_split, load_dataset
from inkread_train.data.samples import Samples
from inkread_train.data.splits import select_balanced_indices
from inkread_train.runs.directory import RunDirectory
from inkread_train.runs.discovery import load_complete_image_hashes

SYNTHETIC_TEST_STRIP_COUNT = 3000


@dataclass(frozen=True)
class ConversionDatasets:
    calibration: ImageArray  # sets the int8 ranges
    tuning: Samples  # selects the clip percentile, and an external model's input format
    validation: Samples  # fits the softmax temperature
    test: Samples  # used only for quantization validation
    test_set_name: str
    is_overlap_known: bool = False  # whether all of the model's training data is excluded


def load_conversion_datasets(
    run: RunDirectory | None,
    data_source: str | None = None,
    calibration_source: str | None = None,
    seed: int = 0,
) -> ConversionDatasets:
    """Load the splits for `run`, or for an external glyph model if `run` is None.

    `data_source` and `calibration_source` are the values of --data and --calibrate.
    """
    kind = run.read_metadata().kind if run else "glyph"
    datasets = (
        _load_run_splits(run, kind, data_source)
        if run
        else _load_source_splits(data_source or "mnist", seed)
    )
    if calibration_source:
        calibration = _load_calibration_images(calibration_source, kind, seed)
        datasets = replace(datasets, calibration=calibration)
    if kind != "glyph":
        return datasets
    used_hashes = [compute_image_hashes(datasets.calibration)]
    used_hashes += [compute_image_hashes(datasets.tuning.images)]
    used_hashes += [run.load_image_hashes()] if run else []
    mask = _mask_unseen_images(
        datasets.test.images, np.concatenate(used_hashes), datasets.test_set_name
    )
    return replace(datasets, test=datasets.test.select(mask))


def _mask_unseen_images(images: ImageArray, used_hashes: Array, dataset_name: str) -> Array:
    mask = ~np.isin(compute_image_hashes(images), used_hashes)
    if not mask.any():
        raise InkreadError(
            f"{dataset_name} has no usable test samples: all {len(images):,} images are in the "
            "training or calibration set. Pass a disjoint dataset to --data"
        )
    return mask


def _load_run_splits(run: RunDirectory, kind: str, data_source: str | None) -> ConversionDatasets:
    if data_source is None:
        test, name = run.load_samples("check"), f"{run.path} (held out)"
    elif kind == "ink":
        raise InkreadError("an ink model is tested on its run's held-out scenes. Omit --data")
    else:
        dataset = load_dataset(data_source, test=True).select_labeled_digits()
        test, name = Samples(dataset.images, dataset.classes), dataset.name
        if kind == "strip":
            mask = _mask_unseen_images(dataset.images, run.load_image_hashes(), name)
            test = _generate_test_strips(dataset.select_samples(mask), run.read_metadata().classes)
    representative = run.load_samples("representative")
    return ConversionDatasets(
        calibration=representative.images,
        tuning=representative,
        validation=run.load_samples("validation"),
        test=test,
        test_set_name=name,
        is_overlap_known=load_complete_image_hashes(run) is not None,
    )


def _generate_test_strips(dataset: GlyphDataset, classes: str) -> Samples:
    from inkread_train.data.samples import pad_and_concatenate
    from inkread_train.synth.corpus import Corpus
    from inkread_train.synth.generators.strip import StripGenerator
    from inkread_train.synth.sampler import RandomSampler

    return pad_and_concatenate(
        StripGenerator(Corpus(dataset), classes).generate(
            RandomSampler("check"), SYNTHETIC_TEST_STRIP_COUNT
        )
    )


def _load_source_splits(source: str, seed: int) -> ConversionDatasets:
    is_split = has_test_split(source)
    dataset = load_dataset(source).select_labeled_digits()
    # Without a test split, at least two thirds of the images are left for testing.
    count = min(2 * REPRESENTATIVE_COUNT, max(len(dataset) // (1 if is_split else 3), 1))
    indices = select_balanced_indices(dataset.classes, count, np.random.default_rng(seed))
    tuning = Samples(dataset.images, dataset.classes).select(indices)
    if is_split:
        dataset = load_dataset(source, test=True).select_labeled_digits()
    return ConversionDatasets(
        calibration=select_representative_glyphs(tuning, seed).images,
        tuning=tuning,
        validation=tuning,
        test=Samples(dataset.images, dataset.classes),
        test_set_name=dataset.name,
    )


def _load_calibration_images(source: str, kind: str, seed: int) -> ImageArray:
    from inkread_train.data.model_inputs import extract_model_inputs
    from inkread_train.data.readers.image_directory import is_class_directory

    path, rng = Path(source), np.random.default_rng(seed)
    photo_paths = list_image_files(path) if path.is_dir() and not is_class_directory(path) else []
    if path.suffix.lower() in IMAGE_SUFFIXES:
        photo_paths = [path]
    if photo_paths:
        indices = rng.permutation(len(photo_paths))[:REPRESENTATIVE_COUNT]
        photos = (decode_image(photo_paths[i], str(photo_paths[i])).gray_image for i in indices)
        images = [image for photo in photos for image in extract_model_inputs(photo, kind)]
        if not images:
            raise InkreadError(
                f"no text was detected in --calibrate {source}. Pass photos of digits"
            )
        return np.stack(images[: 4 * REPRESENTATIVE_COUNT])
    if kind != "glyph":
        raise InkreadError(f"--calibrate must be a directory of photos for a {kind} model")
    dataset = load_dataset(source)
    return dataset.images[select_balanced_indices(dataset.labels, REPRESENTATIVE_COUNT, rng)]
