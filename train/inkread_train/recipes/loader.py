"""Loading recipes from built-in names, TOML files and stored tables, and applying overrides."""

import tomllib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from inkread.errors import InkreadError, UsageError, summarize_error
from inkread_train.recipes.schema import FORMAT_VERSION, Recipe
from inkread_train.validation import validate_table

BUILT_IN_DIRECTORY = Path(__file__).parent
DEFAULT_RECIPE = "edge"
MAX_FILE_BYTES = 2**20


def list_built_in_recipes() -> list[str]:
    return sorted(path.stem for path in BUILT_IN_DIRECTORY.glob("*.toml"))


def load_recipe(name: str) -> Recipe:
    """Return the built-in recipe `name`, or the recipe in the TOML file at that path."""
    built_in_names = list_built_in_recipes()
    path = BUILT_IN_DIRECTORY / f"{name}.toml" if name in built_in_names else Path(name)
    if not path.is_file():
        raise InkreadError(
            f"recipe {name} does not exist. Pass a TOML file or one of {', '.join(built_in_names)}"
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InkreadError(f"{name} exceeds the recipe size limit of 1 MB. Pass a TOML recipe")
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InkreadError(f"{name} is not valid TOML: {summarize_error(error)}") from error
    return parse_recipe({"name": path.stem, **table}, name)


def parse_recipe(table: dict[str, Any], origin: str) -> Recipe:
    """Validate `table` and resolve its `base`. Error messages start with `origin`."""
    table = dict(table)
    if (version := table.pop("format", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InkreadError(f"{origin} has the unsupported recipe format {version}. Upgrade inkread")
    base_name = table.pop("base", None)
    if base_name is not None and base_name not in list_built_in_recipes():
        raise InkreadError(f"{origin}: 'base' must be one of {', '.join(list_built_in_recipes())}")
    recipe = override_recipe(load_recipe(base_name) if base_name else Recipe(""), table, origin)
    if not recipe.layers:
        raise InkreadError(f"{origin} has no layers. Add 'layers', or base = \"edge\"")
    return recipe


def override_recipe(recipe: Recipe, table: dict[str, Any], origin: str) -> Recipe:
    """Return `recipe` with the keys of `table`, after validating both of its stages."""
    _validate_overrides(table, origin)
    recipe = recipe.merge_table(table)
    _validate_overrides(recipe.then, f"{origin}, [then]")
    if recipe.teacher and recipe.kind != "strip":
        raise InkreadError(f"{origin}: 'teacher' applies only to the kind strip. Remove it")
    return recipe


def apply_options(
    recipe: Recipe, overrides: dict[str, Any], augmentation_factor: float | None
) -> Recipe:
    """Apply command-line `overrides` and `--augment` to both stages of `recipe`."""
    changes = dict(overrides)
    if augmentation_factor is not None:
        if recipe.kind != "glyph":
            raise UsageError(
                f"--augment applies only to glyph recipes, and {recipe.name} is of kind "
                f"{recipe.kind}. Remove --augment"
            )
        augmentation = recipe.get_stages()[-1].augment
        if not any(asdict(augmentation).values()):
            augmentation = load_recipe(DEFAULT_RECIPE).augment
        changes["augment"] = asdict(augmentation.scale(augmentation_factor))
    second_stage = {key: changes.get(key, value) for key, value in recipe.then.items()}
    return override_recipe(replace(recipe, then=second_stage), changes, "command-line options")


def _validate_overrides(table: dict[str, Any], origin: str) -> None:
    validate_table(Recipe, {"name": "", **table}, origin, "See docs/recipes.md", extra="forbid")
