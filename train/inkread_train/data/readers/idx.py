"""IDX files, the format of the original MNIST: plain or gzipped."""

import gzip
import math
import re
from pathlib import Path

import numpy as np

from inkread.array_types import Array
from inkread.errors import InkreadError
from inkread_train.data.dataset import GlyphDataset, build_dataset
from inkread_train.data.readers.archive import check_uncompressed_size, is_macos_metadata

IMAGE_FILE_PATTERN = re.compile(r"images[-._]idx3[-._]ubyte(\.gz)?$", re.IGNORECASE)
LABEL_FILE_PATTERN = re.compile(r"labels[-._]idx1[-._]ubyte(\.gz)?$", re.IGNORECASE)
TEST_FILE_PATTERN = re.compile(r"t10k|test", re.IGNORECASE)
UINT8_MAGIC = b"\0\0\x08"


def is_idx_file(path: Path) -> bool:
    has_idx_name = IMAGE_FILE_PATTERN.search(path.name) or LABEL_FILE_PATTERN.search(path.name)
    return bool(has_idx_name) and not is_macos_metadata(path.name) and path.is_file()


def is_test_file(path: Path) -> bool:
    return bool(TEST_FILE_PATTERN.search(path.name))


def list_image_files(directory: Path) -> list[Path]:
    paths = filter(is_idx_file, sorted(directory.iterdir()))
    return [path for path in paths if IMAGE_FILE_PATTERN.search(path.name)]


def read_idx(image_path: Path) -> GlyphDataset:
    """Read `image_path`, and the label file with the same prefix in the same directory."""
    prefix = IMAGE_FILE_PATTERN.sub("", image_path.name).lower()
    for path in filter(is_idx_file, sorted(image_path.parent.iterdir())):
        if LABEL_FILE_PATTERN.sub("", path.name).lower() == prefix:
            return build_dataset(str(image_path), _read_array(image_path), _read_array(path))
    raise InkreadError(
        f"{image_path} has no label file. Put {prefix}labels-idx1-ubyte in the same directory"
    )


def _read_array(path: Path) -> Array:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        header = file.read(4)
        if len(header) < 4 or header[:3] != UINT8_MAGIC:
            raise ValueError(f"{path.name} is not an IDX file of unsigned bytes")
        shape = np.frombuffer(file.read(4 * header[3]), ">u4").tolist()
        check_uncompressed_size(path, math.prod(shape))
        array = np.frombuffer(file.read(math.prod(shape)), np.uint8).reshape(shape)
        file.read(1)  # gzip verifies its checksum only on reading past the end
        return array
