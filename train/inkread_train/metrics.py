"""Per-sample scores for each model kind, and 95% confidence intervals."""

import math
import re

import numpy as np

from inkread.array_types import Array
from inkread.charset import DIGITS
from inkread.detection.channels import POLARITY, TEXT
from inkread.inference.metadata import ModelMetadata
from inkread.inference.softmax import select_digit_columns
from inkread.layout.number_parser import extract_number_text
from inkread.recognition.ctc_decoder import DecodedLine, decode_time_steps
from inkread_train.data.strip_labels import LabelMode, get_label_modes

Z_SCORE = 1.96
ROTATED_TEXT = "(rotated)"
DIGITS_ONLY_PREFIX = "digits "  # of a target whose punctuation and spaces are not compared
MIN_REAL_STRING_COUNT = 200
MAX_CALIBRATION_COUNT = 1000
DICE_SMOOTHING = 20  # output pixels; a few false positives on an empty map must not score 0


def decode_predictions(metadata: ModelMetadata, outputs: Array) -> Array:
    """Return model `outputs` in the form that `decode_targets` gives labels."""
    if metadata.kind == "glyph":
        # Every sample is a digit, so the "not a digit" class is ignored.
        logits = select_digit_columns(outputs.reshape(len(outputs), -1), metadata.classes)
        classes: Array = logits.argmax(axis=1)
        return classes
    if metadata.kind == "strip":
        return np.array([_format_line(decode_time_steps(steps[0], metadata)) for steps in outputs])
    return np.where(outputs[..., TEXT] > 0, np.where(outputs[..., POLARITY] > 0, 2, 1), 0).astype(
        np.uint8
    )


def decode_targets(metadata: ModelMetadata, labels: Array) -> Array:
    if metadata.kind == "strip":
        pairs = zip(labels, get_label_modes(labels).tolist(), strict=True)
        return np.array([_format_label(metadata, label, mode) for label, mode in pairs])
    return labels[..., TEXT] if labels.ndim == 4 else labels


def score_matches(first: Array, second: Array) -> Array:
    """Return each sample's exact match (0 or 1) or, for text masks, its Dice coefficient.

    `second` may hold targets; `first` must hold predictions.
    """
    if first.dtype.kind == "U":
        return np.array(list(map(_is_text_match, first.tolist(), second.tolist())), float)
    if first.ndim == 1:
        is_equal: Array = (first == second).astype(float)
        return is_equal
    intersection = ((first == second) & (first > 0)).sum(axis=(1, 2))
    total_area = (first > 0).sum(axis=(1, 2)) + (second > 0).sum(axis=(1, 2))
    dice: Array = (2 * intersection + DICE_SMOOTHING) / (total_area + DICE_SMOOTHING)
    return dice


def compute_wilson_interval(accuracy: float, count: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval of `accuracy`, a fraction of `count` samples."""
    center = accuracy + Z_SCORE**2 / (2 * count)
    margin = Z_SCORE * math.sqrt(accuracy * (1 - accuracy) / count + Z_SCORE**2 / (4 * count**2))
    denominator = 1 + Z_SCORE**2 / count
    return (center - margin) / denominator, (center + margin) / denominator


def compute_paired_margin(changes: Array) -> float:
    """Return the half-width of the 95% interval of the mean of per-sample score `changes`.

    The Agresti-Min adjustment keeps the margin above 0 when no sample changed.
    """
    adjusted_count = len(changes) + 2
    variance = ((changes**2).sum() + 1 - changes.sum() ** 2 / adjusted_count) / adjusted_count**2
    return Z_SCORE * math.sqrt(variance)


def collect_strip_confidences(
    metadata: ModelMetadata, outputs: Array, labels: Array
) -> tuple[Array, Array]:
    """Return each line's confidence in its digits, and whether they are all correct.

    Only real strings are used if there are at least MIN_REAL_STRING_COUNT of them.
    """
    modes = get_label_modes(labels)
    is_real = np.isin(modes, (LabelMode.MARKS, LabelMode.DIGITS))
    is_used = is_real if is_real.sum() >= MIN_REAL_STRING_COUNT else modes != LabelMode.ROTATED
    indices = np.flatnonzero(is_used)
    confidences, is_correct = [], []
    for index in indices[:: -(-len(indices) // MAX_CALIBRATION_COUNT) or 1]:
        characters = decode_time_steps(outputs[index, 0], metadata).select_characters()
        if digits := [character for character in characters if character.text in DIGITS]:
            confidences.append(math.prod(c.presence * c.class_probability for c in digits))
            expected = _extract_digits(_spell_label(metadata, labels[index]))
            is_correct.append("".join(digit.text for digit in digits) == expected)
    return np.array(confidences), np.array(is_correct, bool)


def _format_line(line: DecodedLine) -> str:
    if line.rotation_probability > 0.5:
        return ROTATED_TEXT
    return _normalize_text("".join(character.text for character in line.select_characters()))


def _format_label(metadata: ModelMetadata, label: Array, mode: int) -> str:
    if mode == LabelMode.ROTATED:
        return ROTATED_TEXT
    text = _spell_label(metadata, label)
    return (
        _normalize_text(text)
        if mode == LabelMode.BOXES
        else DIGITS_ONLY_PREFIX + _extract_digits(text)
    )


def _spell_label(metadata: ModelMetadata, label: Array) -> str:
    return "".join(metadata.classes[int(index)] for index in label[:, 0] if index >= 0)


def _normalize_text(characters: str) -> str:
    return extract_number_text(characters).replace(",", ".")


def _extract_digits(text: str) -> str:
    return re.sub("[^0-9]", "", text)


def _is_text_match(prediction: str, target: str) -> bool:
    if target.startswith(DIGITS_ONLY_PREFIX):
        return DIGITS_ONLY_PREFIX + _extract_digits(prediction) == target
    return prediction == target
