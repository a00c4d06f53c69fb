"""Train a recipe into a new run directory.

Model kinds: a glyph model classifies one digit, a strip model recognizes a line of text, and an
ink model detects text in an image.

examples:
  inkread train
  inkread train --recipe compact-cnn --data train.csv
  inkread train --resume
"""

import argparse
from pathlib import Path
from shlex import quote

from inkread.commands.common_options import make_range_parser, parse_seed
from inkread.utils.console import log_message
from inkread_train.data.loader import DATA_HELP
from inkread_train.recipes.loader import DEFAULT_RECIPE, list_built_in_recipes, load_recipe
from inkread_train.runs.directory import check_output_directory
from inkread_train.runs.discovery import find_unfinished_run
from inkread_train.training.job import DEFAULT_DATA, create_job, load_job

RECIPE_OPTIONS = ("epochs", "batch_size", "rate", "seed", "synthetic")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--recipe",
        metavar="NAME",
        help=f"a built-in recipe or a TOML file (default: {DEFAULT_RECIPE}, or that of --from)",
    )
    add("--list-recipes", "--list", action="store_true", help="list the built-in recipes and exit")
    add(
        "--data",
        action="append",
        metavar="SOURCE",
        help=f"{DATA_HELP}; repeatable (default: {DEFAULT_DATA}, or the data of the --from run)",
    )
    add("--out", type=Path, metavar="RUN", help="a new run directory (default: runs/RECIPE-N)")
    add(
        "--epochs",
        type=make_range_parser(int, 1, 10_000),
        metavar="COUNT",
        help="passes over the training data (default: the recipe's)",
    )
    add(
        "--batch-size",
        type=make_range_parser(int, 1, 1000),
        metavar="COUNT",
        help="samples in each optimizer step (default: the recipe's)",
    )
    add(
        "--rate",
        type=make_range_parser(float, 1e-7, 1),
        help="peak learning rate (default: the recipe's, or a fifth of that of --from)",
    )
    add(
        "--augment",
        type=make_range_parser(float, 0, 4),
        metavar="FACTOR",
        help="multiply a glyph recipe's augmentation, or edge's if it has none; 0 disables it "
        "(default: the recipe's)",
    )
    add(
        "--synthetic",
        type=make_range_parser(int, 0, 10**6),
        metavar="COUNT",
        help="new synthetic samples in each epoch (default: the recipe's)",
    )
    add(
        "--seed",
        type=parse_seed,
        help="random seed of the split, weights and augmentation (default: the recipe's)",
    )
    add(
        "--final-fit",
        action="store_true",
        help="hold out only 2%% of the data, which convert needs to validate the int8 model",
    )
    add(
        "--from",
        dest="parent",
        metavar="RUN",
        help="fine-tune a run directory, or the bundled glyph, strip or ink model "
        "(default: random weights)",
    )
    add(
        "--resume",
        nargs="?",
        const="",
        metavar="RUN",
        help="continue an interrupted run (default RUN: the newest unfinished one)",
    )
    add(
        "--threads",
        type=make_range_parser(int, 1, 256),
        metavar="COUNT",
        help="TensorFlow threads (default: one for each core)",
    )


def run(args: argparse.Namespace) -> int:
    if args.list_recipes:
        for recipe in map(load_recipe, list_built_in_recipes()):
            print(f"{recipe.name:16} {recipe.kind:6} {recipe.summary}")
        return 0
    resumed_run = None
    if args.resume is not None:
        resumed_run = find_unfinished_run(Path(args.resume) if args.resume else args.out)
        job = load_job(resumed_run)
        log_message(f"Resuming {resumed_run.path} with its stored recipe and data")
    else:
        check_output_directory(args.out)
        overrides = {key: vars(args)[key] for key in RECIPE_OPTIONS if vars(args)[key] is not None}
        job = create_job(
            args.recipe, args.data, args.parent, overrides, args.augment, args.final_fit
        )

    from inkread_train.training.pipeline import configure_threads, train_model

    configure_threads(args.threads)
    finished_run = train_model(job, args.out, resumed_run)
    print(f"Run:    {finished_run.path}\nReport: {finished_run.report_path}")
    print(f"Next:   inkread convert --int8 {quote(str(finished_run.path))}")
    return 0
