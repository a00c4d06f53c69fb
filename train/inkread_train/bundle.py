"""Writes the files that are bundled in the packages. For maintainers, in a checkout:

python -m inkread_train.bundle RUN...   bundle each converted run under the name of its recipe
python -m inkread_train.bundle          redraw the sample image and the probe digits
"""

import json
import sys
from pathlib import Path

from inkread.inference.paths import BUNDLED_MODEL_NAMES, resolve_model_path
from inkread.utils.atomic_write import write_file
from inkread_train.models.pretrained import WEIGHTS_DIRECTORY
from inkread_train.runs.directory import RunDirectory
from inkread_train.synth.assets import draw_probe, draw_sample
from inkread_train.synth.sampler import RandomSampler


def bundle_run(run: RunDirectory) -> None:
    manifest, name = run.read_manifest(), run.read_recipe().name
    if name not in BUNDLED_MODEL_NAMES:
        sys.exit(f"{run.path} has the recipe {name}. Train it with a recipe in train/bundled")
    table = {key: getattr(manifest, key) for key in ("format", "id", "recipe", "classes")}
    write_file(resolve_model_path(name), run.tflite_model_path.read_bytes())
    write_file(WEIGHTS_DIRECTORY / f"{name}.keras", run.keras_model_path.read_bytes())
    write_file(WEIGHTS_DIRECTORY / f"{name}.json", json.dumps(table, indent=1) + "\n")


if __name__ == "__main__":
    for directory in sys.argv[1:]:
        bundle_run(RunDirectory.open_finished(Path(directory)))
    if not sys.argv[1:]:
        draw_probe(RandomSampler(0))
        draw_sample(RandomSampler(0))
