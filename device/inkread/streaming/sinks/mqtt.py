"""Events as MQTT messages: topics, payloads and the availability status."""

import json
import re
import socket
from collections.abc import Sequence

from inkread.array_types import ImageArray
from inkread.regions import Region
from inkread.streaming.events import ReadingEvent, ReadingState
from inkread.streaming.sinks import home_assistant
from inkread.streaming.sinks.base import Sink
from inkread.streaming.sinks.mqtt_connection import Broker, Message
from inkread.streaming.sinks.mqtt_publisher import OFFLINE, ONLINE, MqttPublisher


class MqttSink(Sink):
    def __init__(self, broker: Broker, device_id: str | None = None) -> None:
        self._device_id = device_id or re.sub(r"[^\w-]", "-", socket.gethostname(), flags=re.ASCII)
        self._base_topic = f"{broker.topic_prefix}/{self._device_id}"
        self._publisher = MqttPublisher(broker, self._base_topic)
        self._discovery_topics: set[str] = set()
        self._states: dict[str, ReadingState | None] = {}  # None until the region's first event

    def set_regions(self, regions: Sequence[Region]) -> None:
        configs = {}
        for region in regions or (None,):
            reading_topic = self._build_reading_topic(region.name if region else "")
            config = home_assistant.build_sensor_config(
                self._device_id, region, reading_topic, self._publisher.status_topic
            )
            topic = home_assistant.build_discovery_topic(self._device_id, region)
            configs[topic] = json.dumps(config)
        # An empty payload deletes the sensor of a removed region.
        for topic, payload in (dict.fromkeys(self._discovery_topics, "") | configs).items():
            self._publisher.set_retained(Message(topic, payload))
        self._discovery_topics = set(configs)
        names = [region.name for region in regions] or [""]
        self._states = {name: self._states.get(name) for name in names}

    def send(self, event: ReadingEvent, frame: ImageArray | None) -> None:
        payload = {"device": self._device_id, **event.to_dict()}
        if event.result.region and event.result.region.unit:
            payload["value"] = home_assistant.extract_sensor_value(event)
        topic = self._build_reading_topic(event.region)
        self._publisher.publish_reading(Message(topic, json.dumps(payload)))
        if event.region in self._states:
            self._states[event.region] = event.state
        if ReadingState.UNAVAILABLE in self._states.values():
            self._publisher.set_status(OFFLINE)
        elif None not in self._states.values():  # no retained value of an earlier run is left
            self._publisher.set_status(ONLINE)

    def close(self) -> None:
        self._publisher.close()

    def _build_reading_topic(self, region_name: str) -> str:
        return f"{self._base_topic}/reading" + (f"/{region_name}" if region_name else "")
