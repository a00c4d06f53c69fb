#!/usr/bin/env bash
# Runs the installed reader on emulated Bookworm boards, and compares it with this desktop.
# Usage: run.sh [MNIST]
set -euo pipefail
source "$(dirname "$0")/board.sh"

rm -f "$work"/board-*.json
"$python" -c 'import sys, numpy; from inkread_train.data.loader import load_dataset
numpy.save(sys.argv[2], load_dataset(sys.argv[1], test=True).images[:2000])' "${1:-mnist}" "$work/digits.npy"
"$python" "$here/inside.py" "$work/digits.npy" >"$work/desktop.json"
for board in arm64:tflite-runtime arm64:ai-edge-litert armhf:tflite-runtime; do
  run_on_board "${board%:*}" "${board#*:}" "$here/inside.py" "$work/digits.npy" >"$work/board-${board/:/-}.json"
done
"$python" "$here/compare.py" "$work/desktop.json" "$work"/board-*.json
