"""The systemd unit file, and status and watchdog notifications."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from inkread.errors import InkreadError

WATCHDOG_SECONDS = 60


def send_notification(state: str) -> None:
    """Send an sd_notify(3) message. Does nothing unless systemd started this process."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.setblocking(False)
            channel.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)


def format_unit_file(python_path: str, settings_path: Path, user: str) -> str:
    if not (python_path + str(settings_path) + user).isprintable():
        raise InkreadError(f"systemd cannot take the file name {str(settings_path)!r}. Rename it")
    settings_argument = _quote_argument(str(settings_path).replace("$", "$$"))
    return f"""\
[Unit]
Description=inkread handwritten number reader
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
Type=notify
User={user}
ExecStart={_quote_argument(python_path)} -m inkread watch --settings {settings_argument}
Restart=on-failure
RestartSec=5
WatchdogSec={WATCHDOG_SECONDS}
# The default, SIGABRT, would write a core dump to the SD card.
WatchdogSignal=SIGTERM
TimeoutStopSec=20
NoNewPrivileges=yes

[Install]
WantedBy=multi-user.target
"""


def _quote_argument(argument: str) -> str:
    return '"' + argument.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
