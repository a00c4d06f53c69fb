"""Home Assistant's MQTT discovery: one sensor for each region."""

import math
import re
from typing import Any

from inkread import __version__
from inkread.regions import Region
from inkread.streaming.events import ReadingEvent

MAX_STATE_LENGTH = 255  # characters; Home Assistant refuses a longer state
MAX_ATTRIBUTE_BYTES = 15_000  # its recorder drops attributes above 16,384 bytes, its own included

# "None" makes the sensor unknown, so that a flagged reading never enters its history as a value.
TEXT_TEMPLATE = (
    f"{{{{ value_json.text[:{MAX_STATE_LENGTH}] "
    "if value_json.text and not value_json.doubtful else None }}"
)
NUMBER_TEMPLATE = "{{ value_json.value | default(None) }}"
ATTRIBUTES_TEMPLATE = (
    f"{{{{ (value_json if value_json | tojson | length < {MAX_ATTRIBUTE_BYTES} else "
    f"dict(value_json, numbers=[], text=value_json.text[:{MAX_STATE_LENGTH}])) | tojson }}}}"
)


def build_discovery_topic(device_id: str, region: Region | None) -> str:
    return f"homeassistant/sensor/inkread_{device_id}/{_build_object_id(region)}/config"


def build_sensor_config(
    device_id: str, region: Region | None, reading_topic: str, status_topic: str
) -> dict[str, Any]:
    config = {
        "name": region.name if region else "Reading",
        "unique_id": f"inkread_{device_id}_{_build_object_id(region)}",
        "state_topic": reading_topic,
        "value_template": TEXT_TEMPLATE,
        "json_attributes_topic": reading_topic,
        "json_attributes_template": ATTRIBUTES_TEMPLATE,
        "availability_topic": status_topic,
        "device": {
            "identifiers": [f"inkread_{device_id}"],
            "name": f"inkread {device_id}",
            "sw_version": __version__,
        },
    }
    if region and region.unit:
        config["value_template"] = NUMBER_TEMPLATE
        config["unit_of_measurement"] = region.unit
        config["state_class"] = "measurement"
    return config


def extract_sensor_value(event: ReadingEvent) -> int | float | None:
    """Return the value of a numeric sensor: None unless `event` has exactly one valid number."""
    if event.doubtful or len(event.numbers) != 1:
        return None
    value = event.numbers[0].value
    if value is None or not math.isfinite(value):
        return None
    return int(value) if value.as_tuple().exponent == 0 else float(value)


def _build_object_id(region: Region | None) -> str:
    """Discovery topics accept only ASCII letters, digits, _ and -."""
    if region is None:
        return "reading"
    return re.sub(r"[^\w-]", lambda match: f"{ord(match[0]):x}", region.name, flags=re.ASCII)
