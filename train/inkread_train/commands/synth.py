"""Draw a grid of the synthetic samples that a recipe trains on.

examples:
  inkread synth --kind strip
  inkread synth --kind scene --data mnist --seed 7 --out scenes.png
"""

import argparse
from pathlib import Path

from inkread.commands.common_options import make_range_parser, parse_seed
from inkread.errors import UsageError
from inkread.imaging.codec import encode_image
from inkread.utils.atomic_write import write_file
from inkread.utils.output_path import check_output_path
from inkread_train.data.loader import DATA_HELP, list_source_files, load_training_data
from inkread_train.reports.image_grid import draw_image_grid
from inkread_train.synth.corpus import Corpus
from inkread_train.synth.preview import generate_examples

DEFAULT_COUNTS = {"strip": 150, "glyph": 200, "scene": 20}
GRID_WIDTH = 1320  # pixels
IMAGE_TAG = "inkread:synth"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--kind",
        choices=DEFAULT_COUNTS,
        default="strip",
        help="strip: line crops; glyph: single digits; scene: whole images, on which the text "
        "detector trains (default: %(default)s)",
    )
    add(
        "--data",
        action="append",
        metavar="SOURCE",
        help=f"handwriting to synthesize from: {DATA_HELP}; repeatable (default: mnist-5k)",
    )
    add(
        "--count",
        type=make_range_parser(int, 1, 2000),
        help="number of samples (default: 150 strips, 200 glyphs or 20 scenes)",
    )
    add("--seed", type=parse_seed, default=0, help="random seed (default: %(default)s)")
    add(
        "--out",
        type=Path,
        default=Path("synth.png"),
        metavar="FILE",
        help="the PNG file to write (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    if args.out.suffix.lower() != ".png":
        raise UsageError(f"--out {args.out} must end in .png")
    sources = args.data or ["mnist-5k"]
    check_output_path(
        args.out, "--out", inputs=list_source_files(sources), signature=IMAGE_TAG.encode()
    )
    dataset, strings = load_training_data(sources, "glyph" if args.kind == "glyph" else "strip")
    count = args.count or DEFAULT_COUNTS[args.kind]
    images, captions = zip(
        *generate_examples(args.kind, Corpus(dataset, strings), args.seed, count), strict=True
    )
    write_file(args.out, encode_image(draw_image_grid(images, captions, GRID_WIDTH), tag=IMAGE_TAG))
    print(f"Wrote {args.out}: {len(images)} samples from {dataset.name}, seed {args.seed}")
    return 0
