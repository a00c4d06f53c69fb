"""The options of `watch`, merged over its settings file."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from inkread.commands.common_options import add_reader_options
from inkread.regions import REGION_SYNTAX
from inkread.streaming.settings import (
    SETTING_DEFAULTS,
    WatchSettings,
    parse_setting,
    read_settings_file,
)

# (option, metavar, help). An option without a metavar is a flag.
SOURCE_OPTIONS = (
    (
        "--source",
        "SOURCE",
        "picamera or picamera:N, a USB camera's number, a video, a directory of images, or the "
        "URL of a stream or snapshot (default: the Pi camera; without picamera2, USB camera 0)",
    ),
    (
        "--size",
        "WxH",
        "the frame size in pixels to ask of a camera; larger frames are shrunk to fit "
        "(default: 1280 wide from a camera, else unchanged)",
    ),
    ("--rotate", "DEGREES", "rotate frames clockwise by 0, 90, 180 or 270 (default: %(default)s)"),
    ("--fps", "RATE", "read at most this many frames a second (default: no limit)"),
)
READING_OPTIONS = (
    (
        "--template",
        "IMAGE",
        "align each frame to this image of a form, give --roi in its pixels, and report each "
        "sheet once (default: no alignment)",
    ),
    ("--agree", "N", "frames that must agree on a new reading, 1 to 100 (default: %(default)s)"),
    ("--once", "", "print the first stable reading that is not doubtful, then exit"),
    ("--timeout", "SECONDS", "stop after this time (default: no limit)"),
)
OUTPUT_OPTIONS = (
    ("--json", "", "print one JSON object for each event (default: the text)"),
    ("--csv", "FILE", "append a row for each number (default: no file)"),
    (
        "--records",
        "FILE",
        "append a CSV row for each sheet, with a column for each --roi; needs --template "
        "(default: no file)",
    ),
    ("--mqtt", "URL", "publish to mqtt://HOST[:PORT][/PREFIX], or mqtts:// for TLS (default: off)"),
    ("--mqtt-ca", "FILE", "a PEM certificate authority to trust (default: the system's)"),
    ("--device-id", "ID", "this device's name in MQTT topics (default: the host name)"),
    ("--save-doubtful", "DIR", "save doubtful frames as JPEG, for teach (default: store nothing)"),
    (
        "--save-limit-mb",
        "MB",
        "delete the oldest doubtful frames above this many megabytes (default: %(default)s)",
    ),
    ("--view", "", "serve the web page (default: off)"),
    (
        "--collect",
        "DIR",
        "save the crops and labels corrected on the web page in DIR, for teach --data; "
        "implies --view (default: store nothing)",
    ),
    (
        "--host",
        "ADDRESS",
        "the web page's address; any but loopback needs a token (default: %(default)s)",
    ),
    ("--port", "PORT", "the web page's TCP port; 0 picks a free one (default: %(default)s)"),
)


def add_watch_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--settings",
        "--config",
        type=Path,
        metavar="FILE",
        help="a TOML file whose keys are these options; options override it (default: none)",
    )
    _add_setting_options(parser, SOURCE_OPTIONS)
    add_reader_options(parser)
    parser.add_argument(
        "--roi",
        action="append",
        metavar="NAME=X,Y,W,H",
        help=f"read only this region, in pixels; repeatable: {REGION_SYNTAX} "
        "(default: the whole frame)",
    )
    _add_setting_options(parser, READING_OPTIONS + OUTPUT_OPTIONS)
    parser.add_argument(
        "--renew-token",
        action="store_true",
        help="replace the web page's stored token, which invalidates bookmarks (default: keep it)",
    )


def resolve_settings(args: Namespace) -> WatchSettings:
    """Return the settings of the file `args.settings`, overridden by the options in `args.argv`."""
    stored = read_settings_file(args.settings) if args.settings else {}
    parser = ArgumentParser()
    add_watch_options(parser)
    # argparse gives a default only to the names that the namespace lacks.
    values = vars(parser.parse_args(args.argv, Namespace(**{**stored, "roi": None})))
    values["roi"] = tuple(values["roi"] or stored.get("roi", ()))
    return WatchSettings(**{name: values[name] for name in SETTING_DEFAULTS if name in values})


def _add_setting_options(parser: ArgumentParser, options: tuple[tuple[str, str, str], ...]) -> None:
    for option, metavar, description in options:
        name = option.removeprefix("--").replace("-", "_")
        if metavar:
            parse, default = partial(_parse_option, name), SETTING_DEFAULTS[name]
            parser.add_argument(
                option, type=parse, default=default, metavar=metavar, help=description
            )
        else:
            parser.add_argument(option, action="store_true", help=description)


def _parse_option(name: str, text: str) -> Any:
    try:
        return parse_setting(name, text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
