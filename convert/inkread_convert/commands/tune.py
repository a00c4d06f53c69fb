"""Search for the most accurate glyph model (a single-digit classifier) within device limits.

Repeat the command to resume the search.

example:
  inkread tune --max-kb 30 --max-macs 500000 --minutes 20
"""

import argparse
from pathlib import Path
from shlex import quote

from inkread.commands.common_options import make_range_parser, parse_seed
from inkread_convert.tuning.results import format_trials, write_results
from inkread_convert.tuning.search_space import SearchConfig
from inkread_train.data.loader import DATA_HELP, resolve_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--data",
        action="append",
        metavar="SOURCE",
        help=f"{DATA_HELP}; repeatable (default: mnist)",
    )
    add(
        "--max-kb",
        type=make_range_parser(float, 1, 1e6),
        metavar="KB",
        help="maximum size of the int8 file, in units of 1,000 bytes (default: no limit)",
    )
    add(
        "--max-macs",
        type=make_range_parser(int, 1, 10**12),
        metavar="COUNT",
        help="maximum multiply-accumulate operations for one digit (default: no limit)",
    )
    add(
        "--minutes",
        type=make_range_parser(float, 0.01, 1e5),
        default=10,
        help="time limit in minutes, checked between epochs (default: %(default)s)",
    )
    add(
        "--trials",
        type=make_range_parser(int, 1, 10**4),
        default=100,
        metavar="COUNT",
        help="maximum number of trials, including resumed ones (default: %(default)s)",
    )
    add(
        "--epochs",
        type=make_range_parser(int, 1, 1000),
        default=3,
        metavar="COUNT",
        help="training epochs of each trial (default: %(default)s)",
    )
    add("--seed", type=parse_seed, default=0, help="random seed (default: %(default)s)")
    add(
        "--out",
        type=Path,
        default=Path("runs/tune"),
        metavar="DIR",
        help="directory for the trials and the best recipe (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    from inkread_convert.tuning.tuner import run_search

    sources = [resolve_source(source) for source in args.data or ["mnist"]]
    config = SearchConfig(sources, args.max_kb, args.max_macs, args.epochs, args.seed)
    trials = run_search(config, args.out, args.minutes * 60, args.trials)
    recipe_path, plot_path = write_results(args.out, trials, args.seed)
    print(f"{format_trials(trials)}\nWrote {recipe_path} and {plot_path}")
    print(f"Next: inkread train --recipe {quote(str(recipe_path))}")
    return 0
