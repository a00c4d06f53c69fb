"""`teach --data DIR`: fine-tuning on labeled images, evaluated on a held-out part of them."""

import math
import re
from collections.abc import Sequence
from hashlib import blake2b
from itertools import compress
from pathlib import Path

import numpy as np

from inkread.charset import UNREADABLE
from inkread.errors import InkreadError
from inkread.reader import Reader
from inkread.utils.console import log_message
from inkread_convert.evaluation.image_metrics import score_images
from inkread_convert.personalization.comparison import compare_scores
from inkread_convert.personalization.fine_tuning import FineTuningConfig, TeachingResult, fine_tune
from inkread_train.data.readers.labeled_images import (
    iterate_images,
    log_skipped_row,
    read_glyphs,
    read_lines,
    read_valid_rows,
)
from inkread_train.data.readers.labels_csv import LabeledImage
from inkread_train.data.splits import select_held_out
from inkread_train.data.strings import contains_mark
from inkread_train.runs.user_samples import UserSamples

MIN_IMAGE_COUNT, MAX_IMAGE_COUNT = 20, 100_000
HELD_OUT_FRACTION = 0.15
MIN_HELD_OUT_COUNT, MAX_HELD_OUT_COUNT = 5, 2000
MIN_TRAINING_SAMPLE_COUNT = 10
NUMERIC_TEXT_PATTERN = re.compile(r"[-0-9.,:/\s]+")


def teach_labeled_images(config: FineTuningConfig, labels_paths: list[Path]) -> TeachingResult:
    """Fine-tune on the rows of the labels.csv files, and compare both models on held-out rows."""
    training_rows, held_out_rows = split_rows(load_usable_rows(labels_paths), config.seed)
    base_model, readers = config.base_model, config.base_model.create_readers()
    samples: UserSamples
    if base_model.pretrained.recipe.kind == "glyph":
        samples, unit = read_glyphs("the labelled images", training_rows, readers), "digits"
    else:
        samples, unit = read_lines(training_rows, readers[0]), "text lines"
    if len(samples) < MIN_TRAINING_SAMPLE_COUNT:
        raise InkreadError(
            f"only {len(samples)} {unit} match their labels, and {MIN_TRAINING_SAMPLE_COUNT} are "
            "needed. Check that each label belongs to its image: inkread evaluate --data DIR"
        )
    log_message(
        f"Fine-tuning {base_model.tflite_model} on {len(samples):,} {unit} from "
        f"{len(training_rows):,} images; {len(held_out_rows):,} images are held out"
    )
    run, conversion = fine_tune(config, samples)
    if not conversion.passed:
        return TeachingResult(conversion)
    before = score_images(readers[0], held_out_rows)
    after = score_images(Reader(run.tflite_model_path), held_out_rows)
    return TeachingResult(conversion, *compare_scores(before, after))


def load_usable_rows(labels_paths: list[Path]) -> list[LabeledImage]:
    """Return the rows with a decodable image and a usable label, without duplicate images."""
    rows = [row for path in labels_paths for row in read_valid_rows(path)]
    name = ", ".join(map(str, labels_paths))
    if len(rows) > MAX_IMAGE_COUNT:
        raise InkreadError(f"{name} has {len(rows):,} rows. Pass at most {MAX_IMAGE_COUNT:,}")
    rows_by_hash: dict[bytes, LabeledImage] = {}
    for row, gray_image in iterate_images(rows):
        if UNREADABLE in row.text + row.written:
            log_skipped_row(row, f"its label has a {UNREADABLE}")
            continue
        # A duplicate could be both trained on and held out. The last label is the newest.
        image_hash = blake2b(gray_image.tobytes()).digest()
        if duplicate := rows_by_hash.get(image_hash):
            log_skipped_row(duplicate, f"line {row.line_number} has the same image")
        is_written = contains_mark(row.text) and NUMERIC_TEXT_PATTERN.fullmatch(row.text)
        rows_by_hash[image_hash] = row._replace(
            written=row.written or (row.text if is_written else "")
        )
    if len(rows_by_hash) < MIN_IMAGE_COUNT:
        raise InkreadError(
            f"{name} has {len(rows_by_hash)} usable images. Label at least {MIN_IMAGE_COUNT}"
        )
    return list(rows_by_hash.values())


def split_rows(
    rows: Sequence[LabeledImage], seed: int
) -> tuple[list[LabeledImage], list[LabeledImage]]:
    """Return the training rows and the held-out rows, which are whole writers if they are known."""
    count = min(
        max(math.ceil(HELD_OUT_FRACTION * len(rows)), MIN_HELD_OUT_COUNT), MAX_HELD_OUT_COUNT
    )
    writers, rng = np.array([row.writer for row in rows]), np.random.default_rng(seed)
    mask = select_held_out(np.zeros(len(rows)), writers, count / len(rows), rng)
    if not count / 2 <= mask.sum() <= 2 * count:  # the writers' sample counts are too unequal
        mask = rng.permutation(len(rows)) < count
    return list(compress(rows, ~mask)), list(compress(rows, mask))
