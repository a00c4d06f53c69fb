"""One network connection to an MQTT broker, driven by the calling thread."""

import re
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from inkread.errors import InkreadError, UsageError, summarize_error

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
DEFAULT_TOPIC_PREFIX = "inkread"
KEEPALIVE_SECONDS = 30
RESPONSE_TIMEOUT_SECONDS = 15.0
POLL_SECONDS = 0.25
TRANSIENT_REFUSALS = ("Server unavailable", "Server busy", "Connection rate exceeded")


class Message(NamedTuple):
    topic: str
    payload: str


class BrokerRefusalError(Exception):
    """The broker is reachable, but rejects the credentials or fails TLS verification."""


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    topic_prefix: str
    username: str
    password: str = field(repr=False)
    tls_context: ssl.SSLContext | None

    @classmethod
    def parse(
        cls,
        url: str,
        username: str | None = None,
        password: str | None = None,
        ca_file: Path | None = None,
    ) -> "Broker":
        """`username` and `password` override those in `url`, which no message repeats."""
        usage_error = UsageError("write --mqtt as mqtt://HOST[:PORT][/PREFIX], or mqtts://...")
        try:
            parts = urlsplit(url)
            default_port = DEFAULT_PORTS[parts.scheme]
            host, port = parts.hostname or "", parts.port or default_port
            host.encode("idna")
        except (ValueError, KeyError):
            raise usage_error from None
        if not host or re.search(r"[+#@?]", parts.path + parts.query + parts.fragment):
            raise usage_error
        if ca_file and parts.scheme != "mqtts":
            raise UsageError("--mqtt-ca needs an mqtts:// address")
        return cls(
            host,
            port,
            parts.path.strip("/") or DEFAULT_TOPIC_PREFIX,
            username or unquote(parts.username or ""),
            password or unquote(parts.password or ""),
            _create_tls_context(ca_file) if parts.scheme == "mqtts" else None,
        )

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class BrokerConnection:
    """Methods raise OSError once the connection is lost. It is never reopened.

    paho's own queue is not used for retries: it is lost with the process, and discards a message
    that the broker's ACL denies.
    """

    def __init__(
        self, broker: Broker, client_id: str, will: Message, protocol: MQTTProtocolVersion
    ) -> None:
        self._broker = broker
        self._response: ReasonCode | None = None  # to the one outstanding CONNECT or PUBLISH
        self._client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        self._client.on_connect = self._client.on_publish = self._store_response
        self._client.will_set(*will, qos=1, retain=True)
        if broker.username:
            self._client.username_pw_set(broker.username, broker.password)
        if broker.tls_context:
            self._client.tls_set_context(broker.tls_context)

    @classmethod
    def open(cls, broker: Broker, client_id: str, will: Message) -> "BrokerConnection":
        """Prefer MQTT 5, which alone reports a denied topic. Raises BrokerRefusalError, OSError."""
        connection = cls(broker, client_id, will, MQTTProtocolVersion.MQTTv5)
        reason = connection._send_connect()
        if reason is None or reason == "Unsupported protocol version":
            connection.close()
            connection = cls(broker, client_id, will, MQTTProtocolVersion.MQTTv311)
            reason = connection._send_connect()
        if reason is not None and not reason.is_failure:
            return connection
        connection.close()
        if reason is None or str(reason) in TRANSIENT_REFUSALS:
            raise ConnectionError(str(reason or "no MQTT response"))
        raise BrokerRefusalError(f"{reason}. Set INKREAD_MQTT_USERNAME and INKREAD_MQTT_PASSWORD")

    def publish(self, message: Message) -> ReasonCode:
        """Publish `message` retained at QoS 1, and return the broker's acknowledgement."""
        return self._request(lambda: self._client.publish(*message, qos=1, retain=True))

    def poll(self, timeout: float = 0) -> None:
        """Handle network traffic and the keep-alive, waiting at most `timeout` seconds."""
        try:
            error_code = self._client.loop(timeout)
        except Exception as error:  # paho raises several types for a malformed packet
            raise ConnectionError(f"invalid MQTT packet: {summarize_error(error)}") from error
        if error_code:
            raise ConnectionError("connection closed")

    def disconnect(self) -> None:
        """Disconnect so that the broker discards the will."""
        self._client.disconnect()

    def close(self) -> None:
        if network_socket := self._client.socket():
            network_socket.close()

    def _send_connect(self) -> ReasonCode | None:
        """Return the CONNACK's reason, or None if the broker closes the connection without one."""
        broker = self._broker
        try:
            self._client.connect(broker.host, broker.port, KEEPALIVE_SECONDS)
        except ssl.SSLCertVerificationError as error:
            raise BrokerRefusalError(
                f"its certificate is not valid: {error.verify_message.rstrip('.')}. Use the host "
                "name in the certificate, and give its authority's certificate as --mqtt-ca"
            ) from error
        except ssl.SSLError as error:
            raise BrokerRefusalError(
                f"{summarize_error(error)}. Check that port {broker.port} uses TLS"
            ) from error
        try:
            return self._request(lambda: None)
        except OSError:
            return None

    def _request(self, send: Callable[[], object]) -> ReasonCode:
        self._response = None
        send()
        deadline = time.monotonic() + RESPONSE_TIMEOUT_SECONDS
        try:
            while self._response is None and time.monotonic() < deadline:
                self.poll(POLL_SECONDS)
        except ConnectionError:
            if self._response is None:
                raise
        if self._response is None:
            raise TimeoutError(f"no response within {RESPONSE_TIMEOUT_SECONDS:.0f} s")
        return self._response

    def _store_response(
        self, client: Client, user_data: Any, flags_or_id: Any, reason: ReasonCode, properties: Any
    ) -> None:
        self._response = reason


def _create_tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InkreadError(
            f"cannot use --mqtt-ca {ca_file}: {summarize_error(error)}. Give a PEM file"
        ) from error
    # Python 3.13 requires extensions that the certificates of mosquitto-tls(7) lack. The chain
    # and the host name are still verified.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
