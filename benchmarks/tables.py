"""Time and peak memory for a 12-megapixel photo of a 300-cell table, on one thread.

    python benchmarks/tables.py [--rapidocr]

Each reader runs in its own process, and its time includes decoding the JPEG file. --rapidocr needs
`pip install rapidocr onnxruntime`, and runs it with its default image size limits.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import cv2

from inkread import Reader
from inkread.utils.platform_info import get_peak_memory_mb

PHOTO_SIZE = (3000, 4000)
ROW_COUNT, COLUMN_COUNT = 30, 10
REPEAT_COUNT = 3


def write_photo(path: Path) -> None:
    """Write the photo, and beside it the text of each cell."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    tables = import_module("helpers.tables")
    rows = tables.make_number_rows(ROW_COUNT, COLUMN_COUNT, blank_fraction=0)
    ink = tables.render_table_ink(rows, cell_size=(240, 110))
    photo = tables.photograph_sheet(ink, tilt=3, perspective=0.1, curl=0.008, size=PHOTO_SIZE)
    cv2.imwrite(str(path), cv2.cvtColor(photo, cv2.COLOR_GRAY2BGR))
    path.with_suffix(".txt").write_text(" ".join(text for row in rows for text in row))


def load_inkread() -> Callable[[Path], list[str]]:
    reader = Reader()
    return lambda path: [c.text for t in reader.read_tables(path) for row in t.rows for c in row]


def load_rapidocr() -> Callable[[Path], list[str]]:
    from rapidocr import RapidOCR

    engine = RapidOCR(
        params={
            "Global.log_level": "critical",
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        }
    )
    return lambda path: list(engine(path).txts or ())


def measure_reader(name: str, path: Path) -> None:
    read_texts = load_inkread() if name == "inkread" else load_rapidocr()
    durations = []
    for _ in range(REPEAT_COUNT):
        start_time = time.process_time()
        texts = read_texts(path)
        durations.append(time.process_time() - start_time)
    expected = path.with_suffix(".txt").read_text().split()
    correct_count = sum(a == b for a, b in zip(texts, expected, strict=False))
    summary = (
        f"{correct_count} of {len(expected)} cells right"
        if name == "inkread"
        else f"{len(texts)} texts"
    )
    seconds, memory = statistics.median(durations), get_peak_memory_mb()
    print(f"{name}: {seconds:.2f} s of CPU, {memory:.0f} MB, {summary}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rapidocr", action="store_true", help="also measure RapidOCR")
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    if args.step:
        name, path = args.step[0], Path(args.step[1])
        return write_photo(path) if name == "photo" else measure_reader(name, path)
    with tempfile.TemporaryDirectory() as directory:
        for name in ["photo", "inkread", *["rapidocr"] * args.rapidocr]:
            command = [sys.executable, __file__, "--step", name, f"{directory}/table.jpg"]
            subprocess.run(command, check=True, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})
    return None


if __name__ == "__main__":
    main()
