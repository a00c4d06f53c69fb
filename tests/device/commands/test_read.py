import csv
import signal
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from helpers.cli import COMMAND, run_cli_process, start_cli_process
from helpers.corruption import generate_corruptions
from helpers.documents import save_pages
from helpers.images import composite_on_paper, render_photo, render_text_mask, save_image
from helpers.system import wait_until

TEXTS = ["2735", "3350", "9876"]
SETTINGS = 'rotate = 90\nroi = ["age=20,20,250,150"]\nmin_confidence = 0.4\ncsv = "log.csv"\n'


def load_rows(path="out.csv"):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def save_photo(name, text):
    return save_image(Path(name), render_photo(text, size=(320, 160)))


def render_form():
    mask = render_text_mask("42", position=(60, 60)) | render_text_mask("3.75", position=(360, 320))
    return composite_on_paper(mask)


def test_text_json_and_annotation(run_cli):
    save_image(Path("a.png"), render_photo("32.5 -7\n300"))
    assert run_cli("read", "a.png")[:2] == (0, "32.5 -7\n300\n")
    (record,) = run_cli("read", "a.png", "--json", "--annotate", "out").objects
    assert (record["source"], record["page"], record["text"]) == ("a.png", 1, "32.5 -7\n300")
    numbers = [(each["text"], each["line"], len(each["digits"])) for each in record["numbers"]]
    assert numbers == [("32.5", 1, 3), ("-7", 1, 1), ("300", 2, 3)]
    annotation = cv2.imread("out/a.annotated.png")
    assert (annotation[..., 1] != annotation[..., 2]).sum() > 500


@pytest.mark.parametrize("name", ["missing.png", "empty.png", "x" * 300])
def test_bad_file_does_not_end_a_batch(run_cli, name):
    Path("empty.png").touch()
    result = run_cli("read", save_photo("b.png", "27"), name, save_photo("a.png", "30"))
    assert result.out == "b.png: 27\na.png: 30\n"
    result.assert_failed(name)


@pytest.mark.parametrize("name", ["a.tif", "a.pdf"])
def test_every_page_is_in_every_output(run_cli, name):
    save_pages(Path(name), TEXTS)
    result = run_cli("read", name, "--csv", "out.csv", "--annotate", "out")
    expected = list(enumerate(TEXTS, 1))
    assert result.out.splitlines() == [f"{name} page {page}: {text}" for page, text in expected]
    assert [(int(row["page"]), row["text"]) for row in load_rows()] == expected
    assert sorted(path.name for path in Path("out").iterdir()) == [
        f"a-page{page}.annotated.png" for page in (1, 2, 3)
    ]
    records = run_cli("read", name, "--json").objects
    assert [(record["page"], record["text"]) for record in records] == expected


def test_damaged_page_is_one_line_and_the_other_pages_are_read(run_cli):
    path = save_pages(Path("a.tif"), TEXTS, compression="tiff_lzw")
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 500] = b"\xff" * 500
    path.write_bytes(content)
    result = run_cli("read", path)
    assert result.out == "a.tif page 1: 2735\na.tif page 3: 9876\n"
    result.assert_failed("page 2 of a.tif")
    assert len(result.err.splitlines()) == 2  # the model's name, and the error


def test_directory_includes_every_format_and_counts_the_rest(run_cli):
    content = save_photo("in/a.jpg", "27").read_bytes()
    for name in ["b.jpe", "c.mpo", "notes.txt", ".hidden.jpg", "a.annotated.jpg"]:
        Path("in", name).write_bytes(content)
    save_pages(Path("in/d.pdf"), ["27"])
    result = run_cli("read", "in")
    assert result.out == "".join(
        f"in/{name}: 27\n" for name in ["a.jpg", "b.jpe", "c.mpo", "d.pdf"]
    )
    assert result.status == 0 and "Skipped 3 files in in" in result.err


def test_process_pool_keeps_the_order_and_continues_past_a_bad_file():
    for index in range(50):
        save_photo(f"in/{index}.PNG", TEXTS[index % 3])
    Path("in/20a.png").touch()
    result = run_cli_process("read", "in", "--json", "--jobs", 2)
    actual = [(record["source"], record["text"]) for record in result.objects]
    assert actual == [(f"in/{index}.PNG", TEXTS[index % 3]) for index in range(50)]
    result.assert_failed("20a.png")


def list_live_processes(process_group):
    """Return the state of each process in `process_group` that is not a zombie."""
    states = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, group = path.read_text().rpartition(")")[2].split()[:3]
        except OSError:
            continue
        if int(group) == process_group and state != "Z":
            states.append(state)
    return states


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="needs Linux's /proc")
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signal_keeps_the_old_csv_and_leaves_no_process(run_cli, signal_number):
    run_cli("read", save_photo("a.png", "27"), "--csv", "out.csv")
    old_content = Path("out.csv").read_bytes()
    arguments = ["read", *["a.png"] * 5000, "--json", "--csv", "out.csv", "--jobs", 2]
    with start_cli_process(*arguments, start_new_session=True) as process:
        assert process.stdout.readline() and len(list_live_processes(process.pid)) == 3
        process.send_signal(signal_number)
        _, errors = process.communicate(timeout=60)
    wait_until(lambda: not list_live_processes(process.pid))
    assert Path("out.csv").read_bytes() == old_content
    if signal_number != signal.SIGKILL:
        assert process.returncode == 128 + signal_number and "Traceback" not in errors
        assert {row["text"] for row in load_rows("out.partial.csv")} == {"27"}


@pytest.mark.parametrize("argument", ["-", "/dev/stdin"])
def test_piped_input_is_read(argument):
    content = save_photo("a.jpg", "86").read_bytes()
    assert subprocess.check_output([*COMMAND, "read", argument], input=content) == b"86\n"


def test_csv_escapes_names_but_not_numbers(run_cli):
    assert run_cli("read", save_photo("=1+1.png", "-7 30"), "--csv", "out.csv").status == 0
    actual = [(row["file"], row["line"], row["text"]) for row in load_rows()]
    assert actual == [("'=1+1.png", "1", "-7"), ("'=1+1.png", "1", "30")]


def test_csv_has_an_empty_row_for_a_blank_image_or_region(run_cli):
    run_cli("read", save_photo("blank.png", ""), "--csv", "out.csv")
    assert [(row["file"], row["text"], row["x"]) for row in load_rows()] == [("blank.png", "", "")]
    regions = ["--roi", "age=20,20,250,150", "--roi", "blank=20,300,200,100"]
    run_cli("read", save_image(Path("a.png"), render_form()), *regions, "--csv", "out.csv")
    assert [(row["region"], row["text"]) for row in load_rows()] == [("age", "42"), ("blank", "")]


def test_csv_dash_prints_the_rows(run_cli):
    result = run_cli("read", save_photo("a.png", "27"), "--csv", "-")
    assert [row["text"] for row in csv.DictReader(result.out.splitlines())] == ["27"]
    assert not Path("-").exists()
    run_cli("read", "a.png", "--csv", "-", "--json").assert_failed("standard output", status=2)


def test_failed_batch_keeps_the_old_csv(run_cli):
    run_cli("read", save_photo("a.png", "27"), "--csv", "out.csv")
    run_cli("read", "missing.png", "--csv", "out.csv").assert_failed("missing.png")
    assert load_rows()[0]["text"] == "27"


@pytest.mark.parametrize("name", ["a.png", "labels.csv", "log.csv"])
def test_csv_never_replaces_an_input_or_another_kind_of_file(run_cli, name):
    save_photo("a.png", "27")
    Path("labels.csv").write_text("file,text\na.png,27\n")
    Path("log.csv").write_text("time,source,region,line,text\n")
    content = Path(name).read_bytes()
    run_cli("read", "a.png", "--csv", name).assert_failed("--csv", name, status=2)
    assert Path(name).read_bytes() == content


def test_annotation_replaces_only_its_own_earlier_copy(run_cli):
    unrelated = save_photo("out/2.annotated.jpg", "5").read_bytes()
    paths = [save_photo(name, "27") for name in ("x/1.jpg", "y/1.jpg", "x/2.jpg")]
    for path in paths * 2:
        assert run_cli("read", path, "--annotate", "out").status == 0
    assert len(list(Path("out").iterdir())) == 4 and Path("out/1.annotated.jpg").exists()
    assert Path("out/2.annotated.jpg").read_bytes() == unrelated
    run_cli("read", paths[0], "--annotate", paths[1]).assert_failed("--annotate", status=2)


def test_regions_are_read_and_checked(run_cli):
    save_image(Path("a.png"), render_form())
    regions = ["--roi", "age=20,20,250,150,max=30", "--roi", "price=320,280,300,150,decimals=2"]
    expected = "age: 42 (doubtful: expected at most 30)\nprice: 3.75\n"
    assert run_cli("read", "a.png", *regions).out == expected
    price = run_cli("read", "a.png", "--json", *regions).objects[0]["regions"]["price"]
    assert not price["doubtful"] and abs(price["numbers"][0]["box"][0] - 360) < 10
    run_cli("read", "a.png", "--roi", "far=900,0,5,5").assert_failed("far", "outside")


@pytest.mark.parametrize(
    ("box", "reason"),
    [("10,10,150,140", "edge cuts writing"), ("10,10,400,140", "beyond the image")],
)
def test_region_that_may_hold_part_of_a_number_is_doubtful(run_cli, box, reason):
    result = run_cli("read", save_photo("a.png", "3046"), "--roi", f"a={box}", "--json")
    assert reason in result.objects[0]["regions"]["a"]["doubt"]


@pytest.mark.parametrize("region", ["a", "a=1,2,3", "a=1,2,0,4", "a/#=1,2,3,4", "a=1,2,3,4,size=2"])
def test_malformed_region_is_a_usage_error(run_cli, region):
    run_cli("read", "a.png", "--roi", region).assert_failed("region", status=2)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotate_applies_to_regions_and_boxes_stay_in_input_pixels(run_cli, degrees):
    mask = np.rot90(render_text_mask("42", position=(60, 60)), degrees // 90).copy()
    save_image(Path("a.png"), composite_on_paper(mask))
    result = run_cli("read", "a.png", "--rotate", degrees, "--roi", "a=20,20,250,150", "--json")
    (number,) = result.objects[0]["numbers"]
    assert number["text"] == "42" and np.allclose(number["box"], cv2.boundingRect(mask), atol=10)


def test_settings_apply_unless_overridden_and_do_not_write_the_watch_log(run_cli):
    Path("a.toml").write_text(SETTINGS + 'size = "640x640"\n')
    save_image(Path("a.png"), cv2.resize(np.rot90(render_form()), None, fx=2, fy=2))
    command = ["read", "a.png", "--settings", "a.toml"]
    assert run_cli(*command).out == "age: 42\n"
    assert run_cli(*command, "--roi", "price=320,280,300,150").out == "price: 3.75\n"
    assert "??" in run_cli(*command, "--min-confidence", 1).out
    assert not Path("log.csv").exists()


def test_corrupted_settings_apply_or_give_one_line(run_cli):
    save_image(Path("a.png"), np.rot90(render_form()))
    for content in generate_corruptions(SETTINGS.encode(), 24):
        Path("a.toml").write_bytes(content)
        if (result := run_cli("read", "a.png", "--settings", "a.toml")).status:
            result.assert_failed(status=result.status)
