"""Ordered, at-least-once delivery to an MQTT broker: the connection state machine.

    CONNECTING -> CONNECTED | DISCONNECTED | REFUSED     the result of the first attempt
    CONNECTED -> DISCONNECTED                            the connection is lost
    DISCONNECTED | REFUSED -> any of those three         the result of the next attempt

One worker thread owns the connection and makes every transition.
"""

import hashlib
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from enum import Enum, auto
from functools import partial
from pathlib import Path

from inkread.errors import InkreadError, summarize_error
from inkread.streaming.sinks.mqtt_connection import (
    POLL_SECONDS,
    Broker,
    BrokerConnection,
    BrokerRefusalError,
    Message,
)
from inkread.streaming.sinks.mqtt_spool import MessageSpool
from inkread.utils.console import log_message

FIRST_ATTEMPT_TIMEOUT_SECONDS = 3.0
ACKNOWLEDGEMENT_TIMEOUT_SECONDS = 2.0  # after this, a reading is spooled although connected
FLUSH_TIMEOUT_SECONDS = 3.0
MIN_RECONNECT_SECONDS, MAX_RECONNECT_SECONDS = 0.25, 4.0
DENIED_TOPIC_RETRY_SECONDS = 10.0
# Clones of one SD card share the first, but not the second.
MACHINE_ID_PATHS = (Path("/etc/machine-id"), Path("/proc/device-tree/serial-number"))
ONLINE, OFFLINE = "online", "offline"

# A message, and the function that records its acknowledgement.
Delivery = tuple[Message, Callable[[], object]]


class ConnectionState(Enum):
    CONNECTING = auto()
    CONNECTED = auto()
    DISCONNECTED = auto()
    REFUSED = auto()


class MqttPublisher:
    """When `publish_reading` returns, the broker has acknowledged the reading or it is on disk."""

    def __init__(self, broker: Broker, base_topic: str) -> None:
        self.status_topic = f"{base_topic}/status"
        self._broker, self._base_topic = broker, base_topic
        self._spool = MessageSpool.open(f"{broker}/{base_topic}")
        self._client_id = compute_client_id(f"{base_topic}/{self._spool.slot}")

        self._condition = threading.Condition()  # guards the spool and the attributes below
        self._state, self._state_detail = ConnectionState.CONNECTING, "has not responded"
        self._is_starting, self._is_closing, self._is_dropping = True, False, False
        self._spool_error: sqlite3.Error | None = None
        self._unspooled_reading: Message | None = None
        self._status: str | None = None
        self._published_status: str | None = None
        self._retained: dict[str, str] = {}  # topic -> payload, to restore on each connection
        self._unpublished: dict[str, str] = {}  # those that this connection has yet to send
        self._denials: dict[str, str] = {}  # topic -> reason
        self._retry_times: dict[str, float] = {}  # denied topic -> time.monotonic()

        self._worker = threading.Thread(target=self._run_worker, daemon=True)
        self._worker.start()
        self._wait_for_first_attempt()

    def publish_reading(self, message: Message) -> None:
        with self._condition:
            if self._state is ConnectionState.CONNECTED and not self._spool:
                self._unspooled_reading = message
                self._condition.notify_all()
                self._condition.wait_for(
                    lambda: (
                        self._unspooled_reading is None
                        or self._state is not ConnectionState.CONNECTED
                        or self._is_topic_blocked(message.topic)
                    ),
                    ACKNOWLEDGEMENT_TIMEOUT_SECONDS,
                )
                if self._unspooled_reading is None:
                    return
                self._unspooled_reading = None
            self._spool_reading(message)

    def set_retained(self, message: Message) -> None:
        """Publish `message` now and on each later connection."""
        with self._condition:
            self._retained[message.topic] = self._unpublished[message.topic] = message.payload
            self._condition.notify_all()

    def set_status(self, status: str) -> None:
        """Publish `status` after the readings before it, so ONLINE never endorses an old value."""
        with self._condition:
            self._status = status
            self._condition.notify_all()

    def close(self) -> None:
        """Flush and disconnect. Raises InkreadError if readings remain in the spool."""
        with self._condition:
            self._condition.wait_for(self._is_flushed, FLUSH_TIMEOUT_SECONDS)
            if self._state is ConnectionState.CONNECTED:
                self._condition.wait_for(self._is_flushed, 3 * FLUSH_TIMEOUT_SECONDS)
        self._stop_worker()
        if self._spool:
            denials = [self._describe_denial(topic) for topic in self._denials]
            raise InkreadError(
                f"{len(self._spool)} readings have not reached the MQTT broker {self._broker}, "
                f"which {denials[-1] if denials else self._state_detail}. "
                f"They wait in {self._spool.path} for the next start"
            )

    def _wait_for_first_attempt(self) -> None:
        """An unreachable broker may start later, but a refusal at start-up needs the user."""
        with self._condition:
            self._condition.wait_for(
                lambda: self._state is not ConnectionState.CONNECTING, FIRST_ATTEMPT_TIMEOUT_SECONDS
            )
            state, detail, self._is_starting = self._state, self._state_detail, False
        if state is ConnectionState.REFUSED:
            self._stop_worker()
            raise InkreadError(f"the MQTT broker {self._broker} {detail}")

    def _stop_worker(self) -> None:
        with self._condition:
            self._is_closing = True
            self._condition.notify_all()
            is_connected = self._state is ConnectionState.CONNECTED
        if is_connected:
            self._worker.join(ACKNOWLEDGEMENT_TIMEOUT_SECONDS)
        with self._condition:
            self._spool.close()

    def _spool_reading(self, message: Message) -> None:
        try:
            if self._spool_error:
                raise self._spool_error
            is_dropping = self._spool.append(message) > 0
        except sqlite3.Error as error:
            raise InkreadError(
                f"cannot write {self._spool.path}: {summarize_error(error)}. Free some space"
            ) from error
        if is_dropping and not self._is_dropping:
            log_message("The MQTT spool is full; its oldest readings are dropped")
        self._is_dropping = is_dropping
        self._condition.notify_all()

    def _is_flushed(self) -> bool:
        if self._state is ConnectionState.CONNECTED:
            return self._select_delivery() is None
        return not self._spool

    def _is_topic_blocked(self, topic: str) -> bool:
        return time.monotonic() < self._retry_times.get(topic, 0)

    def _describe_denial(self, topic: str) -> str:
        return f"denies the topic {topic}: {self._denials[topic]}. Check its ACL"

    def _run_worker(self) -> None:
        will, delay = Message(self.status_topic, OFFLINE), MIN_RECONNECT_SECONDS
        while not self._is_closing:
            start_time = time.monotonic()
            try:
                connection = BrokerConnection.open(self._broker, self._client_id, will)
                with closing(connection):
                    self._deliver_until_closing(connection)
                    connection.publish(will)
                    connection.disconnect()
            except BrokerRefusalError as error:
                self._set_state(ConnectionState.REFUSED, f"refuses the connection: {error}")
            except OSError as error:
                detail = f"is disconnected ({summarize_error(error)})"
                self._set_state(ConnectionState.DISCONNECTED, detail)
            except sqlite3.Error as error:
                self._spool_error = error
                detail = f"is disconnected (spool error: {summarize_error(error)})"
                self._set_state(ConnectionState.DISCONNECTED, detail)
            if time.monotonic() - start_time > MAX_RECONNECT_SECONDS:
                delay = MIN_RECONNECT_SECONDS
            with self._condition:
                self._condition.wait_for(lambda: self._is_closing, delay)
            delay = min(2 * delay, MAX_RECONNECT_SECONDS)

    def _set_state(self, state: ConnectionState, detail: str) -> None:
        with self._condition:
            is_changed = state is not self._state or (
                state is ConnectionState.REFUSED and detail != self._state_detail
            )
            if is_changed and not self._is_closing:
                suffix = "" if state is ConnectionState.CONNECTED else "; readings are spooled"
                is_fatal = state is ConnectionState.REFUSED and self._is_starting
                if not is_fatal:
                    log_message(f"The MQTT broker {self._broker} {detail}{suffix}")
            self._state, self._state_detail = state, detail
            self._condition.notify_all()

    def _deliver_until_closing(self, connection: BrokerConnection) -> None:
        with self._condition:
            if self._is_closing:
                return
            # The broker may have restarted without its retained messages.
            superseded_topics = self._spool.list_topics()
            self._unpublished = {
                topic: payload
                for topic, payload in self._retained.items()
                if topic not in superseded_topics
            }
            self._published_status = None
            self._retry_times.clear()
            detail = f"is connected; publishing under {self._base_topic}/"
            self._set_state(ConnectionState.CONNECTED, detail)
        while True:
            with self._condition:
                self._condition.wait_for(
                    lambda: self._is_closing or self._select_delivery(), POLL_SECONDS
                )
                if self._is_closing:
                    return
                delivery = self._select_delivery()
            if delivery:
                self._deliver_message(connection, *delivery)
            else:
                connection.poll()

    def _select_delivery(self) -> Delivery | None:
        """Return the next message to publish. Sending one at a time preserves the order."""
        blocked_topics = set(filter(self._is_topic_blocked, self._retry_times))
        for topic, payload in self._unpublished.items():
            if topic not in blocked_topics:
                message = Message(topic, payload)
                return message, partial(self._confirm_retained, message)
        if self._spool and (entry := self._spool.get_oldest(blocked_topics)):
            row_id, message = entry
            return message, partial(self._confirm_reading, message, row_id)
        is_status_due = self._status != self._published_status
        if self._status and is_status_due and self.status_topic not in blocked_topics:
            message = Message(self.status_topic, self._status)
            return message, partial(self._confirm_status, self._status)
        if (reading := self._unspooled_reading) and reading.topic not in blocked_topics:
            return reading, partial(self._confirm_reading, reading, None)
        return None

    def _deliver_message(
        self, connection: BrokerConnection, message: Message, confirm: Callable[[], object]
    ) -> None:
        reason, topic = connection.publish(message), message.topic
        with self._condition:
            if reason.is_failure:
                is_new = topic not in self._denials
                self._denials[topic] = str(reason)
                self._retry_times[topic] = time.monotonic() + DENIED_TOPIC_RETRY_SECONDS
                if is_new:
                    log_message(f"The MQTT broker {self._broker} {self._describe_denial(topic)}")
            elif not self._is_closing:
                self._denials.pop(topic, None)
                confirm()
            self._condition.notify_all()

    def _confirm_retained(self, message: Message) -> None:
        if self._unpublished.get(message.topic) == message.payload:
            del self._unpublished[message.topic]

    def _confirm_status(self, status: str) -> None:
        self._published_status = status

    def _confirm_reading(self, message: Message, row_id: int | None) -> None:
        self._unpublished.pop(message.topic, None)
        self._retained.pop(message.topic, None)  # keeps the dictionary in order of publication
        self._retained[message.topic] = message.payload
        if row_id is not None:
            self._spool.remove(row_id)
        elif self._unspooled_reading is message:
            self._unspooled_reading = None


def compute_client_id(scope: str) -> str:
    """Return an id that is the same after a restart, and differs between machines and scopes.

    The broker then ends a dead connection as soon as the client reconnects, so the old will
    cannot overwrite the new status. MQTT guarantees 23 alphanumeric characters.
    """
    machine_id = b""
    for path in MACHINE_ID_PATHS:
        with suppress(OSError):
            machine_id += path.read_bytes().strip()
    machine_id = machine_id or str(uuid.getnode()).encode()
    return "inkread" + hashlib.sha256(machine_id + scope.encode()).hexdigest()[:16]
