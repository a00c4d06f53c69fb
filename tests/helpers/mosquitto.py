"""A real Mosquitto on loopback, and subscribers whose sessions survive its restarts."""

import getpass
import json
import signal
import socket
import subprocess

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from helpers.system import find_executable, find_free_port, wait_until

OPEN_ACCESS = ("allow_anonymous true",)


class Subscriber:
    """Appends each (topic, payload) to `messages`."""

    def __init__(self, port, client_id):
        self.messages, self._barrier_count, acknowledgements = [], 0, []
        self._barrier_topic = f"barrier/{client_id}"
        self.client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=False)
        self.client.on_message = self._store_message
        self.client.on_subscribe = lambda *_: acknowledgements.append(True)
        self.client.reconnect_delay_set(0.1, 0.1)
        self.client.connect("127.0.0.1", port)
        self.client.subscribe("#", qos=1)
        self.client.loop_start()
        wait_until(lambda: acknowledgements)

    def synchronize(self):
        """Return when everything that the broker has accepted so far has been received."""
        count = self._barrier_count
        self.client.publish(self._barrier_topic, qos=1)
        wait_until(lambda: self._barrier_count > count)

    def list_readings(self, key="text"):
        return [
            json.loads(payload)[key]
            for topic, payload in self.messages
            if topic.startswith("inkread/") and topic.split("/")[2] == "reading"
        ]

    def list_statuses(self):
        return [payload for topic, payload in self.messages if topic.endswith("/status")]

    def _store_message(self, client, user_data, message):
        self._barrier_count += message.topic == self._barrier_topic
        if not message.topic.startswith("barrier/"):
            self.messages.append((message.topic, message.payload.decode()))


class Mosquitto:
    """`settings` apply to the listener at `url`. Subscribers have an open listener of their own."""

    def __init__(self, directory, settings=OPEN_ACCESS):
        self._directory, self._settings = directory, settings
        self.port, self._subscriber_port = find_free_port(), find_free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._process, self._subscribers = None, []

    def start(self, settings=None):
        lines = [
            "per_listener_settings true",
            f"user {getpass.getuser()}",
            "persistence true",
            f"persistence_location {self._directory}/",
            "max_inflight_messages 0",
            "max_queued_messages 100000",
            "set_tcp_nodelay true",
            f"listener {self._subscriber_port} 127.0.0.1",
            *OPEN_ACCESS,
            f"listener {self.port} 127.0.0.1",
            *(settings or self._settings),
        ]
        path = self._directory / "mosquitto.conf"
        path.write_text("\n".join(lines) + "\n")
        command = [find_executable("mosquitto"), "-c", path]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until(self._is_listening)
        return self

    def stop(self, signal_number=signal.SIGTERM):
        if self._process:
            self._process.send_signal(signal.SIGCONT)
            self._process.send_signal(signal_number)
            self._process.wait()

    def restart(self, settings=None, keep_messages=True):
        self.stop()
        if not keep_messages:
            (self._directory / "mosquitto.db").unlink()
        self.start(settings)

    def send_signal(self, signal_number):
        self._process.send_signal(signal_number)

    def subscribe(self):
        self._subscribers.append(Subscriber(self._subscriber_port, f"s{len(self._subscribers)}"))
        return self._subscribers[-1]

    def write_acl(self, *rules):
        """Return the settings of a listener whose anonymous clients have only `rules`."""
        path = self._directory / "acl"
        path.write_text("".join(f"topic {rule}\n" for rule in rules))
        return (*OPEN_ACCESS, f"acl_file {path}")

    def _is_listening(self):
        assert self._process.poll() is None, "mosquitto exited at start-up"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for subscriber in self._subscribers:
            subscriber.client.disconnect()
        self.stop()
