"""Print the instruction counts of a frame. count.sh runs this under the plugin counter.c.

usage: python count.py KERAS_EXAMPLE.tflite FRAMES.npy COUNTS.txt
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from inkread.array_types import ImageArray
from inkread.reader import Reader
from inkread.utils.console import format_table
from peers import TutorialPipeline

cv2.setNumThreads(1)
engines: dict[str, Callable[[ImageArray], object]] = {
    "inkread": Reader().read,
    "tutorial": TutorialPipeline(Path(sys.argv[1])).read_text,
}
frames = np.load(sys.argv[2])
for read in engines.values():
    read(frames[0])  # a warm-up
os.getppid()  # each call makes the plugin append its count to COUNTS.txt
for frame in frames:
    for read in engines.values():
        read(frame)
        os.getppid()

counts = np.diff(np.loadtxt(sys.argv[3])).reshape(len(frames), len(engines)) / 1e6
rows = [["million instructions", "median", "95%"]]
for name, column in zip(engines, counts.T, strict=True):
    rows.append([name, *(f"{value:.1f}" for value in np.percentile(column, [50, 95]))])
print(format_table(rows))
