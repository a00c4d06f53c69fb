"""inkread, the tutorial pipeline and RapidOCR on the same frames, interleaved, on one thread."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.imaging.codec import decode_image
from inkread.reader import Reader
from inkread.streaming.processor import FrameProcessor
from inkread.utils.console import format_table, log_message
from inkread_convert.evaluation.image_metrics import count_metrics, score_text
from inkread_train.data.readers.labels_csv import LabeledImage, read_labels
from peers import RapidOcrPipeline, TutorialPipeline

WIDTH, HEIGHT = 640, 480
REPEAT_COUNT = 5
NOISE_FRAME_COUNT, NOISE_DEVIATION = 6, 3


def fit_to_frame(gray_image: ImageArray, width: int = WIDTH, height: int = HEIGHT) -> ImageArray:
    """Resize the image to fit the frame, and pad it with its median value."""
    scale = min(width / gray_image.shape[1], height / gray_image.shape[0])
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    fitted = cv2.resize(gray_image, None, fx=scale, fy=scale, interpolation=method)[:height, :width]
    padding = [(n // 2, n - n // 2) for n in (height - fitted.shape[0], width - fitted.shape[1])]
    return np.pad(fitted, padding, constant_values=np.median(fitted))


def load_frames(directories: Iterable[str], size: str) -> Iterator[tuple[LabeledImage, ImageArray]]:
    """Yield each labelled image, fitted to a frame of `size`: WIDTHxHEIGHT, or "as-given"."""
    for directory in directories:
        for label in read_labels(Path(directory, "labels.csv")):
            image = decode_image(label.read_bytes(), label.name).gray_image
            yield (
                label,
                image if size == "as-given" else fit_to_frame(image, *map(int, size.split("x"))),
            )


def measure_still_scene(reader: Reader, frame: ImageArray, noise: ImageArray) -> float:
    """Return the mean seconds per frame of an unchanging scene, its periodic readings included."""
    frames = [cv2.add(frame, each, dtype=cv2.CV_8U) for each in noise]
    processor = FrameProcessor(reader, "benchmark")
    for each in frames * 3:
        processor.process_frame(each)
    start_time = perf_counter()
    for each in frames * 20:
        processor.process_frame(each)
    return (perf_counter() - start_time) / (20 * len(frames))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tutorial", type=Path, help="the model that keras_example.py wrote")
    parser.add_argument("directories", nargs="+", help="images with a labels.csv")
    parser.add_argument(
        "--size", default=f"{WIDTH}x{HEIGHT}", help='frame size in pixels, or "as-given"'
    )
    parser.add_argument("--no-rapidocr", action="store_true", help="leave RapidOCR out")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    reader = Reader()
    engines: dict[str, Callable[[ImageArray], str]] = {
        "inkread": lambda frame: reader.read(frame).text,
        "tutorial": TutorialPipeline(args.tutorial).read_text,
    }
    if not args.no_rapidocr and find_spec("rapidocr"):
        engines["RapidOCR"] = RapidOcrPipeline().read_text
    else:
        log_message("Without RapidOCR; to include it: pip install rapidocr onnxruntime")

    labels, frames = zip(*load_frames(args.directories, args.size), strict=True)
    durations: dict[str, list[list[float]]] = {name: [[] for _ in frames] for name in engines}
    scores = defaultdict(list)
    # A frame is never repeated at once, so no engine gains from the caches of its last call.
    for repetition in range(REPEAT_COUNT):
        for index, (label, frame) in enumerate(zip(labels, frames, strict=True)):
            for name, read_text in engines.items():
                if name == "RapidOCR" and repetition:
                    continue
                start_time = perf_counter()
                text = read_text(frame)
                durations[name][index].append(perf_counter() - start_time)
                if not repetition:
                    scores[name].append(score_text(label, text))
    seconds = {name: np.median(rows, axis=1) for name, rows in durations.items()}

    rows = [["", "exact", "silently wrong", "clean", "median ms", "95% ms", "median / inkread's"]]
    own_median = np.median(seconds["inkread"])
    for name in engines:
        counts = count_metrics(scores[name])
        fractions = ["{}/{}".format(*counts[key]) for key in ("exact", "silently_wrong", "clean")]
        median, high = np.percentile(seconds[name], [50, 95])
        rows.append(
            [
                name,
                *fractions,
                f"{median * 1e3:.2f}",
                f"{high * 1e3:.2f}",
                f"{median / own_median:.2f}",
            ]
        )
    print(format_table(rows))
    if args.size != "as-given":
        noise = np.random.default_rng(0).normal(
            0, NOISE_DEVIATION, (NOISE_FRAME_COUNT, *frames[0].shape)
        )
        noise = noise.astype(np.int16)
        median = np.median([measure_still_scene(reader, frame, noise) for frame in frames[::4]])
        print(f"Still scene: {median * 1e3:.3f} ms, {median / own_median:.2f} of a new frame")


if __name__ == "__main__":
    main()
