"""An image and its label -> the text lines in it, each with its part of the label."""

import re
from collections import defaultdict
from typing import NamedTuple

import cv2
from rapidfuzz.distance import Levenshtein

from inkread.array_types import ImageArray
from inkread.geometry import Box, RotatedBox
from inkread.imaging.codec import encode_image
from inkread.pipeline import PipelineResult
from inkread.reader import Reader
from inkread_train.data.strings import LabeledLine, extract_digits

# An image is a cropped field if its main line fills this fraction of its height. Its label then
# belongs to that line, however badly the line is recognized.
MIN_FIELD_HEIGHT_FRACTION = 0.2
MIN_AGREEMENT = 0.5  # between the recognized and the labeled digits of any other image
MIN_DIGIT_WIDTH, MAX_DIGIT_WIDTH = 0.22, 12.0  # line heights; outside them, the label is wrong
MAX_LINE_CHARACTER_COUNT = 28
MAX_NEGATIVE_COUNT = 4  # lines from one image without digits
CONTEXT_MARGINS = (1.2, 0.6)  # line heights stored on each side, along and across a line
MAX_STORED_LINE_HEIGHT = 48  # pixels


class AlignmentError(ValueError):
    """The label cannot be assigned to the detected text."""


class RecognizedDigit(NamedTuple):
    text: str
    region: RotatedBox


def extract_lines(
    gray_image: ImageArray, label: str, ordered: bool, reader: Reader
) -> list[LabeledLine]:
    """Return the lines of `gray_image` whose part of `label` is known, or raise AlignmentError.

    If `ordered` is False, `label` lists the digits in any order.
    """
    expected, result = extract_digits(label), reader.run_pipeline(gray_image)
    if result.quarter_turns and _compute_agreement(_list_digits(result), expected) < MIN_AGREEMENT:
        result = reader.run_pipeline(gray_image, detect_orientation=False)
    digits = _list_digits(result)
    if not expected:
        regions = dict.fromkeys([*(digit.region for digit in digits), *result.regions])
        return [_crop_line(gray_image, region, "") for region in list(regions)[:MAX_NEGATIVE_COUNT]]
    if not result.regions:
        raise AlignmentError("no text is detected")
    actual = "".join(digit.text for digit in digits)
    mismatch = AlignmentError(f"its label {label!r} cannot be aligned with the reading {actual!r}")
    if not ordered:
        if sorted(actual) != sorted(expected):
            raise mismatch
        label = actual

    main_line = _find_main_line(result.regions, len(gray_image))
    is_field = main_line.height >= MIN_FIELD_HEIGHT_FRACTION * len(gray_image)
    other_count = sum(not main_line.contains_point(*digit.region[:2]) for digit in digits)
    agreement = _compute_agreement(digits, extract_digits(label))
    if is_field and "\n" not in label and not (other_count and agreement >= MIN_AGREEMENT):
        texts = {main_line: label}
    elif agreement >= MIN_AGREEMENT:
        texts = align_label(digits, label)
    else:
        raise mismatch
    lines = [
        _crop_line(gray_image, region, text)
        for region, text in texts.items()
        if _fits_region(text, region)
    ]
    if not lines:
        raise mismatch
    return lines


def align_label(digits: list[RecognizedDigit], label: str) -> dict[RotatedBox, str]:
    """Split `label` between the regions of `digits`, by edit distance. Omit ambiguous ones."""
    positions = [match.start() for match in re.finditer("[0-9]", label)]
    regions: list[RotatedBox | None] = [None] * len(positions)
    actual = "".join(digit.text for digit in digits)
    for operation in Levenshtein.opcodes(actual, extract_digits(label)):
        if operation.tag in ("equal", "replace"):
            aligned = digits[operation.src_start : operation.src_end]
            regions[operation.dest_start : operation.dest_end] = [digit.region for digit in aligned]

    # A digit that was not recognized belongs to the region of the rest of its number.
    number_indices = [len(label[: position + 1].split()) for position in positions]
    regions_by_number = defaultdict(set)
    for number_index, region in zip(number_indices, regions, strict=True):
        regions_by_number[number_index].update([region] if region else [])
    positions_by_region, ambiguous = defaultdict(list), set()
    for position, number_index, region in zip(positions, number_indices, regions, strict=True):
        candidates = {region} if region else regions_by_number[number_index]
        if len(candidates) > 1:
            ambiguous |= candidates
        for candidate in candidates:
            positions_by_region[candidate].append(position)

    texts = {}
    for region, (first, *others) in positions_by_region.items():
        text = label[first : max(others, default=first) + 1]
        is_interleaved = any(
            other not in (region, None)
            for other in regions[positions.index(first) :][: len(extract_digits(text))]
        )
        if region not in ambiguous and not is_interleaved:
            prefix = re.search(r"(?<![0-9])(- ?)?[.,]?\Z", label[:first])
            texts[region] = (prefix[0] if prefix else "") + text
    return texts


def _list_digits(result: PipelineResult) -> list[RecognizedDigit]:
    """Return the digits of `result` in reading order, each with the region that contains it."""

    def find_region(box: Box) -> RotatedBox:
        def compute_distance(region: RotatedBox) -> float:
            along, across = region.project_point(*box.center)
            return (max(abs(along) - region.length / 2, 0) + abs(across)) / region.height

        return min(result.regions, key=compute_distance)

    return [
        RecognizedDigit(digit.guess, find_region(digit.box))
        for number in result.reading.numbers
        for digit in number.digits
        if result.regions
    ]


def _compute_agreement(digits: list[RecognizedDigit], expected: str) -> float:
    return Levenshtein.normalized_similarity("".join(digit.text for digit in digits), expected)


def _find_main_line(regions: list[RotatedBox], image_height: int) -> RotatedBox:
    """Return the largest region near the middle row, extended over the others in its row."""
    line = max(
        regions,
        key=lambda region: (
            region.length * region.height * (1 - abs(2 * region.y / image_height - 1))
        ),
    )
    for region in regions:
        if abs(line.project_point(region.x, region.y)[1]) < line.height / 3:
            line = line.extend_to_include(region)
    return line


def _fits_region(text: str, region: RotatedBox) -> bool:
    digit_width = region.length / region.height / len(extract_digits(text))
    character_count = len("".join(text.split()))
    return (
        MIN_DIGIT_WIDTH <= digit_width <= MAX_DIGIT_WIDTH
        and character_count <= MAX_LINE_CHARACTER_COUNT
    )


def _crop_line(gray_image: ImageArray, region: RotatedBox, text: str) -> LabeledLine:
    along, across = (2 * margin * region.height for margin in CONTEXT_MARGINS)
    context = region._replace(length=region.length + along, height=region.height + across)
    x, y, width, height = context.compute_bounding_box().clip_to_size(*gray_image.shape[::-1])
    scale = min(MAX_STORED_LINE_HEIGHT / region.height, 1)
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    crop = cv2.resize(gray_image[y : y + height, x : x + width], size, interpolation=cv2.INTER_AREA)
    region = region._replace(
        x=(region.x - x) * scale,
        y=(region.y - y) * scale,
        length=region.length * scale,
        height=region.height * scale,
    )
    return LabeledLine(text, encode_image(crop), region)
