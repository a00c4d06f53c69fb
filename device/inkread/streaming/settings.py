"""The settings of `watch`, and their TOML file. Keys have the names of the options."""

import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from inkread.errors import InkreadError, summarize_error
from inkread.inference.metadata import POLARITIES, SCALINGS
from inkread.inference.paths import BUNDLED_MODEL_NAMES, DEFAULT_DETECTION_MODEL, DEFAULT_MODEL
from inkread.regions import Region
from inkread.results import DEFAULT_MIN_CONFIDENCE
from inkread.streaming.config import DEFAULT_MIN_STABLE_FRAMES
from inkread.streaming.sources.urls import redact_source
from inkread.utils.atomic_write import write_atomically

FORMAT_VERSION = 1
MIN_FRAME_SIDE, MAX_FRAME_SIDE = 16, 10_000  # pixels


@dataclass(frozen=True)
class WatchSettings:
    source: str | None = field(default=None, repr=False)
    size: tuple[int, int] | None = None
    rotate: int = 0
    fps: float | None = None
    model: str = DEFAULT_MODEL
    min_confidence: float = DEFAULT_MIN_CONFIDENCE
    scaling: str | None = None
    polarity: str | None = None
    classes: str | None = None
    ink_model: str = DEFAULT_DETECTION_MODEL
    roi: tuple[str, ...] = ()
    template: Path | None = None
    agree: int = DEFAULT_MIN_STABLE_FRAMES
    once: bool = False
    timeout: float | None = None
    json: bool = False
    csv: Path | None = None
    records: Path | None = None
    mqtt: str | None = field(default=None, repr=False)
    mqtt_ca: Path | None = None
    # These two have no option, because `ps` shows a command line.
    mqtt_username: str | None = field(default=None, repr=False)
    mqtt_password: str | None = field(default=None, repr=False)
    device_id: str | None = None
    save_doubtful: Path | None = None
    save_limit_mb: float = 100
    view: bool = False
    collect: Path | None = None
    host: str = "127.0.0.1"
    port: int = 8765


SETTING_DEFAULTS = {setting.name: setting.default for setting in fields(WatchSettings)}
PATH_SETTINGS = ("template", "csv", "records", "mqtt_ca", "save_doubtful", "collect")
NAME_OR_PATH_SETTINGS = ("source", "model", "ink_model")
NUMBER_RANGES: dict[str, tuple[Callable[[str], float], float, float]] = {
    "fps": (float, 0.05, 1000),
    "min_confidence": (float, 0, 1),
    "agree": (int, 1, 100),
    "timeout": (float, 0.01, 10**9),
    "save_limit_mb": (float, 0.001, 10**6),
    "port": (int, 0, 65535),
}
CHOICES: dict[str, Sequence[object]] = {
    "rotate": (0, 90, 180, 270),
    "scaling": tuple(SCALINGS),
    "polarity": tuple(POLARITIES),
}


def parse_setting(name: str, value: object) -> Any:
    """Convert an option's text or a TOML value. The ValueError's message starts with "must"."""
    if isinstance(SETTING_DEFAULTS[name], bool):
        return _require(isinstance(value, bool), value, "a boolean", value)
    if name == "roi":
        return tuple(map(str, value if isinstance(value, list) else [value]))
    text = str(value)
    if name == "size":
        return _parse_size(text)
    if isinstance(value, bool | list | dict):  # not shown: it may hold a password
        raise ValueError(f"must be a string or a number, got a {type(value).__name__}")
    if name in NUMBER_RANGES:
        return _parse_number(text, *NUMBER_RANGES[name])
    if name in CHOICES:
        choices = {str(choice): choice for choice in CHOICES[name]}
        return _require(text in choices, choices.get(text), f"one of {', '.join(choices)}", value)
    if name == "device_id":
        is_valid = re.fullmatch(r"[\w-]{1,64}", text, re.ASCII)
        return _require(is_valid, text, "1 to 64 letters, digits, _ and -", value)
    if "\0" in text:
        raise ValueError("must not contain a null character")
    return Path(text) if name in PATH_SETTINGS else text


def read_settings_file(path: Path) -> dict[str, Any]:
    """Return the validated settings that `path` sets. File names are relative to `path`."""
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InkreadError(
            f"cannot read {path}: {summarize_error(error)}. Give a TOML file"
        ) from error
    if table.pop("format", FORMAT_VERSION) != FORMAT_VERSION:
        raise InkreadError(f"{path} is in a newer settings format. Upgrade inkread")
    settings = {}
    for key, value in table.items():
        name = _normalize_key(key)
        if name not in SETTING_DEFAULTS:
            raise InkreadError(f"{path}: unknown setting {key!r}. See inkread watch --help")
        try:
            settings[name] = _resolve_path(path.parent, name, parse_setting(name, value))
        except ValueError as error:
            raise InkreadError(f'{path}: setting "{key}" {error}') from None
    return settings


def load_settings(path: Path) -> WatchSettings:
    return WatchSettings(**read_settings_file(path))


def save_regions(path: Path, regions: Sequence[Region]) -> None:
    """Replace the `roi` setting. Comments, other settings and the file mode are kept."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError
    from tomlkit.items import Array

    try:
        document = tomlkit.parse(path.read_bytes().decode("utf-8-sig"))
    except (OSError, ValueError, TOMLKitError) as error:
        raise InkreadError(
            f"cannot update {path}: {summarize_error(error)}. Repair the file"
        ) from error
    key = next((key for key in reversed(list(document)) if _normalize_key(key) == "roi"), "roi")
    if not isinstance(document.get(key), Array):
        document[key] = tomlkit.array().multiline(len(regions) > 1)
    _update_region_array(document[key], regions)
    with write_atomically(path) as temporary_path:
        temporary_path.touch(mode=0o600)  # the file may hold a password
        temporary_path.write_bytes(tomlkit.dumps(document).encode())


def _update_region_array(array: Any, regions: Sequence[Region]) -> None:
    """Edit items in place, so that the comment beside a region stays with it."""
    unsaved = {region.name: str(region) for region in regions}
    for index in reversed(range(len(array))):
        name = str(array[index]).partition("=")[0].strip()
        if name in unsaved:
            array[index] = unsaved.pop(name)
        else:
            del array[index]
    array.extend(unsaved.values())


def _normalize_key(key: str) -> str:
    return key.lower().replace("-", "_")


def _resolve_path(directory: Path, name: str, value: Any) -> Any:
    if name not in (*PATH_SETTINGS, *NAME_OR_PATH_SETTINGS):
        return value
    if name in NAME_OR_PATH_SETTINGS and (
        value in BUNDLED_MODEL_NAMES
        or "://" in value
        or re.fullmatch(r"picamera(:\d+)?|\d+", value)
    ):
        return value
    try:
        path = directory / Path(value).expanduser()
    except RuntimeError:
        raise ValueError(f"must name an existing user, got {redact_source(str(value))}") from None
    return path if name in PATH_SETTINGS else str(path)


def _require(condition: object, result: Any, expected: str, actual: object) -> Any:
    if not condition:
        raise ValueError(f"must be {expected}, got {actual!r}")
    return result


def _parse_number(text: str, number_type: Callable[[str], float], low: float, high: float) -> Any:
    try:
        number = number_type(text)
    except ValueError:
        number = float("nan")
    description = "an integer" if number_type is int else "a number"
    return _require(low <= number <= high, number, f"{description} from {low} to {high}", text)


def _parse_size(text: str) -> Any:
    match = re.fullmatch(r"[\[(]?(\d{1,9})\s*[xX,]\s*(\d{1,9})[\])]?", text)
    size = tuple(map(int, match.groups())) if match else ()
    is_valid = size and all(MIN_FRAME_SIDE <= side <= MAX_FRAME_SIDE for side in size)
    expected = f"like 1280x720, with each side from {MIN_FRAME_SIDE} to {MAX_FRAME_SIDE}"
    return _require(is_valid, size, expected, text)
