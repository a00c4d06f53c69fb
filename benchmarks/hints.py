"""How often each hint of `watch` appears on generated frames that are small, blurred or dark.

usage: python benchmarks/hints.py [FIRST_SEED]
"""

import sys
from importlib import import_module
from itertools import product
from pathlib import Path

from inkread.reader import Reader
from inkread.streaming.image_quality import OUT_OF_FOCUS, TOO_DARK, TOO_SMALL, check_image_quality
from inkread.utils.console import format_table

SEED_COUNT = 10  # for each defect and distractor
HINTS = {"small": TOO_SMALL, "blurred": OUT_OF_FOCUS, "dark": TOO_DARK}


def main(first_seed: int) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    generator, reader = import_module("helpers.degraded_frames"), Reader()
    seeds = range(first_seed, first_seed + SEED_COUNT)
    rows: list[list[object]] = [["defect", "frames", *HINTS, "unread", "unread, right hint"]]
    for defect in generator.DEFECTS:
        all_hints, unread_hints = [], []
        for distractor, seed in product(generator.DISTRACTORS, seeds):
            frame = generator.render_degraded_frame(defect, distractor, seed)
            reading = reader.read(frame)
            all_hints.append(check_image_quality(frame, [reading]))
            if not reading.numbers:
                unread_hints.append(all_hints[-1])
        counts = [sum(hint in hints for hints in all_hints) for hint in HINTS.values()]
        expected = HINTS.get(defect)
        right_count = sum(expected in hints if expected else not hints for hints in unread_hints)
        rows.append([defect, len(all_hints), *counts, len(unread_hints), right_count])
    print(format_table(rows))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
