"""Timing the stages of reading one image, for `inkread bench`."""

import platform
from pathlib import Path
from time import perf_counter
from typing import Any

import cv2
import numpy as np

from inkread import __version__
from inkread.imaging.codec import decode_image
from inkread.inference.runtime import get_runtime_name
from inkread.reader import Reader
from inkread.streaming.processor import FrameProcessor
from inkread.utils.platform_info import get_board_name, get_peak_memory_mb

WARM_UP_FRAME_COUNT = 10  # enough for the stabilizer to settle on a still scene


def build_timing_report(
    reader: Reader, threads: int, image_path: Path, frame_count: int
) -> dict[str, Any]:
    """Read `image_path` `frame_count` times, and return the object of `bench --json`."""
    samples, processor = [], FrameProcessor(reader, "bench")
    for _ in range(WARM_UP_FRAME_COUNT + frame_count):
        start_time = perf_counter()
        gray_image, size = decode_image(image_path, str(image_path))
        decode_end_time = perf_counter()
        stage_seconds = reader.run_pipeline(gray_image).seconds
        read_end_time = perf_counter()
        processor.process_frame(gray_image)
        samples.append(
            {
                "decode": decode_end_time - start_time,
                **stage_seconds,
                "new frame": read_end_time - decode_end_time,
                "still frame": perf_counter() - read_end_time,
            }
        )
    milliseconds = {}
    for stage in samples[0]:
        values = [1000 * sample[stage] for sample in samples[WARM_UP_FRAME_COUNT:]]
        median, p95 = np.percentile(values, [50, 95])
        milliseconds[stage] = {"median": round(float(median), 4), "p95": round(float(p95), 4)}
    return {
        "inkread": __version__,
        "board": get_board_name() or f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "runtime": get_runtime_name(),
        "opencv": cv2.__version__,
        "threads": threads,
        "model": reader.recognition_model.name,
        "picture": image_path.name,
        "size": size,
        "frames": frame_count,
        "milliseconds": milliseconds,
        "fps": round(1000 / milliseconds["new frame"]["median"], 1),
        "memory_mb": get_peak_memory_mb(),
    }
