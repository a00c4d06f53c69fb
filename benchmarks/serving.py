"""POST /read against Reader.read on the same JPEG, and 20 clients at once.

Usage: serving.py [JPEG]. The default is the sample photo at 640x480. Times are wall-clock medians.
"""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import median

import cv2

from inkread import Reader
from inkread.assets import SAMPLE_PATH
from inkread.imaging.codec import encode_image

ROUND_COUNT, BLOCK_SIZE = 10, 30
CLIENT_COUNT, REQUESTS_PER_CLIENT = 20, 25


def post_image(connection: HTTPConnection, content: bytes) -> str:
    connection.request("POST", "/read", content)
    text: str = json.loads(connection.getresponse().read())["text"]
    return text


def post_on_new_connection(port: int, content: bytes) -> str:
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        return post_image(connection, content)


def measure_latency(reader: Reader, port: int, content: bytes) -> None:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        calls: dict[str, Callable[[], object]] = {
            "Reader.read": lambda: reader.read(content),
            "POST /read, kept connection": lambda: post_image(connection, content),
            "POST /read, new connection": lambda: post_on_new_connection(port, content),
        }
        durations: dict[str, list[float]] = {name: [] for name in calls}
        for _ in range(ROUND_COUNT):  # alternating, so that a change of load affects all alike
            for name, call in calls.items():
                for _ in range(BLOCK_SIZE):
                    started = time.perf_counter()
                    call()
                    durations[name].append(time.perf_counter() - started)
    for name, seconds in durations.items():
        ratio = median(seconds) / median(durations["Reader.read"])
        print(f"{name}: {median(seconds) * 1000:.2f} ms ({ratio:.2f} times)")


def measure_concurrency(port: int, content: bytes, expected_text: str) -> None:
    def is_answered(_: int) -> bool:
        try:
            return post_on_new_connection(port, content) == expected_text
        except (OSError, HTTPException, KeyError):
            return False

    request_count, started = CLIENT_COUNT * REQUESTS_PER_CLIENT, time.perf_counter()
    with ThreadPoolExecutor(CLIENT_COUNT) as clients:
        answered_count = sum(clients.map(is_answered, range(request_count)))
    rate = request_count / (time.perf_counter() - started)
    print(f"{CLIENT_COUNT} clients: {answered_count} of {request_count} answered, {rate:.0f}/s")


def main() -> None:
    cv2.setNumThreads(1)
    sample = encode_image(cv2.resize(cv2.imread(str(SAMPLE_PATH)), (640, 480)), ".jpg")
    content = Path(sys.argv[1]).read_bytes() if len(sys.argv) > 1 else sample
    command = [sys.executable, "-m", "inkread", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            reader, port = Reader(), int(re.findall(r":(\d+)/", server.stderr.readline())[0])
            measure_latency(reader, port, content)
            measure_concurrency(port, content, reader.read(content).text)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
