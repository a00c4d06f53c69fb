"""Print a systemd unit that runs `inkread watch` with a settings file, and restarts it.

example:
  inkread service inkread.toml | sudo tee /etc/systemd/system/inkread.service
  sudo systemctl enable --now inkread
"""

import argparse
import getpass
import os
import re
import sys
from pathlib import Path

from inkread.errors import UsageError
from inkread.regions import parse_regions
from inkread.streaming.settings import load_settings
from inkread.streaming.systemd import format_unit_file
from inkread.utils.console import log_message

DEFAULT_SETTINGS_PATH = Path("inkread.toml")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", type=Path, help=f"the settings file (default: {DEFAULT_SETTINGS_PATH})"
    )
    parser.add_argument(
        "--settings", "--config", type=Path, metavar="FILE", help="the same file, as an option"
    )
    parser.add_argument("--user", help="the account that runs the service (default: yours)")


def run(args: argparse.Namespace) -> int:
    given_path = args.file or args.settings
    path = (given_path or DEFAULT_SETTINGS_PATH).absolute()
    if given_path or path.exists():  # otherwise an error would appear only in the journal
        parse_regions(load_settings(path).roi)
    else:
        log_message(f"Create {path} before you start the service; an empty file gives the defaults")
    user = args.user or os.environ.get("SUDO_USER") or getpass.getuser()
    if not re.fullmatch(r"\w[\w.-]*", user):
        raise UsageError(f"{user!r} is not a user name. Give one with --user")
    print(format_unit_file(sys.executable, path, user), end="")
    return 0
