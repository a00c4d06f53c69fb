#!/usr/bin/env bash
# Rebuilds every bundled model from random weights. Run it again to resume after an interruption.
# Usage: rebuild.sh DATA [RUNS]. docs/models.md says what DATA holds.
set -euo pipefail
recipe_directory=$(cd "$(dirname "$0")" && pwd)
data_directory=${1:?give the data directory: make models DATA=DIR}
runs_directory=${2:-runs/bundled}
python=${PYTHON:-python3}

# Prints the manifest's rows, which are: SHA-256, use, file and source.
read_manifest() { grep -v '^#' "$recipe_directory/data.tsv"; }

read_manifest | awk -F '\t' '{print $1 "  " $3}' | (cd "$data_directory" && sha256sum --check --quiet) || {
  echo "$data_directory does not match $recipe_directory/data.tsv. Get the files named above" >&2
  exit 1
}

# The strip model trains on crops that the bundled detector cuts, and strip-fast is distilled from
# the bundled strip model, so the order matters.
for name in glyph ink strip strip-fast; do
  run=$runs_directory/$name
  if [ ! -f "$run/run.json" ]; then
    options=(--data "$data_directory/mnist")
    while IFS=$'\t' read -r _ use file _; do
      if [ "$use" = characters ] || { [ "$use" = strings ] && [ "$name" != glyph ]; }; then
        options+=(--data "$data_directory/$file")
      fi
    done < <(read_manifest)
    "$python" -m inkread train --recipe "$recipe_directory/$name.toml" "${options[@]}" --out "$run"
  elif [ ! -f "$run/model.keras" ]; then
    "$python" -m inkread train --resume "$run"
  fi
  [ -f "$run/model.tflite" ] || "$python" -m inkread convert "$run" --int8
  "$python" -m inkread_train.bundle "$run"
done
