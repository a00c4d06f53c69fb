"""Listing the image files of a directory."""

import os
import re
from pathlib import Path

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".gif", ".bmp"}
    | {".heic", ".heif", ".hif", ".avif", ".pgm", ".ppm", ".pbm", ".pnm"}
)


def scan_directory(directory: Path, suffixes: frozenset[str]) -> tuple[list[Path], list[Path]]:
    """Return the files under `directory` that have one of `suffixes`, and the skipped entries.

    Files are in natural order: 2 before 10. Hidden entries, links to directories and unreadable
    directories are skipped.
    """
    files: list[Path] = []
    skipped: list[Path] = []
    for parent, subdirectories, names in os.walk(
        directory, onerror=lambda error: skipped.append(Path(error.filename))
    ):
        for name in list(subdirectories):
            if name.startswith(".") or Path(parent, name).is_symlink():
                subdirectories.remove(name)
                skipped.append(Path(parent, name))
        for path in (Path(parent, name) for name in names):
            is_match = path.suffix.lower() in suffixes and not path.name.startswith(".")
            (files if is_match and path.is_file() else skipped).append(path)
    return sorted(files, key=_make_natural_key), sorted(skipped, key=_make_natural_key)


def list_image_files(directory: Path) -> list[Path]:
    """Return the image files under `directory`, as scan_directory finds them."""
    return scan_directory(directory, IMAGE_SUFFIXES)[0]


def _make_natural_key(path: Path) -> str:
    return re.sub(r"\d+", lambda match: match[0].zfill(12), str(path))
