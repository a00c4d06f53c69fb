"""Read a camera, stream or video, and report each reading once it is stable.

An empty line withdraws the last value: the paper is gone, the scene is unstable, or the source
is unavailable.

examples:
  inkread watch --view
  inkread watch --source 0 --once --timeout 10
  inkread watch --roi score=400,200,300,120,digits=2 --mqtt mqtt://broker.local
  inkread watch --settings inkread.toml
"""

import argparse
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

from inkread.commands.common_options import READER_OPTIONS, describe_model
from inkread.commands.watch_options import add_watch_options, resolve_settings
from inkread.errors import InkreadError, UsageError
from inkread.reader import Reader
from inkread.regions import parse_regions
from inkread.streaming.runner import StreamRunner, watch
from inkread.streaming.settings import WatchSettings
from inkread.streaming.sinks.factory import check_output_paths, open_sinks
from inkread.streaming.sources.image_directory import ImageDirectorySource
from inkread.utils.console import log_message


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_watch_options(parser)


def run(args: argparse.Namespace) -> int:
    settings = resolve_settings(args)
    if settings.records and not settings.template:
        raise UsageError("--records needs --template, which tells one sheet from the next")
    check_output_paths(settings, args.settings)
    cv2.setNumThreads(1)  # at frame sizes, OpenCV's thread pool costs more than it saves
    with _open_runner(settings) as runner:
        source = runner.source
        for sink in open_sinks(settings):
            runner.add_sink(sink)
        if settings.view or settings.collect:
            _start_live_view(runner, settings, args)
        log_message(f"{describe_model(runner.reader)}. Source: {source.name}")
        with _stop_on_signals(runner):
            value_count = sum(bool(event.text) for event in runner)
    if settings.once and not runner.is_complete:
        raise InkreadError(
            f"no stable reading that is not doubtful came from {source.name}. Aim it with --view"
        )
    is_sequence = isinstance(source, ImageDirectorySource) and not source.is_single_file
    if is_sequence and settings.agree > 1 and not value_count:
        log_message(
            f"No {settings.agree} images in a row agreed. To report each change, add --agree 1"
        )
    return 1 if source.failure_count else 0


def _open_runner(settings: WatchSettings) -> StreamRunner:
    return watch(
        settings.source,
        regions=parse_regions(settings.roi),
        reader=Reader(**{name: getattr(settings, name) for name in READER_OPTIONS}),
        agree=settings.agree,
        size=settings.size,
        rotate=settings.rotate,
        fps=settings.fps,
        timeout=settings.timeout,
        once=settings.once,
        template=settings.template,
    )


def _start_live_view(
    runner: StreamRunner, settings: WatchSettings, args: argparse.Namespace
) -> None:
    from inkread.streaming.preview.live_view import LiveView

    view = LiveView(
        runner,
        settings.host,
        settings.port,
        settings_path=args.settings,
        collect_directory=settings.collect,
        renew_token=args.renew_token,
    )
    runner.add_sink(view)
    log_message(view.describe_access())


@contextmanager
def _stop_on_signals(runner: StreamRunner) -> Iterator[None]:
    """SIGINT and SIGTERM let the current frame finish, so that no output is truncated."""
    previous_handlers = {
        number: signal.signal(number, lambda *_: runner.stop())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
