"""Resolving a model's name to its file."""

from pathlib import Path

BUNDLED_MODEL_NAMES = ("glyph", "strip", "strip-fast", "ink")
DEFAULT_MODEL = "strip"
FIRST_STAGE_MODEL = "strip-fast"  # reads each line before DEFAULT_MODEL does
DEFAULT_DETECTION_MODEL = "ink"
RUN_MODEL_FILE_NAME = "model.tflite"


def resolve_model_path(model: str | Path) -> Path:
    """Return the .tflite file of a bundled model's name, a run directory, or a file path."""
    if isinstance(model, str) and model in BUNDLED_MODEL_NAMES:
        return Path(__file__).parents[1] / "models" / f"{model}.tflite"
    path = Path(model)
    return path / RUN_MODEL_FILE_NAME if path.is_dir() else path
