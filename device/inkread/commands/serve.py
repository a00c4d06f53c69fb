"""Serve a web page and an HTTP API that read uploaded images and PDFs.

examples:
  inkread serve
  inkread serve --host 0.0.0.0 --collect corrections/
  curl --data-binary @photo.jpg http://127.0.0.1:8765/read
"""

import argparse
import time
from contextlib import closing, suppress
from pathlib import Path

import cv2

from inkread.commands.common_options import (
    add_reader_options,
    describe_model,
    get_reader_parameters,
    make_range_parser,
)
from inkread.errors import Terminated
from inkread.reader import Reader
from inkread.utils.console import log_message
from inkread.utils.signals import raise_on_sigterm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="the address to listen on; any but loopback needs a token (default: %(default)s)",
    )
    add_argument(
        "--port",
        type=make_range_parser(int, 0, 65535),
        default=8765,
        help="the TCP port; 0 picks a free one (default: %(default)s)",
    )
    add_argument(
        "--collect",
        type=Path,
        metavar="DIR",
        help="save the crops and labels corrected on the web page in DIR, for teach --data "
        "(default: store nothing)",
    )
    add_argument(
        "--renew-token",
        action="store_true",
        help="replace the stored token, which invalidates bookmarks (default: keep it)",
    )
    add_argument(
        "--jobs",
        type=make_range_parser(int, 1, 4),
        default=2,
        metavar="N",
        help="the number of files read at a time, from 1 to 4; others wait (default: %(default)s)",
    )
    add_reader_options(parser)


def run(args: argparse.Namespace) -> int:
    from inkread.streaming.preview.upload_server import start_upload_server

    cv2.setNumThreads(1)
    readers = [Reader(**get_reader_parameters(args)) for _ in range(args.jobs)]
    server = start_upload_server(
        readers, args.host, args.port, collect_directory=args.collect, renew_token=args.renew_token
    )
    with closing(server), suppress(KeyboardInterrupt, Terminated), raise_on_sigterm():
        log_message(server.describe_access("Web page"))
        log_message(f"{describe_model(readers[0])}. Press Ctrl-C to stop")
        while True:
            time.sleep(3600)
    return 0
