"""From a detection map to rotated boxes: threshold, connected components, mean geometry."""

import cmath
import math

import cv2
import numpy as np

from inkread.array_types import Array
from inkread.config import DETECTION
from inkread.detection import channels
from inkread.detection.detector import DetectionMap
from inkread.geometry import RotatedBox

MAX_REGION_COUNT = 5000

# A box follows from the means of these pixel features, and of the products of the first five.
_FEATURE_COUNT, _MOMENT_COUNT = 9, 5
_, _X, _Y, _OFFSET, _HEIGHT, _PROBABILITY, _POLARITY, _COS, _SIN = range(_FEATURE_COUNT)
_REFERENCE_HEIGHT = channels.REFERENCE_HEIGHT / channels.OUTPUT_STRIDE  # output pixels


def extract_text_regions(detection_map: DetectionMap) -> list[RotatedBox]:
    """Return a box for each component of the mask, by descending score."""
    (outputs, size), mask = detection_map, detection_map.mask
    # Labeling takes time for every pixel, so the rows above and below all text are cut off.
    _, first_row, _, row_count = cv2.boundingRect(mask)
    if not row_count:
        return []
    mask = mask[first_row : first_row + row_count]
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask)
    indices = mask.view(bool).ravel().nonzero()[0]
    features = _build_features(outputs[first_row:], indices[labels.take(indices).argsort()])
    has_geometry, regions, end = outputs.shape[2] > channels.ANGLE_SIN, [], 0
    for left, top, width, height, area in statistics[1:].tolist():
        component = features[:, end : (end := end + area)]
        means, *products = (component[:_MOMENT_COUNT] @ component.T / area).tolist()
        center, length, angle = complex(left + width / 2, top + height / 2), width, 0.0
        if has_geometry:
            center, length, height, angle = _fit_line(means, products, center, width, height)
        x, y = center.real * size, (first_row + center.imag) * size
        is_light = means[_POLARITY] > 0
        regions.append(
            RotatedBox(x, y, length * size, height * size, angle, is_light, means[_PROBABILITY])
        )
    return sorted(regions, key=lambda region: -region.score)[:MAX_REGION_COUNT]


def find_digit_centers(
    detection_map: DetectionMap, region: RotatedBox
) -> list[tuple[float, float]]:
    """Return the image coordinates at which the detector sees a digit inside `region`."""
    outputs, size = detection_map
    if outputs.shape[2] <= channels.DIGIT_CENTER:
        return []
    x, y, width, height = region.compute_bounding_box()
    left, top = max(int(x / size), 0), max(int(y / size), 0)
    window = outputs[top : math.ceil((y + height) / size), left : math.ceil((x + width) / size)]
    mask = (window[..., channels.DIGIT_CENTER] > 0).view(np.uint8)
    if not mask.size:
        return []
    blobs = map(cv2.boundingRect, cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0])
    centers = (((left + x + w / 2) * size, (top + y + h / 2) * size) for x, y, w, h in blobs)
    return [center for center in centers if region.contains_point(*center)]


def _build_features(outputs: Array, indices: Array) -> Array:
    """Return the features (feature, pixel) of the pixels at the flat `indices`."""
    values = outputs.reshape(-1, outputs.shape[2]).take(indices, axis=0).T
    features = np.ones((_FEATURE_COUNT, len(indices)))
    features[_Y], features[_X] = np.divmod(indices, outputs.shape[1])
    features[_PROBABILITY] /= 1 + np.exp(-values[channels.TEXT])
    features[_POLARITY] = values[channels.POLARITY]
    if len(values) > channels.ANGLE_SIN:
        gain = channels.GEOMETRY_GAIN
        heights = np.exp2(values[channels.LOG_HEIGHT] / gain) * _REFERENCE_HEIGHT
        features[_HEIGHT] = heights
        features[_OFFSET] = values[channels.CENTER_OFFSET] * heights / (4 * gain)
        features[_COS:] = values[channels.ANGLE_COS : channels.ANGLE_SIN + 1]
    return features


def _fit_line(
    means: list[float], products: list[list[float]], box_center: complex, width: int, height: int
) -> tuple[complex, float, float, float]:
    """Return the center, length, height and angle of a component's line, in output pixels.

    `products` are the mean products of the features _X to _HEIGHT. The other arguments describe
    the component's bounding box. Points are complex numbers, so a rotation is one product.
    """
    moments = [
        [row[column] - row[0] * means[column] for column in range(_X, _MOMENT_COUNT)]
        for row in products
    ]
    (xx, xy, xo, xh), (_, yy, yo, yh), (_, _, oo, oh), (_, _, _, hh) = moments
    line_height = means[_HEIGHT]
    predicted = cmath.rect(1, math.atan2(means[_SIN], means[_COS]) / 2)
    # Each pixel votes for the point at its offset along the normal: those form the center line.
    normal = 1j * predicted
    center = complex(means[_X] + 0.5, means[_Y] + 0.5) + normal * means[_OFFSET]
    with_offset, with_height = complex(xo, yo), complex(xh, yh) + normal * oh
    square = complex(xx - yy, 2 * xy) + 2 * normal * with_offset + normal**2 * oo
    variance = xx + yy + 2 * (normal.conjugate() * with_offset).real + oo
    # The center line's second moment is noisy for a short line, so the predicted angle is added to
    # it. The prediction is biased towards zero, so a steep line longer than high uses the moment.
    is_long = 12 * abs(square) > line_height**2
    is_steep = is_long and abs(cmath.phase(square)) > 2 * DETECTION.steep_angle
    angle = cmath.phase(square if is_steep else square + (predicted * line_height) ** 2) / 2
    direction = cmath.rect(1, angle)

    edge_variance = (variance - (square / direction**2).real) / 2 + hh / 4
    covariance = (with_height / direction).imag
    above, below = (
        DETECTION.envelope_deviations * math.sqrt(max(edge_variance + sign * covariance, 0))
        for sign in (-1, 1)
    )
    cos, sin = direction.real, abs(direction.imag)
    thickness = line_height * channels.KERNEL_FRACTION - 1  # less the corners that pixels cut
    length = (width - thickness * sin) / cos if cos > sin else (height - thickness * cos) / sin
    center += direction * complex(((box_center - center) / direction).real, (below - above) / 2)
    return center, max(length, 1), line_height + above + below, angle
