from pathlib import Path

import pytest

from inkread_train.recipes.loader import (
    apply_options,
    list_built_in_recipes,
    load_recipe,
    parse_recipe,
)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ('base = "edge"\nepoch = 3', "unknown key 'epoch'"),
        ('base = "edge"\nrate = "fast"', "'rate' must be a valid number"),
        ('base = "edge"\nrate = 0', "'rate' must be greater than 0"),
        ('base = "edge"\nrate = nan', "'rate' must"),
        ('base = "edge"\nepochs = 0', "'epochs' must be greater than or equal to 1"),
        ('base = "edge"\nepochs = true', "'epochs' must be a valid integer, got true"),
        ('base = "edge"\naugment = {zoom = 2}', "'augment.zoom' must"),
        ('base = "edge"\n[then]\nepochs = 1.5', "[then]: 'epochs' must"),
        ('base = "edge"\nformat = 2', "format 2"),
        ('layers = [{type = "lstm"}]', "'layers.1.type' must"),
        ("layers = [{size = 3}]", "'layers.1.type' is missing"),
        ('layers = [{type = "dropout", rate = 1}]', "'layers.1.rate' must"),
        ('layers = [{type = "conv", size = 4, kernel = "3"}]', "'layers.1.kernel' must"),
        ('layers = [{type = "conv", size = 4, kernel = 40, padding = "valid"}]', "layer 1"),
        ('layers = [{type = "dense", size = 4}, {type = "merge"}]', "layer 2"),
        ('base = "edge"\nteacher = "strip"', "'teacher' applies only to the kind strip"),
        ('base = "edge-strip"\nteacher = "ink"', "the teacher ink is not a strip model"),
        ("epochs = 2", "no layers"),
        ("[[", "TOML"),
    ],
)
def test_invalid_recipe_is_rejected_before_a_run_is_created(run_training, recipe, message):
    run_training(recipe=recipe).assert_failed(message)
    assert not Path("runs").exists()


@pytest.mark.parametrize("name", list_built_in_recipes())
def test_recipe_round_trips_through_its_table(name):
    recipe = load_recipe(name)
    assert parse_recipe(recipe.to_table(), name) == recipe


def test_options_override_both_stages():
    first, second = apply_options(load_recipe("tuned-mlp"), {"epochs": 2}, 0.5).get_stages()
    assert (first.epochs, second.epochs) == (2, 2)
    assert (second.augment.rotation, second.copies) == (22.5, 5)
