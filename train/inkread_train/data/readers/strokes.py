"""Pen strokes: a gzipped JSON list of {"label", "writer", "strokes": [[[x, y], ...], ...]}."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread_train.data.dataset import GlyphDataset, build_dataset
from inkread_train.data.readers.archive import MAX_UNCOMPRESSED_BYTES, check_uncompressed_size
from inkread_train.data.strings import StringSample

MEMORY_PER_JSON_BYTE = 16  # bytes of Python objects
CANVAS_SIDE, MARGIN, STROKE_WIDTH = 48, 4, 3  # pixels
SUBPIXEL_BITS = 4


def read_strokes(path: Path) -> tuple[GlyphDataset, list[StringSample]]:
    """Return the single characters in `path`, rendered, and its strings. The y axis points down."""
    with gzip.open(path) as file:
        content = file.read(MAX_UNCOMPRESSED_BYTES // MEMORY_PER_JSON_BYTE + 1)
    check_uncompressed_size(path, len(content) * MEMORY_PER_JSON_BYTE)
    characters: list[StringSample] = []
    strings: list[StringSample] = []
    for record in json.loads(content):
        strokes = [np.array(line, np.float32).reshape(-1, 2) for line in record["strokes"] if line]
        if not strokes or not np.isfinite(np.concatenate(strokes)).all():
            raise ValueError("a record has no points, or a coordinate that is not finite")
        label, writer = (str(record.get(key, "")) for key in ("label", "writer"))
        (strings if len(label) > 1 else characters).append(
            StringSample(label, writer, None, strokes)
        )
    if strings and not characters:
        return GlyphDataset.create_empty(str(path)), strings
    images = np.zeros((len(characters), CANVAS_SIDE, CANVAS_SIDE), np.uint8)
    all_strokes = np.full(len(characters), None)
    for index, character in enumerate(characters):
        _draw_strokes(images[index], character.strokes or [])
        all_strokes[index] = character.strokes
    labels = np.array([character.text for character in characters])
    writers = np.array([character.writer for character in characters])
    return replace(build_dataset(str(path), images, labels, writers), strokes=all_strokes), strings


def _draw_strokes(canvas: ImageArray, strokes: list[Array]) -> None:
    points = np.concatenate(strokes)
    origin = points.min(axis=0)
    scale = (CANVAS_SIDE - 2 * MARGIN) / max(float(np.ptp(points, axis=0).max()), 1e-6)
    polylines = [
        np.int32(((stroke - origin) * scale + MARGIN) * 2**SUBPIXEL_BITS) for stroke in strokes
    ]
    cv2.polylines(canvas, polylines, False, 255, STROKE_WIDTH, cv2.LINE_AA, SUBPIXEL_BITS)
