"""run.json: the identity, recipe and data sources of a run."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from inkread.errors import InkreadError, summarize_error
from inkread_train.validation import validate_table

FORMAT_VERSION = 2  # the version written; every version from 1 is read
REMEDY = "Restore the file, or create a run with inkread train"


@dataclass(frozen=True)
class RunManifest:
    """Field names are the keys of the stored format."""

    format: int
    inkread: str  # the version that wrote the run
    id: str
    recipe: dict[str, Any]
    seed: int
    data: list[str]
    parent: str | None  # the run directory or bundled model that was fine-tuned
    all_fingerprints_known: bool  # False if the training images of an ancestor are unknown
    classes: str = field(metadata={"min_length": 1})


def read_manifest_table(path: Path) -> dict[str, Any]:
    """Return the JSON object at `path`. Only its version is checked, so pydantic is not needed."""
    try:
        table: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = table["format"] > FORMAT_VERSION
    except (KeyError, TypeError) as error:
        raise InkreadError(f"{path}: 'format' is missing or not an integer. {REMEDY}") from error
    except (OSError, ValueError, RecursionError) as error:
        raise InkreadError(
            f"{path.parent} is not a run directory ({path.name}: {summarize_error(error)}). "
            + REMEDY
        ) from error
    if is_newer:
        raise InkreadError(f"{path.parent} was written by a newer inkread. Upgrade inkread")
    return table


def read_manifest(path: Path) -> RunManifest:
    table = read_manifest_table(path)
    validate_table(RunManifest, table, str(path), REMEDY, extra="ignore")
    return RunManifest(**{key.name: table[key.name] for key in fields(RunManifest)})
