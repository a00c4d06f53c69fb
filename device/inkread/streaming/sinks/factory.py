"""Creates the sinks that the settings of `watch` ask for."""

import os
from collections.abc import Iterator
from pathlib import Path

from inkread.errors import UsageError
from inkread.regions import parse_regions
from inkread.streaming.settings import WatchSettings
from inkread.streaming.sinks.base import Sink
from inkread.streaming.sinks.console import JsonLinesSink, TextSink
from inkread.streaming.sinks.csv_log import CsvLogSink
from inkread.streaming.sinks.frame_archive import FrameArchiveSink
from inkread.streaming.sinks.records import RecordSink
from inkread.utils.output_path import check_output_path

ANY_CONTENT = rb"\A"  # a log is only appended to, and checks its own header


def check_output_paths(settings: WatchSettings, settings_path: Path | None) -> None:
    """Raise UsageError if an output of `watch` is also one of its inputs or other outputs."""
    names = (settings.source, settings.model, settings.ink_model, settings.template)
    inputs = [Path(name) for name in (*names, settings.mqtt_ca, settings_path) if name]
    inputs = list(filter(os.path.exists, inputs))
    for option, path in (("--csv", settings.csv), ("--records", settings.records)):
        if path:
            check_output_path(path, option, inputs=inputs, signature=ANY_CONTENT)
            inputs.append(path)
    archive = settings.save_doubtful
    if archive and archive.resolve() in [path.resolve() for path in inputs]:
        raise UsageError(f"--save-doubtful {archive} is also an input. Give another directory")


def open_sinks(settings: WatchSettings) -> Iterator[Sink]:
    """The console is last, so that a closed pipe costs the other sinks no event."""
    if settings.csv:
        yield CsvLogSink(settings.csv)
    if settings.records:
        yield RecordSink(settings.records, parse_regions(settings.roi))
    if settings.save_doubtful:
        yield FrameArchiveSink(settings.save_doubtful, settings.save_limit_mb * 1e6)
    if settings.mqtt:
        from inkread.streaming.sinks.mqtt import MqttSink
        from inkread.streaming.sinks.mqtt_connection import Broker

        username = os.environ.get("INKREAD_MQTT_USERNAME", settings.mqtt_username)
        password = os.environ.get("INKREAD_MQTT_PASSWORD", settings.mqtt_password)
        broker = Broker.parse(settings.mqtt, username, password, settings.mqtt_ca)
        yield MqttSink(broker, settings.device_id)
    yield JsonLinesSink() if settings.json else TextSink()
