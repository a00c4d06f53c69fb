"""Loading a Keras 2 or Keras 3 file without executing code from it."""

import json
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from inkread.errors import InkreadError, summarize_error
from inkread_train.models.keras2_config import UnsupportedOperationError, upgrade_layer_config

KERAS_SUFFIXES = (".keras", ".h5", ".hdf5")
PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_CONFIG_BYTES = 32 * 2**20
CODE_CLASS_NAMES = (
    "Lambda",
    "TFSMLayer",
    "TorchModuleWrapper",
    "JaxLayer",
    "FlaxLayer",
    "__lambda__",
)
RESAVE_ADVICE = 'Load it in your own code and call model.save("model.keras")'


def check_model_file(path: Path) -> None:
    """Raise InkreadError if `path` is not a Keras model or could run code. Needs no TensorFlow."""
    _load_safe_config(path)


def load_keras_model(path: Path) -> Any:
    config = _load_safe_config(path)
    from inkread_train.backend import keras
    from inkread_train.models.layers import SpaceToDepth

    try:
        with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
            copy_path = _copy_with_config(path, config, Path(directory))
            return keras.saving.load_model(
                copy_path, {"Fold": SpaceToDepth}, compile=False, safe_mode=True
            )
    except Exception as error:  # Keras and HDF5 have no exception type of their own
        raise InkreadError(
            f"Keras cannot load {path}: {summarize_error(error)}. The file is damaged or has "
            "custom layers: copy it again, or save it with built-in layers"
        ) from error


def _load_safe_config(path: Path) -> str:
    """Return the model config of `path` as Keras 3 JSON."""
    _check_file_type(path)
    try:
        config_json, keras_version = _read_config(path)
        config = json.loads(config_json)
        objects = list(_iterate_objects(config))
        for class_name in (serialized["class_name"] for serialized in objects):
            if class_name in CODE_CLASS_NAMES:
                raise InkreadError(
                    f"{path} has a {class_name.strip('_')} layer, which runs code from the file. "
                    "Replace it with a built-in layer such as Rescaling, and save the model again"
                )
        if keras_version.startswith("2."):
            for serialized in objects:
                if isinstance(serialized.get("config"), dict):
                    upgrade_layer_config(serialized)
        return json.dumps(config)
    except InkreadError:
        raise
    except UnsupportedOperationError as error:
        raise InkreadError(
            f"{path} calls the TensorFlow function {error.args[0]!r}, and loading it runs code "
            "that the file selects. Replace it with a built-in layer, and save the model again"
        ) from error
    except Exception as error:  # zipfile and h5py raise many types for a damaged file
        raise InkreadError(
            f"{path} is damaged or contains only weights. Save the whole model with model.save"
        ) from error


def _check_file_type(path: Path) -> None:
    if (path / "saved_model.pb").exists() or path.suffix.lower() == ".pb":
        raise InkreadError(f"{path} is a SavedModel, whose graph can run code. {RESAVE_ADVICE}")
    expected = "Pass a run directory, or a .keras or .h5 file"
    if not path.is_file():
        raise InkreadError(f"there is no model at {path}. {expected}")
    with path.open("rb") as file:
        has_pickle_header = file.read(1) == b"\x80"
    if has_pickle_header or path.suffix.lower() in PICKLE_SUFFIXES:
        raise InkreadError(f"{path} is a pickle, which runs code when loaded. {RESAVE_ADVICE}")
    if path.suffix.lower() not in KERAS_SUFFIXES:
        raise InkreadError(f"{path} is not a Keras model. {expected}")
    _check_size(path, path.stat().st_size, MAX_UNPACKED_BYTES)


def _check_size(path: Path, size: int, max_size: int) -> None:
    if size > max_size:
        raise InkreadError(
            f"{path} has {size:,} bytes of data, over the limit of {max_size // 2**20:,} MB. "
            "Pass a digit classifier"
        )


def _read_config(path: Path) -> tuple[str | bytes, str]:
    """Return the config JSON and the version of Keras that wrote it."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_size(
                path, sum(info.file_size for info in archive.infolist()), MAX_UNPACKED_BYTES
            )
            for name in ("config.json", "metadata.json"):
                _check_size(path, archive.getinfo(name).file_size, MAX_CONFIG_BYTES)
            metadata = json.loads(archive.read("metadata.json"))
            return archive.read("config.json"), metadata["keras_version"]
    import h5py

    with h5py.File(path, "r") as file:
        version = file.attrs.get("keras_version", "2.")
        return file.attrs["model_config"], version if isinstance(version, str) else version.decode()


def _copy_with_config(path: Path, config: str, directory: Path) -> Path:
    """Copy `path` into `directory` with `config` as its model config, and return the copy.

    The suffix follows the content, because TensorFlow before 2.13 wrote HDF5 to .keras files.
    """
    if zipfile.is_zipfile(path):
        copy_path = directory / "model.keras"
        with zipfile.ZipFile(path) as source, zipfile.ZipFile(copy_path, "w") as target:
            target.writestr("config.json", config)
            target.writestr("model.weights.h5", source.read("model.weights.h5"))
        return copy_path
    import h5py

    copy_path = shutil.copyfile(path, directory / "model.h5")
    with h5py.File(copy_path, "r+") as file:
        file.attrs["model_config"] = config
    return copy_path


def _iterate_objects(tree: object) -> Iterator[dict[str, Any]]:
    """Yield every serialized Keras object in `tree`."""
    if isinstance(tree, dict):
        if "class_name" in tree:
            yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from _iterate_objects(child)
