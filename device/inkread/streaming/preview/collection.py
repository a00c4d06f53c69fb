"""The directory of --collect: labelled crops for `teach --data`, and the review queue."""

import hashlib
import re
import threading
from pathlib import Path
from typing import NamedTuple

from inkread.array_types import ImageArray
from inkread.errors import InkreadError, summarize_error
from inkread.imaging.codec import encode_image
from inkread.streaming.preview.labels_file import LabelsFile
from inkread.streaming.preview.rendering import limit_image_size
from inkread.utils.atomic_write import write_file

MAX_LABEL_COUNT = 20_000
MAX_LABELED_BYTES = 10**9
MAX_REVIEW_COUNT = 200
MAX_REVIEW_BYTES = 50 * 10**6
MAX_CROP_SIDE = 2000  # pixels
LABEL_PATTERN = re.compile(r"[0-9.,:/ \n-]{0,1000}")
SAMPLE_ID_PATTERN = re.compile(r"[0-9a-f]{20}")


class ReviewItem(NamedTuple):
    id: str
    text: str  # the model's prediction
    byte_count: int


def normalize_label(text: str) -> str:
    """Return `text` with single spaces and no blank lines, or raise if it is not a number text."""
    label = "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())
    if not LABEL_PATTERN.fullmatch(label):
        raise InkreadError("a label holds at most 1,000 digits, spaces and the marks . , - : /")
    return label


class Collection:
    """Stores `labels.csv`, `images/ID.png`, and `review/ID.png` with its prediction in `ID.txt`.

    ID is a hash of the crop, so a second correction of one crop replaces the first. Labelled
    images are never deleted; the review queue drops its oldest items. Thread-safe.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._review_directory = directory / "review"
        self._lock = threading.Lock()
        try:
            directory.mkdir(parents=True, exist_ok=True)
            existing = (path for path in directory.iterdir() if path.name.lower() == "labels.csv")
            self._labels_path = next(existing, directory / "labels.csv")
            self._labeled_names = LabelsFile(self._labels_path).get_file_names()
            labeled_paths = (directory / "images").glob("*.png")
            self._labeled_bytes = sum(path.stat().st_size for path in labeled_paths)
            self._review_queue = self._load_review_queue()
        except OSError as error:
            raise InkreadError(
                f"cannot use --collect {directory}: {summarize_error(error)}. "
                "Pass a writable directory"
            ) from error

    @property
    def label_count(self) -> int:
        return len(self._labeled_names)

    def get_review_items(self) -> list[ReviewItem]:
        """Return the queue, oldest first."""
        with self._lock:
            return list(self._review_queue.values())

    def add_label(self, crop: ImageArray, text: str) -> None:
        with self._lock:
            self._save_label(*_encode_sample(crop), normalize_label(text))

    def queue_for_review(self, crop: ImageArray, predicted_text: str) -> None:
        sample_id, content = _encode_sample(crop)
        with self._lock:
            if sample_id in self._review_queue or _get_file_name(sample_id) in self._labeled_names:
                return
            write_file(self._review_directory / f"{sample_id}.txt", predicted_text)
            write_file(self._review_directory / f"{sample_id}.png", content)
            queue = self._review_queue
            queue[sample_id] = ReviewItem(sample_id, predicted_text, len(content))
            while (
                len(queue) > MAX_REVIEW_COUNT
                or sum(item.byte_count for item in queue.values()) > MAX_REVIEW_BYTES
            ):
                self._remove_from_queue(next(iter(queue)))

    def read_review_image(self, sample_id: str) -> bytes:
        with self._lock:
            return self._read_review_image(sample_id)

    def label_review_item(self, sample_id: str, text: str) -> None:
        with self._lock:
            self._save_label(sample_id, self._read_review_image(sample_id), normalize_label(text))

    def discard_review_item(self, sample_id: str) -> None:
        with self._lock:
            self._remove_from_queue(sample_id)

    def _save_label(self, sample_id: str, content: bytes, label: str) -> None:
        labels = LabelsFile(self._labels_path)  # read again: it may have been edited
        file_name = _get_file_name(sample_id)
        if file_name not in (names := labels.get_file_names()):
            if len(names) >= MAX_LABEL_COUNT or self._labeled_bytes >= MAX_LABELED_BYTES:
                raise InkreadError(
                    f"{self.directory} is at its limit of {MAX_LABEL_COUNT:,} labels or "
                    f"{MAX_LABELED_BYTES // 10**6:,} MB. Restart with another --collect"
                )
            self._labeled_bytes += len(content)
        # The image comes first, so that no row ever names a missing file.
        write_file(self.directory / file_name, content)
        labels.set_label(file_name, label)
        labels.save()
        self._labeled_names = labels.get_file_names()
        self._remove_from_queue(sample_id)

    def _read_review_image(self, sample_id: str) -> bytes:
        path = self._review_directory / f"{sample_id}.png"
        if sample_id not in self._review_queue or not path.is_file():
            self._remove_from_queue(sample_id)
            raise InkreadError("this crop is no longer in the review queue")
        return path.read_bytes()

    def _remove_from_queue(self, sample_id: str) -> None:
        if self._review_queue.pop(sample_id, None):
            for suffix in (".png", ".txt"):
                (self._review_directory / f"{sample_id}{suffix}").unlink(missing_ok=True)

    def _load_review_queue(self) -> dict[str, ReviewItem]:
        paths = sorted(self._review_directory.glob("*.png"), key=lambda path: path.stat().st_mtime)
        return {
            path.stem: ReviewItem(
                path.stem, text_path.read_text("utf-8", errors="replace"), path.stat().st_size
            )
            for path in paths
            if SAMPLE_ID_PATTERN.fullmatch(path.stem)
            and (text_path := path.with_suffix(".txt")).is_file()
        }


def _encode_sample(crop: ImageArray) -> tuple[str, bytes]:
    content = encode_image(limit_image_size(crop, MAX_CROP_SIDE), ".png")
    return hashlib.sha256(content).hexdigest()[:20], content


def _get_file_name(sample_id: str) -> str:
    return f"images/{sample_id}.png"
