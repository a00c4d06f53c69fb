import subprocess
from pathlib import Path

import pytest

from helpers.system import find_executable
from inkread import Region
from inkread.cli import parse_arguments
from inkread.commands.watch_options import resolve_settings
from inkread.streaming.settings import WatchSettings, load_settings, save_regions


def write_settings(text):
    path = Path("etc/inkread.toml")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def test_options_override_the_file_whose_paths_are_relative_to_it():
    path = write_settings(
        'source = "clip.avi"\nonce = true\nrotate = 180\nmin-confidence = 0.4\nmodel = "glyph"\n'
        'roi = ["a=0,0,9,9"]\ncsv = "log.csv"\nmqtt-password = "secret"\n'
    )
    arguments = ["watch", "--settings", str(path), "--rotate", "0", "--roi", "b=1,1,9,9"]
    settings = resolve_settings(parse_arguments(arguments))
    assert settings == WatchSettings(
        source="etc/clip.avi",
        once=True,
        min_confidence=0.4,
        model="glyph",
        roi=("b=1,1,9,9",),
        csv=Path("etc/log.csv"),
        mqtt_password="secret",
    )
    assert "secret" not in repr(settings)


def test_every_spelling_that_version_1_accepted_still_loads():
    path = write_settings(
        '\ufeffformat = 1\r\nSource = 0\r\nsize = [640, 480]\r\nrotate = "90"\r\nfps = "5"\r\n'
        'roi = "a=0,0,9,9"\r\ndevice-id = 7\r\nMQTT_PASSWORD = 1234\r\nview = false\r\n'
    )
    assert load_settings(path) == WatchSettings(
        "0", (640, 480), 90, 5, roi=("a=0,0,9,9",), device_id="7", mqtt_password="1234"
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sorce = 0", "unknown setting 'sorce'"),
        ("rotate = 45", "must be one of 0, 90, 180, 270"),
        ('view = "yes"', """setting "view" must be a boolean, got 'yes'"""),
        ("agree = 2.5", "must be an integer from 1 to 100"),
        ("fps = nan", "must be a number"),
        ("fps = true", "got a bool"),
        ('size = "8x8"', "like 1280x720"),
        ('csv = "~nobody-at-all/log.csv"', "existing user"),
        ("format = 2", "newer settings format"),
        ("= =", "Give a TOML file"),
    ],
)
def test_invalid_setting_is_named(run_cli, line, message):
    run_cli("watch", "--settings", write_settings(line)).assert_failed("inkread.toml", message)


def test_saving_regions_keeps_comments_other_settings_and_the_mode():
    path = write_settings(
        '# the hall\nROI = [\n  "a=0,0,9,9",  # first\n  "b=1,1,9,9",\n]\nfps = 5  # slow\n'
    )
    path.chmod(0o640)
    save_regions(path, [Region("a", (2, 2, 9, 9), digits=2), Region("c", (3, 3, 9, 9), unit="°C")])
    assert load_settings(path) == WatchSettings(
        fps=5, roi=("a=2,2,9,9,digits=2", "c=3,3,9,9,unit=°C")
    )
    assert all(comment in path.read_text() for comment in ("# the hall", "# first", "# slow"))
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("text", ["", "fps = 5", 'roi = "old=0,0,9,9"', "\ufefffps = 5\r\n"])
@pytest.mark.parametrize("regions", [(), ("b=0,0,9,9", "a=1,1,9,9")])
def test_saved_regions_load_again(text, regions):
    path = write_settings(text)
    save_regions(path, [Region.parse(region) for region in regions])
    assert load_settings(path).roi == regions


def test_unit_file_passes_systemd_verification(run_cli):
    Path('my "50%" $HOME.toml').write_text("rotate = 180")
    unit = run_cli("service", 'my "50%" $HOME.toml').out
    assert "WatchdogSec=" in unit and r"my \"50%%\" $$HOME.toml" in unit
    Path("inkread.service").write_text(unit)
    command = [find_executable("systemd-analyze"), "verify", "./inkread.service"]
    verification = subprocess.run(command, capture_output=True, text=True)
    assert verification.returncode == 0 and "inkread.service" not in verification.stderr
