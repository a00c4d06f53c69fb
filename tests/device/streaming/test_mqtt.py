import json
import random
import signal
import socket
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest
from jinja2 import Template

from helpers.certificates import create_certificates
from helpers.cli import start_cli_process
from helpers.images import render_photo, save_image, save_video
from helpers.mjpeg_server import MjpegServer
from helpers.mosquitto import OPEN_ACCESS, Mosquitto
from helpers.mqtt_faults import FAULTS, run_fault_sequence
from helpers.streaming import make_event
from helpers.system import find_executable, wait_until
from inkread import InkreadError, Region, watch
from inkread.streaming.sinks import mqtt_publisher, mqtt_spool
from inkread.streaming.sinks.mqtt import MqttSink
from inkread.streaming.sinks.mqtt_connection import Broker, Message
from inkread.streaming.sinks.mqtt_spool import MessageSpool
from inkread.streaming.sources import base
from inkread.streaming.state_directory import get_state_directory


@pytest.fixture
def broker(tmp_path):
    """Not started."""
    with Mosquitto(tmp_path) as mosquitto:
        yield mosquitto


@pytest.fixture
def short_flush(monkeypatch):
    monkeypatch.setattr(mqtt_publisher, "FLUSH_TIMEOUT_SECONDS", 0.3)


def open_sink(url, regions=()):
    sink = MqttSink(Broker.parse(url), "pi")
    sink.set_regions(regions)
    return closing(sink)


def send_frames(sink, frames):
    for frame in frames:
        sink.send(make_event("7", frame), None)


def wait_for_log(capfd, substring):
    wait_until(lambda: substring in capfd.readouterr().err)


def render_sensor(subscriber, name, template_key):
    """Return the discovery config, and each state message rendered with one of its templates."""
    config = json.loads(dict(subscriber.messages)[f"homeassistant/sensor/inkread_pi/{name}/config"])
    return config, [
        Template(config[template_key]).render(value_json=json.loads(payload))
        for topic, payload in subscriber.messages
        if topic == config["state_topic"]
    ]


def test_command_publishes_readings_status_and_discovery(run_cli, broker):
    save_video("clip.avi", [render_photo("27")] * 6 + [render_photo("485")] * 6)
    subscriber = broker.start().subscribe()
    options = ["--mqtt", broker.url, "--device-id", "pi", "--roi", "score=0,0,640,480,max=99"]
    assert run_cli("watch", "--source", "clip.avi", *options).status == 0
    subscriber.synchronize()
    assert subscriber.list_readings() == ["27", "485"]
    assert subscriber.list_statuses() == ["online", "offline"]
    assert render_sensor(subscriber, "score", "value_template")[1] == ["27", "None"]


def test_region_with_unit_is_a_numeric_sensor(broker):
    region, subscriber = Region.parse("air=0,0,9,9,unit=°C"), broker.start().subscribe()
    values = {"21,5": "21.5", "-7": "-7", "0": "0", ".5": "0.5"}
    values |= dict.fromkeys(["2?", "1 2", "14:30", "", "9" * 400], "None")
    with open_sink(broker.url, [region]) as sink:
        for text in values:
            sink.send(make_event(text, region=region), None)
    subscriber.synchronize()
    config, states = render_sensor(subscriber, "air", "value_template")
    assert (config["unit_of_measurement"], config["state_class"]) == ("°C", "measurement")
    assert states == list(values.values())


def test_sensor_attributes_stay_under_16_kb(broker):
    subscriber = broker.start().subscribe()
    with open_sink(broker.url) as sink:
        for text in ("12", "12345 " * 3000):
            sink.send(make_event(text), None)
    subscriber.synchronize()
    short, long = render_sensor(subscriber, "reading", "json_attributes_template")[1]
    assert json.loads(short)["numbers"][0]["text"] == "12"
    assert len(long.encode()) < 16_000 and json.loads(long)["state"] == "current"
    assert len(subscriber.list_readings("numbers")[1]) == 3000


def test_restart_without_paper_clears_the_retained_value_before_online(run_cli, broker):
    subscriber = broker.start().subscribe()
    for text in ("27", ""):
        save_video("clip.avi", [render_photo(text)] * 10)
        run_cli("watch", "--source", "clip.avi", "--mqtt", broker.url)
    subscriber.synchronize()
    assert subscriber.list_readings() == ["27", ""]
    assert [payload for _, payload in subscriber.messages[-2:]] == ["online", "offline"]


def test_lost_stream_is_offline_until_it_returns(broker, reader, monkeypatch):
    monkeypatch.setattr(base, "STALL_TIMEOUT_SECONDS", 2.0)
    subscriber, page = broker.start().subscribe(), render_photo("27")
    with MjpegServer(lambda _: page) as camera:
        runner = watch(camera.url, reader=reader, timeout=60)
        runner.add_sink(MqttSink(Broker.parse(broker.url)))
        events = iter(runner)
        assert next(events).text == "27"
        camera.is_down = True
        assert next(events).state == "unavailable"
        wait_until(lambda: subscriber.list_statuses() == ["online", "offline"])
        camera.is_down = False
        assert next(events).text == "27"
        wait_until(lambda: subscriber.list_statuses() == ["online", "offline", "online"])
        events.close()
    assert subscriber.list_readings() == ["27", "", "27"]


def test_restart_after_a_power_cut_stays_online(broker):
    subscriber, page = broker.start().subscribe(), render_photo("27")
    with MjpegServer(lambda _: page) as camera:
        # A second state directory stands in for the file lock that a real power cut releases.
        arguments = ["watch", "--source", camera.url, "--mqtt", broker.url, "--timeout", 60]
        with start_cli_process(*arguments, env={"XDG_STATE_HOME": "other"}) as frozen:
            try:
                wait_until(lambda: subscriber.list_statuses() == ["online"])
                frozen.send_signal(signal.SIGSTOP)  # its connection stays open
                with closing(MqttSink(Broker.parse(broker.url))) as sink:
                    sink.set_regions([])
                    send_frames(sink, [1])
                    wait_until(lambda: subscriber.list_statuses().count("online") == 2)
                    frozen.kill()
                    frozen.wait()
                    send_frames(sink, [2])
                    subscriber.synchronize()
                    assert subscriber.list_statuses()[-1] == "online"
            finally:
                frozen.kill()


def test_will_marks_a_killed_process_offline(broker):
    subscriber, page = broker.start().subscribe(), render_photo("27")
    with MjpegServer(lambda _: page) as camera:
        arguments = ["--source", camera.url, "--mqtt", broker.url, "--timeout", 60]
        with start_cli_process("watch", *arguments) as process:
            wait_until(subscriber.list_statuses)
            process.kill()
    wait_until(lambda: subscriber.list_statuses() == ["online", "offline"])


def test_client_id_differs_between_clones_with_one_host_name(monkeypatch):
    paths = (Path("machine-id"), Path("serial-number"))
    monkeypatch.setattr(mqtt_publisher, "MACHINE_ID_PATHS", paths)
    client_ids = []
    for machine_id, serial_number in (("a", "1"), ("a", "1"), ("a", "2"), ("b", "1")):
        paths[0].write_text(machine_id)
        paths[1].write_text(serial_number)
        client_ids.append(mqtt_publisher.compute_client_id("inkread/raspberrypi"))
    assert client_ids[0] == client_ids[1] and len(set(client_ids)) == 3


def test_two_processes_with_one_device_id_do_not_disconnect_each_other(broker, capfd):
    broker.start()
    with open_sink(broker.url) as first, open_sink(broker.url) as second:
        for frame in range(3):
            send_frames(first, [frame])
            send_frames(second, [frame])
    assert "disconnected" not in capfd.readouterr().err


def test_broker_down_then_refusing_then_accepting(broker, capfd):
    subscriber = broker.start().subscribe()
    broker.stop()
    with open_sink(broker.url) as sink:
        send_frames(sink, range(14))
        broker.start(["allow_anonymous false"])
        wait_for_log(capfd, "Not authorized")
        send_frames(sink, range(14, 28))
        broker.restart()
        wait_until(lambda: 27 in subscriber.list_readings("frame"))
    assert subscriber.list_readings("frame") == list(range(28))


def test_latest_reading_is_restored_after_the_broker_loses_it(broker):
    broker.start()
    with open_sink(broker.url) as sink:
        send_frames(sink, [1, 2])
        broker.restart(keep_messages=False)
        subscriber = broker.subscribe()
        wait_until(lambda: len(subscriber.messages) == 3)
        assert (subscriber.list_readings("frame"), subscriber.list_statuses()) == ([2], ["online"])


def test_denied_topic_is_named_kept_and_blocks_no_other(broker, capfd):
    regions = [Region(name, (0, 0, 9, 9)) for name in ("denied", "allowed")]
    rules = ("readwrite inkread/pi/status", "readwrite inkread/pi/reading/allowed")
    subscriber = broker.start(broker.write_acl(*rules)).subscribe()
    error = "1 readings .* denies the topic inkread/pi/reading/denied: Not authorized"
    with pytest.raises(InkreadError, match=error), open_sink(broker.url, regions) as sink:
        for region in regions:
            sink.send(make_event("1", region=region), None)
        wait_for_log(capfd, "denies the topic inkread/pi/reading/denied")
    broker.restart(OPEN_ACCESS)
    with open_sink(broker.url, regions):
        pass
    subscriber.synchronize()
    assert list(dict.fromkeys(subscriber.list_readings("region"))) == ["allowed", "denied"]


def test_broker_without_mqtt_5_gets_mqtt_3():
    """Mosquitto cannot disable MQTT 5, so a socket answers as MQTT 3.1.1 section 3.1.2.2 says."""
    protocol_levels = []

    def answer_connects():
        for return_code in (1, 0):
            with server.accept()[0] as connection:
                protocol_levels.append(connection.recv(999).partition(b"MQTT")[2][0])
                connection.sendall(bytes([0x20, 2, 0, return_code]))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer_connects, daemon=True).start()
        with open_sink(f"mqtt://127.0.0.1:{server.getsockname()[1]}"):
            wait_until(lambda: protocol_levels == [5, 4])


def test_removed_region_loses_its_sensor(broker):
    subscriber = broker.start().subscribe()
    with open_sink(broker.url, [Region("old", (0, 0, 9, 9))]) as sink:
        sink.set_regions([Region("new", (0, 0, 9, 9))])
    subscriber.synchronize()
    configured = [topic for topic, payload in dict(subscriber.messages).items() if "{" in payload]
    assert configured == ["homeassistant/sensor/inkread_pi/new/config"]


def test_spool_is_not_written_while_connected(broker):
    def read_state_files():
        return {path: path.stat().st_size for path in get_state_directory().iterdir()}

    broker.start()
    with open_sink(broker.url) as sink:
        before = read_state_files()
        send_frames(sink, range(50))
        assert read_state_files() == before


def test_spool_survives_a_restart_and_drops_only_the_oldest(broker, monkeypatch, short_flush):
    monkeypatch.setattr(mqtt_spool, "MAX_MESSAGE_COUNT", 5)
    subscriber = broker.start().subscribe()
    broker.stop()
    with pytest.raises(InkreadError, match=r"^5 readings have not"), open_sink(broker.url) as sink:
        send_frames(sink, range(20))
    broker.start()
    with open_sink(broker.url) as sink:
        send_frames(sink, [20])
        wait_until(lambda: 20 in subscriber.list_readings("frame"))
    assert subscriber.list_readings("frame")[-5:] == [16, 17, 18, 19, 20]
    assert min(subscriber.list_readings("frame")) >= 15


def test_spool_is_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(mqtt_spool, "MAX_PAYLOAD_BYTES", 250)
    with closing(MessageSpool.open("broker")) as spool:
        assert [spool.append(Message("t", digit * 100)) for digit in "1234"] == [0, 0, 1, 1]
        assert spool.get_oldest()[1].payload[0] == "3"


def test_damaged_spool_is_set_aside():
    with closing(MessageSpool.open("broker")) as spool:
        path = spool.path
    path.write_bytes(b"damaged" * 1000)
    with closing(MessageSpool.open("broker")) as spool:
        assert (spool.path, len(spool)) == (path, 0)
    assert path.with_suffix(".damaged").read_bytes().startswith(b"damaged")


def test_spool_with_seeded_byte_flips_opens_and_drains():
    with closing(MessageSpool.open("broker")) as spool:
        for _ in range(30):
            spool.append(Message("topic", "x" * 300))
    original, rng = spool.path.read_bytes(), random.Random(0)
    for _ in range(40):
        content = bytearray(original)
        for page_start in rng.sample(range(0, len(content), 4096), 2):
            content[page_start + rng.choice((rng.randrange(20), rng.randrange(100, 4096)))] ^= 0xFF
        spool.path.write_bytes(content)
        with closing(MessageSpool.open("broker")) as damaged:
            for _ in range(len(damaged)):
                damaged.remove(damaged.get_oldest()[0])
            assert damaged.get_oldest() is None and not damaged


def test_no_reading_is_lost_or_reordered_by_any_fault(tmp_path):
    received = run_fault_sequence(tmp_path, FAULTS, reading_count=70, seed=0)
    assert list(dict.fromkeys(received)) == list(range(70))


def test_tls_with_a_private_authority_and_credentials(run_cli, broker, tmp_path, monkeypatch):
    create_certificates(tmp_path)
    command = [find_executable("mosquitto_passwd"), "-c", "-b", "users", "pi", "secret"]
    subprocess.run(command, check=True)
    files = {"certfile": "server.crt", "keyfile": "server.key", "password_file": "users"}
    subscriber = broker.start(
        [f"{key} {tmp_path / name}" for key, name in files.items()]
    ).subscribe()
    save_image(Path("a.png"), render_photo("27"))
    Path("a.toml").write_text('mqtt_ca = "ca.crt"\nmqtt_username = "pi"\nmqtt_password = "secret"')

    def run_watch(host, *options):
        url = f"mqtts://{host}:{broker.port}"
        result = run_cli("watch", "--source", "a.png", "--mqtt", url, *options)
        assert "secret" not in result.err
        return result

    run_watch("127.0.0.1").assert_failed("certificate", "--mqtt-ca")
    run_watch("localhost", "--settings", "a.toml").assert_failed("Hostname mismatch")
    assert run_watch("127.0.0.1", "--settings", "a.toml").status == 0
    wait_until(lambda: subscriber.list_readings() == ["27"])
    monkeypatch.setenv("INKREAD_MQTT_PASSWORD", "wrong-secret")
    run_watch("127.0.0.1", "--settings", "a.toml").assert_failed("Not authorized")
