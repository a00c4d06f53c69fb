"""Step 1 of alignment: ORB keypoint matches propose homographies from the sheet to an image."""

from collections.abc import Iterator

import cv2
import numpy as np

from inkread.array_types import Array, ImageArray
from inkread.forms.config import ALIGNMENT
from inkread.forms.homography import fit_homography, transform_points
from inkread.forms.ink import compute_ink_image

LSH_PARAMETERS = {"algorithm": 6, "table_number": 10, "key_size": 14, "multi_probe_level": 0}
BORDER = 16  # pixels that an ORB descriptor needs around its keypoint


def detect_keypoints(ink_image: ImageArray, count: int) -> tuple[Array, Array]:
    """Return the (x, y) and the descriptors of the `count` strongest keypoints."""
    detector = cv2.ORB_create(count, nlevels=1, edgeThreshold=BORDER, fastThreshold=14)
    keypoints, descriptors = detector.detectAndCompute(ink_image, None)
    if not keypoints:
        return np.empty((0, 2)), np.empty((0, 32), np.uint8)
    return cv2.KeyPoint_convert(keypoints).reshape(-1, 2), descriptors


class KeypointIndex:
    """The keypoints of a sheet at every scale, so that an image is searched at only one."""

    def __init__(self, ink_images: list[tuple[ImageArray, Array]]) -> None:
        """Each item is an ink image, and the homography from its pixels to sheet pixels."""
        all_points, all_descriptors = [], []
        for ink_image, to_sheet in ink_images:
            padded = np.pad(ink_image, BORDER)
            points, descriptors = detect_keypoints(padded, ALIGNMENT.template_keypoint_count)
            all_points.append(transform_points(points - BORDER, to_sheet))
            all_descriptors.append(descriptors)
        self._points = np.concatenate(all_points)
        self._descriptors = np.concatenate(all_descriptors)
        cv2.setRNGSeed(0)  # the hash functions are random; each process must choose the same
        has_keypoints = len(self._points) > 0
        self._hash_index = (
            cv2.flann_Index(self._descriptors, LSH_PARAMETERS) if has_keypoints else None
        )

    def propose_homographies(
        self, gray_image: ImageArray, to_image: Array, is_exhaustive: bool = False
    ) -> Iterator[Array]:
        """Yield homographies from sheet pixels to those of the image that is being aligned.

        `gray_image` is a scaled part of that image, and `to_image` maps its pixels back.
        """
        if min(gray_image.shape) <= 2 * BORDER:
            return
        count = (
            ALIGNMENT.exhaustive_keypoint_count if is_exhaustive else ALIGNMENT.fast_keypoint_count
        )
        points, descriptors = detect_keypoints(compute_ink_image(gray_image), count)
        if min(len(points), len(self._points)) < ALIGNMENT.min_match_count:
            return
        indices, distances = self._match_descriptors(descriptors, is_exhaustive)
        is_match = (indices >= 0) & (distances <= ALIGNMENT.max_descriptor_distance)
        image_points = transform_points(points[is_match], to_image)
        yield from _fit_homographies(image_points, self._points[indices[is_match]])

    def _match_descriptors(self, descriptors: Array, is_exhaustive: bool) -> tuple[Array, Array]:
        if is_exhaustive or self._hash_index is None:
            distances, indices = cv2.batchDistance(
                descriptors, self._descriptors, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=1
            )
        else:
            indices, distances = self._hash_index.knnSearch(descriptors, 1, params={})
        return indices.ravel(), distances.ravel()


def _fit_homographies(image_points: Array, sheet_points: Array) -> Iterator[Array]:
    """Fit a similarity, whose RANSAC needs only two inliers, and then a homography to its inliers.

    Repeated print (rows, boxes) also supports shifted fits, so the remaining matches are fitted
    again.
    """
    for _ in range(ALIGNMENT.max_hypothesis_count):
        if len(image_points) < ALIGNMENT.min_match_count:
            return
        similarity, is_inlier = cv2.estimateAffinePartial2D(
            image_points,
            sheet_points,
            ransacReprojThreshold=ALIGNMENT.similarity_tolerance,
            maxIters=400,
            refineIters=0,
        )
        if similarity is None or is_inlier.sum() < ALIGNMENT.min_match_count:
            return
        errors = np.hypot(*(image_points @ similarity[:, :2].T + similarity[:, 2] - sheet_points).T)
        homography, fit_errors = fit_homography(
            image_points, sheet_points, errors, ALIGNMENT.keypoint_tolerances
        )
        is_used = fit_errors < ALIGNMENT.keypoint_tolerances[-1]
        if is_used.sum() >= ALIGNMENT.min_match_count and abs(np.linalg.det(homography)) > 1e-9:
            yield np.linalg.inv(homography)
        else:
            is_used = errors < ALIGNMENT.similarity_tolerance
        image_points, sheet_points = image_points[~is_used], sheet_points[~is_used]
