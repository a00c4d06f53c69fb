"""From wrong readings to a better model: correct 30 readings in Chromium, teach, and restart.

The writer is generated, and has unusual forms of 2, 4, 5, 7 and 8. After teaching, the same 30
numbers are written again, with other stroke noise. Usage: correction_loop.py NEW_DIRECTORY
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import Page, expect, sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
cli, images, mjpeg_server, system = (
    import_module(f"helpers.{name}") for name in ("cli", "images", "mjpeg_server", "system")
)

NUMBER_COUNT = 30
TIMEOUT_MILLISECONDS = 60_000
UNUSUAL_STROKES = {
    "2": "03 10 30 32 25 38 69",
    "4": "10 03 24 52! 50! 55 39 18",
    "5": "61 40 32 36 29 08",
    "7": "03 11! 20 50! 53 69",
    "8": "00 23 46 39 18 15 60",
}


@contextmanager
def open_live_page(page: Page, camera: Any, *options: object) -> Iterator[None]:
    arguments = ("--source", camera.url, "--view", "--port", 0, "--roi", "value=40,140,560,200")
    with cli.start_cli_process("watch", *arguments, *options, stdout=subprocess.DEVNULL) as process:
        try:
            page.goto(re.findall(r"http://\S+", process.stderr.readline())[0])
            yield
        finally:
            process.terminate()


def show_number(page: Page, camera: Any, text: str, seed: int) -> str:
    """Take the last sheet away, show `text`, and return what the page then reads."""
    value = page.locator(".reading:not(.is-stale) .lines")
    blank, photo = images.render_photo(""), images.render_photo(text, seed=seed, tilt=seed % 7 - 3)
    camera.render_frame = lambda _: blank
    expect(value).to_have_text("No number")
    camera.render_frame = lambda _: photo
    expect(value).to_have_text(re.compile(r"[\d?]"))
    return " ".join(value.get_by_role("button").all_inner_texts())


def main() -> None:
    directory = Path(sys.argv[1])
    images.CHARACTER_STROKES.update(UNUSUAL_STROKES)
    vars(images)["POINT_JITTER"] = 0.25
    texts = [str(value) for value in np.random.default_rng(0).integers(1000, 10**5, NUMBER_COUNT)]
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    blank = images.render_photo("")
    with sync_playwright() as playwright, mjpeg_server.MjpegServer(lambda _: blank) as camera:
        browser = playwright.chromium.launch(executable_path=system.find_executable("chromium"))
        page, right_count = browser.new_page(), 0
        with open_live_page(page, camera, "--collect", directory / "samples"):
            for index, text in enumerate(texts):
                right_count += show_number(page, camera, text, index) == text
                page.locator(".value").first.click()
                page.get_by_label("What is written", exact=True).fill(text)
                page.keyboard.press("Enter")
                expect(page.locator("#label-count")).to_contain_text(f"{index + 1} labelled")
        print(f"Before: {right_count} of {NUMBER_COUNT} right", flush=True)
        teach = [*cli.COMMAND, "teach", "--data", directory / "samples", "--out", directory / "run"]
        subprocess.run(teach, check=True)
        with open_live_page(page, camera, "--model", directory / "run"):
            readings = [show_number(page, camera, t, 1000 + i) for i, t in enumerate(texts)]
        errors = [(text, each) for text, each in zip(texts, readings, strict=True) if each != text]
        print(f"After: {NUMBER_COUNT - len(errors)} of {NUMBER_COUNT} right. Errors: {errors}")


if __name__ == "__main__":
    main()
