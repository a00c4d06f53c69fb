"""Numbered readings from a publisher process, through a seeded sequence of faults.

Run as a module, it is that publisher: it sends an event for each number on standard input, and
echoes the number when `send` has returned.
"""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from helpers.mosquitto import Mosquitto
from helpers.streaming import make_event
from helpers.system import wait_until
from inkread.errors import InkreadError
from inkread.streaming.sinks.mqtt import MqttSink
from inkread.streaming.sinks.mqtt_connection import Broker

FAULTS = ("outage", "refusal", "denial", "freeze", "broker_kill", "sigterm", "sigkill")


class Publisher:
    def __init__(self, url, directory):
        self.sent_count, self._url = 0, url
        self._environment = {**os.environ, "XDG_STATE_HOME": str(directory)}
        self.start()

    def start(self):
        self._process = subprocess.Popen(
            [sys.executable, "-m", "helpers.mqtt_faults", self._url],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            cwd=Path(__file__).parents[1],
            env=self._environment,
        )

    def request_readings(self, count):
        self._process.stdin.writelines(f"{self.sent_count + index}\n" for index in range(count))
        self._process.stdin.flush()

    def confirm_readings(self, count):
        for _ in range(count):
            assert int(self._process.stdout.readline()) == self.sent_count
            self.sent_count += 1

    def send_readings(self, count):
        self.request_readings(count)
        self.confirm_readings(count)

    def stop(self, signal_number):
        """Every reading that the process echoed counts as sent."""
        self._process.send_signal(signal_number)
        with self._process:
            self.sent_count += len(self._process.stdout.readlines())


def run_fault_sequence(directory, faults, reading_count, seed):
    """Return the reading numbers that a subscriber received, duplicates included."""
    rng, batch_size = random.Random(seed), reading_count // len(faults)
    with Mosquitto(directory) as broker:
        subscriber = broker.start().subscribe()
        broker.restart()  # saves the subscriber's session, which a killed broker would lose
        publisher = Publisher(broker.url, directory)
        try:
            for index, fault in enumerate(faults, 1):
                publisher.send_readings(rng.randint(1, batch_size // 2))
                remaining_count = index * batch_size - publisher.sent_count
                subscriber.synchronize()
                _inject_fault(fault, broker, publisher, remaining_count, rng)
                time.sleep(rng.choice((0, 0.3, 1)))  # the next fault may interrupt the recovery
            publisher.send_readings(reading_count - publisher.sent_count)
            wait_until(lambda: reading_count - 1 in subscriber.list_readings("frame"), 60)
        finally:
            publisher.stop(signal.SIGKILL)
    return subscriber.list_readings("frame")


def _inject_fault(fault, broker, publisher, reading_count, rng):
    """Up to `reading_count` readings are sent while the fault begins and lasts."""
    publisher.request_readings(reading_count)
    if fault in ("sigterm", "sigkill"):
        is_broker_down = rng.random() < 0.5
        if is_broker_down:
            broker.stop()
        publisher.confirm_readings(rng.randint(1, reading_count))
        publisher.stop(getattr(signal, fault.upper()))
        publisher.start()
        if is_broker_down:
            broker.start()
    elif fault == "freeze":
        broker.send_signal(signal.SIGSTOP)
        publisher.confirm_readings(reading_count)
        broker.send_signal(signal.SIGCONT)
    else:
        broker.stop(signal.SIGKILL if fault == "broker_kill" else signal.SIGTERM)
        if fault in ("refusal", "denial"):
            denial = broker.write_acl("readwrite inkread/+/status")
            broker.start(denial if fault == "denial" else ["allow_anonymous false"])
            time.sleep(1)
        publisher.confirm_readings(reading_count)
        broker.restart()


def run_publisher(url):
    stop_requests = []
    signal.signal(signal.SIGTERM, lambda *_: stop_requests.append(os.dup2(null_input, 0)))
    null_input = os.open(os.devnull, os.O_RDONLY)  # ends the read that the signal interrupts
    with suppress(InkreadError), closing(MqttSink(Broker.parse(url), "faults")) as sink:
        sink.set_regions([])
        while not stop_requests and (line := sys.stdin.readline()):
            sink.send(make_event(line, frame=int(line)), None)
            print(line, end="", flush=True)


if __name__ == "__main__":
    run_publisher(sys.argv[1])
