"""Read several images, and list the numbers that a person should check.

usage: python read_many.py IMAGE...
"""

import sys

import inkread

REVIEW_BELOW_CONFIDENCE = 0.9

paths = sys.argv[1:]
for path, reading in zip(paths, inkread.Reader().read_batch(paths), strict=True):
    print(f"{path}: {reading.text!r}")
    for number in reading.numbers:
        if number.confidence < REVIEW_BELOW_CONFIDENCE:
            print(f"  check {number.text} at x={number.box.x}, y={number.box.y}")
