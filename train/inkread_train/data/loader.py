"""Resolving a `--data` source to its reader."""

import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import inkread
from inkread.errors import InkreadError
from inkread.imaging.discovery import list_image_files
from inkread_train.data.dataset import GlyphDataset, concatenate_datasets
from inkread_train.data.orientation import correct_transposition
from inkread_train.data.readers import idx, mnist
from inkread_train.data.readers.archive import report_decoding_errors
from inkread_train.data.readers.labels_csv import find_labels, read_labels
from inkread_train.data.readers.npz import has_train_and_test_arrays, read_npz
from inkread_train.data.readers.pixel_csv import read_pixel_csv
from inkread_train.data.readers.strokes import read_strokes
from inkread_train.data.strings import StringSample

NAMED_SOURCES = {"mnist": mnist.download_mnist, "mnist-5k": mnist.find_mnist_5k}
CSV_SUFFIXES = (".csv", ".tsv", ".txt", ".zip", ".csv.gz")
FALLBACK_GLYPH_SOURCE = "mnist-5k"
DATA_HELP = (
    "mnist, mnist-5k, IDX files or their directory, .npz, Kaggle CSV, images named by class, "
    "pen strokes (.json.gz), or a directory or zip of images with a labels.csv"
)


class TrainingData(NamedTuple):
    glyphs: GlyphDataset
    strings: Sequence[StringSample] = ()


def load_dataset(source: str, test: bool = False) -> GlyphDataset:
    """Return the test split of `source` if `test` and it has one, else its training split."""
    dataset = _load_source(source, test, split_images=True).glyphs
    if not len(dataset):
        raise InkreadError(f"{source} has no usable single characters. Pass other data")
    return dataset


def load_datasets(sources: Iterable[str], test: bool = False) -> GlyphDataset:
    return concatenate_datasets([load_dataset(source, test) for source in sources])


def load_training_data(sources: Sequence[str], kind: str) -> TrainingData:
    """Return the labeled samples that a model of `kind` trains on."""
    parts = [_load_source(source, False, split_images=kind == "glyph") for source in sources]
    if kind != "glyph" and not any(part.glyphs.is_digit.any() for part in parts):
        parts.append(TrainingData(load_dataset(FALLBACK_GLYPH_SOURCE)))  # synthesis needs digits
    glyphs = concatenate_datasets([part.glyphs for part in parts])
    if unlabeled_count := int((glyphs.labels == "").sum()):
        raise InkreadError(
            f"{unlabeled_count:,} images in {glyphs.name} have no label. Remove them from --data"
        )
    if not len(glyphs):
        raise InkreadError(f"{glyphs.name} has no usable single characters. Pass other --data")
    strings = [] if kind == "glyph" else [sample for part in parts for sample in part.strings]
    return TrainingData(glyphs, strings)


def has_test_split(source: str) -> bool:
    path = Path(source)
    if source in NAMED_SOURCES:
        return source == "mnist"
    with report_decoding_errors(source):
        if path.is_dir():
            return len({idx.is_test_file(file) for file in idx.list_image_files(path)}) > 1
        is_npz = path.suffix.lower() == ".npz" and zipfile.is_zipfile(path)
        return is_npz and has_train_and_test_arrays(path)


def resolve_source(source: str) -> str:
    """Return `source` as run.json stores it: independent of the working directory."""
    return source if source in NAMED_SOURCES else str(Path(source).resolve())


def list_source_files(sources: Iterable[str]) -> list[Path]:
    """Return the files that loading `sources` may read, which an output must not replace."""
    paths: list[Path] = []
    for path in (Path(source) for source in sources if source not in NAMED_SOURCES):
        if labels_path := find_labels(path):
            paths += [labels_path, *{row.path for row in read_labels(labels_path, lambda _: None)}]
        elif path.is_dir():
            paths += [*filter(idx.is_idx_file, path.glob("*")), *list_image_files(path)]
        elif idx.IMAGE_FILE_PATTERN.search(path.name):
            paths += filter(idx.is_idx_file, path.parent.glob("*"))
        else:
            paths.append(path)
    return paths


def _load_source(source: str, test: bool, split_images: bool) -> TrainingData:
    """With `split_images`, the images of a labels.csv become glyphs; otherwise, strings."""
    path = NAMED_SOURCES[source]() if source in NAMED_SOURCES else Path(source)
    with report_decoding_errors(source):
        if not path.exists():
            raise InkreadError(f"data source {source} does not exist. Pass {DATA_HELP}")
        glyphs, strings = _read_path(path, test, split_images)
    if source in NAMED_SOURCES:
        suffix = "" if source == "mnist-5k" else " (test)" if test else " (train)"
        glyphs = replace(glyphs, name=source + suffix)
    # Writer names are unique only within a source.
    prefix = f"{path.stem}:"
    writers = np.where(glyphs.writers == "", "", np.char.add(prefix, glyphs.writers))
    return TrainingData(
        correct_transposition(replace(glyphs, writers=writers)),
        [sample._replace(writer=prefix + sample.writer) for sample in strings],
    )


def _read_path(path: Path, test: bool, split_images: bool) -> TrainingData:
    name = path.name.lower()
    if labels_path := find_labels(path):
        from inkread_train.data.readers import image_directory, labeled_images

        if not (path.is_dir() and image_directory.is_class_directory(path)):
            if not split_images:
                strings = labeled_images.read_strings(labels_path)
                return TrainingData(GlyphDataset.create_empty(str(path)), strings)
            rows = labeled_images.read_valid_rows(labels_path)
            return TrainingData(labeled_images.read_glyphs(str(path), rows, [inkread.Reader()]))
    if path.is_dir():
        return TrainingData(_read_directory(path, test))
    if name.endswith(".json.gz"):
        return TrainingData(*read_strokes(path))
    if name.endswith(".npz"):
        return TrainingData(read_npz(path, test))
    if name.endswith(CSV_SUFFIXES):
        return TrainingData(read_pixel_csv(path, test))
    if idx.IMAGE_FILE_PATTERN.search(name):
        return TrainingData(idx.read_idx(path))
    raise InkreadError(f"{path} is not in a supported data format. Pass {DATA_HELP}")


def _read_directory(directory: Path, test: bool) -> GlyphDataset:
    if idx_files := idx.list_image_files(directory):
        split_files = [file for file in idx_files if idx.is_test_file(file) == test]
        if not split_files and not test:
            raise InkreadError(f"{directory} has only test files. Add the train-images IDX file")
        return idx.read_idx((split_files or idx_files)[0])
    from inkread_train.data.readers.image_directory import read_class_directory

    return read_class_directory(directory)
