"""The peak memory of one Reader over 100 images of different shapes, up to 12 megapixels.

usage: python benchmarks/reader_memory.py

A third of the images are blank and a third have small writing, so that every scale is tried.
The figure is for the whole process, and includes the image being read.
"""

import cv2
import numpy as np

from inkread import Reader
from inkread.assets import SAMPLE_PATH
from inkread.utils.platform_info import get_peak_memory_mb

if __name__ == "__main__":
    reader, rng = Reader(), np.random.default_rng(0)
    sample = cv2.imread(str(SAMPLE_PATH), cv2.IMREAD_GRAYSCALE)
    small_sample = cv2.resize(sample, (160, 120), interpolation=cv2.INTER_AREA)
    for index in range(100):
        pixel_count = 12e6 if index % 2 else rng.uniform(0.1e6, 12e6)
        height = int((pixel_count * rng.uniform(0.5, 2)) ** 0.5)
        width = int(pixel_count / height)
        if index % 3 == 0:
            image = cv2.resize(sample, (width, height))
        else:
            image = np.full((height, width), 200, np.uint8)
            if index % 3 == 1:
                image[:120, :160] = small_sample
        reader.read(image)
        del image
    print(f"peak memory: {get_peak_memory_mb()} MB")
