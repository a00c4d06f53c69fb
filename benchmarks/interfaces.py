"""Each way of calling inkread, on small and large input, against a baseline.

usage: python benchmarks/interfaces.py MNIST KERAS_EXAMPLE.tflite [EDGE_RUN]
       python benchmarks/interfaces.py                  (only the start-up rows)

Every ratio is the measured cost over the baseline's cost, so lower is better.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np

from inkread.assets import SAMPLE_PATH
from inkread.inference.model import TFLiteModel
from inkread.reader import Reader
from inkread.utils.console import format_table
from inkread_train.data.loader import load_dataset
from pages import render_page

Job = Callable[[], object]
Row = list[str]

INKREAD = str(Path(sys.executable).with_name("inkread"))
CONVERSION_BASELINE = """
import sys, keras, numpy as np, tensorflow as tf
converter = tf.lite.TFLiteConverter.from_keras_model(keras.saving.load_model(sys.argv[1]))
converter.optimizations = [tf.lite.Optimize.DEFAULT]
samples = np.random.rand(500, 1, 28, 28, 1).astype("float32")
converter.representative_dataset = lambda: ([x] for x in samples)
converter.inference_input_type = converter.inference_output_type = tf.int8
converter.convert()
"""
# VmHWM, unlike ru_maxrss, does not include the memory of the parent process.
PRINT_PEAK_KB = "; print([l for l in open('/proc/self/status') if 'VmHWM' in l][0].split()[1])"


def make_command_job(*arguments: object) -> Job:
    return lambda: subprocess.run(list(map(str, arguments)), check=True, capture_output=True)


def make_python_job(code: str, *arguments: object) -> Job:
    return make_command_job(sys.executable, "-c", code, *arguments)


def compare_jobs(name: str, job: Job, baseline: Job, repeat_count: int) -> Row:
    """Return the median times of `job` and `baseline`, run alternately after one warm-up."""
    seconds = np.zeros((repeat_count + 1, 2))
    for repetition, side in np.ndindex(seconds.shape):
        start_time = perf_counter()
        (job, baseline)[side]()
        seconds[repetition, side] = perf_counter() - start_time
    job_ms, baseline_ms = 1000 * np.median(seconds[1:], axis=0)
    return [name, f"{job_ms:.2f} ms", f"{baseline_ms:.2f} ms", f"{job_ms / baseline_ms:.2f}"]


def measure_peak_memory_mb(code: str) -> float:
    output = subprocess.check_output([sys.executable, "-c", code + PRINT_PEAK_KB])
    return int(output.split()[-1]) / 1000


def measure_startup() -> Iterator[Row]:
    show_help, read = (make_command_job(INKREAD, *each) for each in (["-h"], ["read", SAMPLE_PATH]))
    import_libraries = make_python_job("import cv2, ai_edge_litert.interpreter")
    yield compare_jobs("--help; empty Python", show_help, make_python_job(""), 20)
    yield compare_jobs("read; importing OpenCV and LiteRT", read, import_libraries, 20)


def measure_reading(directory: Path, mnist: str, example_path: str) -> Iterator[Row]:
    reader, rng, glyphs = Reader(), np.random.default_rng(0), load_dataset(mnist, True).images

    def make_read_job(image: Path | np.ndarray) -> Job:
        return lambda: reader.read(image)

    bundled, example = TFLiteModel.load("glyph"), TFLiteModel.load(example_path)
    yield compare_jobs(
        "1,000 glyphs; Keras example",
        lambda: bundled.predict_glyphs(glyphs[:1000]),
        lambda: example.predict_glyphs(glyphs[:1000]),
        30,
    )

    path = directory / "large.jpg"
    large = cv2.resize(cv2.imread(str(SAMPLE_PATH)), (4000, 3000))
    large = (large + rng.normal(0, 3, (3000, 4000, 1))).clip(0, 255).astype(np.uint8)
    cv2.imwrite(str(path), large, [cv2.IMWRITE_JPEG_QUALITY, 90])
    yield compare_jobs("12 MP; cv2.imread", make_read_job(path), lambda: cv2.imread(str(path)), 9)
    peak_mb = measure_peak_memory_mb(f"import inkread; inkread.Reader().read({str(path)!r})")
    yield ["12 MP, peak memory", f"{peak_mb:.0f} MB", "", ""]

    full_page, short_page = render_page(glyphs[:1000], 40), render_page(glyphs[1000:1100], 14)
    yield compare_jobs("1,000 digits; 100", make_read_job(full_page), make_read_job(short_page), 9)
    read_sample = make_read_job(cv2.imread(str(SAMPLE_PATH), cv2.IMREAD_GRAYSCALE))
    noise = rng.integers(0, 256, (480, 640), np.uint8)
    texture = cv2.normalize(cv2.blur(noise, (3, 3)), None, 0, 255, cv2.NORM_MINMAX)
    yield compare_jobs("noise; bundled image", make_read_job(noise), read_sample, 50)
    yield compare_jobs("texture; bundled image", make_read_job(texture), read_sample, 50)

    (batch := directory / "batch").mkdir()
    grain = cv2.resize(noise // 32, (1280, 960))
    for index in range(1000):
        page = cv2.resize(render_page(glyphs[index * 8 : index * 8 + 8], 4), (1280, 960))
        cv2.imwrite(str(batch / f"{index}.jpg"), cv2.add(page, grain))
    parallel, serial = (make_command_job(INKREAD, "read", batch, "--jobs", n) for n in (2, 1))
    yield compare_jobs("1,000 images on two cores; on one", parallel, serial, 2)


def measure_desktop_commands(directory: Path, mnist: str, run: Path) -> Iterator[Row]:
    import pandas as pd

    evaluate = make_command_job(INKREAD, "evaluate", "glyph", "--data", mnist)
    yield compare_jobs("evaluate; imports", evaluate, make_python_job("import inkread.reader"), 3)
    convert = make_command_job(INKREAD, "convert", run, "--out", directory / "model.tflite")
    baseline = make_python_job(CONVERSION_BASELINE, run / "model.keras")
    yield compare_jobs("convert; a script that only converts", convert, baseline, 2)

    digits, path = load_dataset(mnist).select_samples(np.arange(42_000)), directory / "train.csv"
    header = ",".join(["label", *(f"pixel{index}" for index in range(784))])
    table = pd.DataFrame(np.c_[digits.classes, digits.images.reshape(-1, 784)])
    body = table.to_csv(header=False, index=False)
    for copy_count in (1, 10):
        path.write_text(f"{header}\n{body * copy_count}")
        name = f"CSV of {42_000 * copy_count:,} rows"
        yield compare_jobs(
            f"{name}; read_csv", lambda: load_dataset(str(path)), lambda: pd.read_csv(path), 1
        )
        peak_mb = measure_peak_memory_mb(
            f"from inkread_train.data.loader import load_dataset; load_dataset({str(path)!r})"
        )
        file_mb = path.stat().st_size / 1e6
        sizes = [f"{peak_mb:.0f} MB", f"{file_mb:.0f} MB", f"{peak_mb / file_mb:.2f}"]
        yield [f"{name}, memory; file size", *sizes]


if __name__ == "__main__":
    cv2.setNumThreads(1)
    # pip compiles an installed package. Without this, a checkout may be compiled in every run.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    rows = [["job; baseline", "job", "baseline", "ratio"], *measure_startup()]
    with tempfile.TemporaryDirectory() as temporary_directory:
        if sys.argv[2:]:
            rows += measure_reading(Path(temporary_directory), sys.argv[1], sys.argv[2])
        if sys.argv[3:]:
            run_directory = Path(sys.argv[3])
            rows += measure_desktop_commands(Path(temporary_directory), sys.argv[1], run_directory)
    print(format_table(rows))
