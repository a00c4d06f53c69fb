"""The HTTP server: listening socket, connection limits, and the link to print."""

import logging
import os
import socket
import threading
from contextlib import suppress
from typing import Any, cast

from flask import Flask
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import create_server

from inkread.errors import InkreadError, summarize_error
from inkread.streaming.preview.access import check_access, is_loopback, load_token

MAX_CONNECTION_COUNT = 100
IDLE_TIMEOUT_SECONDS = 20
THREAD_COUNT = 6


class EvictingChannel(HTTPChannel):
    """A connection that closes the least recently active idle one if the server is full.

    waitress itself stops accepting at its limit, which lets idle clients block all others.
    """

    def __init__(self, server: Any, *args: Any, **kwargs: Any) -> None:
        channels = list(server.active_channels.values())
        super().__init__(server, *args, **kwargs)
        if len(channels) >= MAX_CONNECTION_COUNT:
            idle_channels = [channel for channel in channels if not channel.requests]
            if idle_channels:
                min(idle_channels, key=lambda channel: channel.last_activity).handle_close()


class WebServer:
    """Serves `app` from background threads, behind the checks of `check_access`."""

    def __init__(
        self, app: Flask, host: str, port: int, *, max_body_size: int, renew_token: bool = False
    ) -> None:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family)
        except (OSError, TypeError) as error:  # TypeError: a host name that cannot be encoded
            raise InkreadError(
                f"cannot listen on {host}:{port}: {summarize_error(error)}. Change --port or --host"
            ) from error
        self.host = host
        self.port: int = listener.getsockname()[1]
        if renew_token:
            load_token(renew=True)
        self.token = None if is_loopback(host) else load_token()
        app.before_request(lambda: check_access(self.token))
        logging.getLogger("waitress").setLevel(logging.ERROR)
        self._socket_map: dict[int, Any] = {}
        server = create_server(
            app,
            map=self._socket_map,
            sockets=[listener],
            threads=THREAD_COUNT,
            connection_limit=2 * MAX_CONNECTION_COUNT,
            channel_timeout=IDLE_TIMEOUT_SECONDS,
            max_request_body_size=max_body_size + 1,  # waitress's limit is exclusive
            recv_bytes=2**18,
        )
        self._server = cast(Any, server)  # its stubs omit the attributes used here
        self._server.channel_class = EvictingChannel
        self._thread = threading.Thread(target=self._server.run, name="web-server", daemon=True)
        self._thread.start()

    def describe_access(self, title: str) -> str:
        """Return the link and, in an SSH session, the command that forwards its port."""
        host = f"{socket.gethostname()}.local" if self.host in ("0.0.0.0", "::") else self.host
        host = f"[{host}]" if ":" in host else host
        description = f"{title}: http://{host}:{self.port}/"
        if self.token:
            return f"{description}?token={self.token}"
        if len(connection := os.environ.get("SSH_CONNECTION", "").split()) == 4:
            login = f"{os.environ.get('USER', 'pi')}@{connection[2]}"
            return (
                f"{description}\nTo reach it from your own computer, first run there: "
                f"ssh -N -L {self.port}:{host}:{self.port} {login}"
            )
        return description

    def close(self) -> None:
        if not self._thread.is_alive():
            return
        self._server.task_dispatcher.shutdown(timeout=1)
        # The sockets belong to the server's thread, whose loop ends when the map is empty. It
        # may close the trigger before this thread has written to it.
        with suppress(OSError):
            self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._socket_map))
        self._thread.join(timeout=2)
