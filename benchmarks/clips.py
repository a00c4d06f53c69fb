"""Stability: a clip made of the photos that the reader gets right, with a camera's disturbances.

Each page slides in with motion blur, rests under shake, noise, flicker and banding, is crossed by
a hand, and slides out.

usage: python benchmarks/clips.py DIRECTORY [SEED]
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from frames import HEIGHT, WIDTH, fit_to_frame
from inkread.array_types import ImageArray
from inkread.imaging.sources import load_gray_image
from inkread.reader import Reader
from inkread.streaming.processor import FrameProcessor
from inkread_convert.evaluation.image_metrics import score_text
from inkread_train.data.readers.labels_csv import read_labels

SLIDE_FRAME_COUNT, REST_FRAME_COUNT, MAX_DELAY_FRAMES = 6, 14, 5
ROW_INDICES = np.arange(HEIGHT, dtype=np.float32)[:, None]


def generate_frames(page: ImageArray, rng: np.random.Generator) -> Iterator[ImageArray]:
    paper_level = float(np.median(page))
    hand_positions = range(-120, WIDTH + 120, int(rng.integers(25, 60)))
    offsets = [WIDTH * step // SLIDE_FRAME_COUNT for step in range(1, SLIDE_FRAME_COUNT + 1)]
    schedule: list[tuple[int, int | None]] = [
        *((-offset, None) for offset in reversed(offsets)),
        *[(0, None)] * REST_FRAME_COUNT,
        *((0, x) for x in hand_positions),
        *[(0, None)] * 6,
        *((offset, None) for offset in offsets),
    ]
    noise_images = rng.normal(0, 3, (3, HEIGHT, WIDTH)).astype(np.float32)
    for index, (offset, hand_x) in enumerate(schedule):
        shake = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), rng.normal(0, 0.15), 1)
        shake[:, 2] += rng.normal(0, 1.2, 2) + np.array([offset, 0])
        border = cv2.BORDER_CONSTANT if offset else cv2.BORDER_REPLICATE
        frame = cv2.warpAffine(
            page, shake, (WIDTH, HEIGHT), borderMode=border, borderValue=paper_level
        )
        if offset:
            frame = cv2.blur(frame, (31, 1))
        if hand_x is not None:
            hand_level = paper_level * 0.6 if paper_level > 100 else paper_level + 70
            cv2.ellipse(frame, (hand_x, 400), (90, 280), 12, 0, 360, hand_level, -1)
        gain = rng.uniform(0.85, 1) * (1 + 0.05 * np.sin(ROW_INDICES / 18 + 2.1 * index))
        noise = np.roll(noise_images[index % 3], index * 7, axis=0)
        yield (frame * gain + noise).clip(0, 255).astype(np.uint8)


def main(directory: str, seed: str = "0") -> None:
    cv2.setNumThreads(1)
    reader, rng = Reader(), np.random.default_rng(int(seed))
    processor = FrameProcessor(reader, "clip")
    page_count = single_count = prompt_count = event_count = wrong_count = 0
    previous_text = ""
    for label in read_labels(Path(directory) / "labels.csv"):
        page = fit_to_frame(load_gray_image(label.path))
        text = reader.read(page).text
        if not score_text(label, text).exact or text == previous_text:  # equal text is no change
            continue
        previous_text, rest_index = text, processor.frame_count + SLIDE_FRAME_COUNT
        events = [
            (event.frame - rest_index, event.text)
            for frame in generate_frames(page, rng)
            for event in processor.process_frame(frame)
            if event.text
        ]
        delays = [delay for delay, text in events if score_text(label, text).exact]
        is_prompt = any(delay <= MAX_DELAY_FRAMES for delay in delays)
        page_count += 1
        single_count += len(delays) == 1
        prompt_count += is_prompt
        event_count += len(events)
        wrong_count += len(events) - len(delays)
        if len(events) != 1 or not is_prompt:
            print(f"{label.path.name}: {events}"[:200], file=sys.stderr)
    print(
        f"{page_count} pages: {single_count} reported correctly once, {prompt_count} within "
        f"{MAX_DELAY_FRAMES} frames of coming to rest; "
        f"{wrong_count} of {event_count} values were wrong or doubtful"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
