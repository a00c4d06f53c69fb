"""Print the installed reader's predictions as JSON. Runs on each emulated board and on the desktop.

usage: python inside.py GLYPHS.npy
"""

import json
import platform
import sys

import cv2
import numpy as np

from inkread.assets import SAMPLE_PATH
from inkread.inference.model import TFLiteModel
from inkread.inference.runtime import get_runtime_name
from inkread.reader import Reader

probabilities = TFLiteModel.load("glyph").predict_digit_probabilities(np.load(sys.argv[1]))
versions = f"{get_runtime_name()}, numpy {np.__version__}, OpenCV {cv2.__version__}"
report = {
    "setup": f"{platform.machine()}, {versions}",
    "classes": probabilities.argmax(axis=1).tolist(),
    "texts": [Reader(model).read(SAMPLE_PATH).text for model in ("strip", "glyph")],
}
print(json.dumps(report))
