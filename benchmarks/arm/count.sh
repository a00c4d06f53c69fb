#!/usr/bin/env bash
# Counts the instructions of a frame on an emulated Cortex-A53, for inkread and the tutorial pipeline.
# Usage: count.sh KERAS_EXAMPLE.tflite WIDTHxHEIGHT DIRECTORY...
set -euo pipefail
source "$(dirname "$0")/board.sh"

gcc -shared -fPIC -O2 -o "$work/counter.so" "$here/counter.c"
PYTHONPATH=$here/.. "$python" - "$work/frames.npy" "${@:2}" <<'PYTHON'
import sys, numpy
from frames import load_frames
numpy.save(sys.argv[1], [frame for _, frame in load_frames(sys.argv[3:], sys.argv[2])])
PYTHON
export QEMU_PLUGIN=$work/counter.so OPENBLAS_NUM_THREADS=1
run_on_board arm64 ai-edge-litert "$here/count.py" "$1" "$work/frames.npy" "$work/count.txt" 3>"$work/count.txt"
