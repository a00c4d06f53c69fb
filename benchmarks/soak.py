"""`watch` for 100,000 frames with the web page and MQTT on: its memory, and what a browser costs.

It starts its own Mosquitto and Chromium on loopback. Linux only.
usage: python benchmarks/soak.py [FRAME_COUNT]
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import Page, sync_playwright

from inkread.imaging.codec import encode_image
from inkread.inference.input_format import load_probe_digits
from pages import render_page

DEFAULT_FRAME_COUNT, FRAMES_PER_PAGE, PAGE_COUNT = 100_000, 10, 200
WARM_UP_FRAME_COUNT = FRAMES_PER_PAGE * PAGE_COUNT  # every page has been seen once
PHASE_SECONDS = 4
BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update"]


def write_clip(path: Path, frame_count: int) -> None:
    """Write a Motion JPEG file whose page changes every FRAMES_PER_PAGE frames."""
    glyphs, pages = load_probe_digits()[0], []
    for index in range(PAGE_COUNT):
        selection = np.random.default_rng(index).integers(len(glyphs), size=2 + index % 9)
        page = cv2.resize(render_page(glyphs[selection], 6), (640, 480))
        pages.append(encode_image(page, ".jpg", 60))
    with path.open("wb") as clip:
        clip.writelines(pages[i // FRAMES_PER_PAGE % PAGE_COUNT] for i in range(frame_count))


def read_resident_megabytes(process_id: int) -> float | None:
    """Return None once the process has exited."""
    match = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process_id}/status").read_text())
    return int(match[1]) * 1024 / 1e6 if match else None


def read_last_frame_index(log_path: Path) -> int:
    with log_path.open("rb") as file:
        file.seek(max(log_path.stat().st_size - 20_000, 0))
        lines = file.read().split(b"\n")[1:-1]
    return int(json.loads(lines[-1])["frame"]) if lines else 0


def measure_process(watch: "subprocess.Popen[str]", page: Page, log_path: Path) -> None:
    """Alternate phases with and without the browser, and print the memory and the frame rates."""
    assert watch.stderr is not None
    link = next(match[0] for line in watch.stderr if (match := re.search(r"http://\S+", line)))
    page.goto(link)
    while read_last_frame_index(log_path) < WARM_UP_FRAME_COUNT and watch.poll() is None:
        time.sleep(0.1)
    megabytes: list[float] = []
    rates: list[float] = []
    while watch.poll() is None and (sample := read_resident_megabytes(watch.pid)):
        megabytes.append(sample)
        page.goto("about:blank" if len(rates) % 2 else link)
        time.sleep(0.5)
        first_index = read_last_frame_index(log_path)
        time.sleep(PHASE_SECONDS)
        rates.append((read_last_frame_index(log_path) - first_index) / PHASE_SECONDS)
    if watch.wait() or len(rates) < 3:
        sys.exit(f"watch ended after {len(rates)} phases with status {watch.returncode}")
    print(
        f"{read_last_frame_index(log_path):,} frames; {megabytes[0]:.1f} MB at frame "
        f"{WARM_UP_FRAME_COUNT:,}, {megabytes[len(megabytes) // 2]:.1f} half way, "
        f"{megabytes[-1]:.1f} at the end, {max(megabytes):.1f} at most"
    )
    viewed, unviewed = np.median(rates[:-1:2]), np.median(rates[1:-1:2])
    change = viewed / unviewed - 1
    print(f"{unviewed:.0f} frames a second alone, {viewed:.0f} with a browser: {change:+.1%}")


def main(directory: Path, frame_count: int) -> None:
    clip_path, log_path = directory / "clip.mjpeg", directory / "events.jsonl"
    write_clip(clip_path, frame_count)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--json --view --port 0 --mqtt mqtt://127.0.0.1:{port} --source".split()
    with ExitStack() as stack:
        mosquitto = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        broker = subprocess.Popen([mosquitto, "-p", str(port)], stderr=subprocess.DEVNULL)
        stack.callback(broker.terminate)
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS)
        watch = subprocess.Popen(
            [sys.executable, "-m", "inkread", "watch", *options, str(clip_path)],
            stdout=stack.enter_context(log_path.open("w")),
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "XDG_STATE_HOME": str(directory)},
        )
        stack.callback(watch.terminate)
        measure_process(watch, browser.new_page(), log_path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        count = int(sys.argv[1]) if sys.argv[1:] else DEFAULT_FRAME_COUNT
        main(Path(temporary_directory), count)
