import subprocess
import sys
from pathlib import Path

import pytest

from helpers.cli import COMMAND, run_cli_process
from inkread.assets import SAMPLE_PATH
from inkread.utils.atomic_write import write_file


def list_imported_packages(*arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *map(str, arguments)]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in trace.splitlines()}


def test_help_imports_no_third_party_library():
    packages = list_imported_packages("--help")
    assert "inkread" in packages and not packages & {"numpy", "cv2", "PIL"}


def test_reading_a_jpeg_imports_no_optional_library():
    packages = list_imported_packages("read", SAMPLE_PATH)
    optional = {"pypdfium2", "pillow_heif", "flask", "tqdm", "multiprocessing", "tensorflow"}
    assert "cv2" in packages and not packages & optional


def test_bench_reports_each_stage(run_cli):
    (report,) = run_cli("bench", "--frames", 3, "--json").objects
    assert {"decode", "threshold", "segment", "classify"} <= set(report["milliseconds"])
    assert report["fps"] > 0 and report["size"] == [640, 480]
    assert "new frames a second" in run_cli("bench", "--frames", 1).out


def test_doctor_passes_on_a_working_installation(run_cli):
    result = run_cli("doctor")
    assert result.status == 0 and "ok   reading" in result.out


def shadow_module(module, source):
    """Write a module in the working directory, which `python -m` searches first."""
    write_file(Path(f"{module}.py"), source)
    write_file(Path(module).parent / "__init__.py", "")


@pytest.mark.parametrize(
    ("module", "source", "remedy"),
    [
        ("picamera2", "raise ValueError('numpy.dtype size changed')", 'pip install "numpy<2"'),
        ("picamera2", "import libcamera", "--system-site-packages"),
        ("cv2", "raise ImportError('numpy.core.multiarray failed to import')", '"numpy<2"'),
        ("ai_edge_litert/interpreter", "def Interpreter(**_): raise SystemError", '"numpy<2"'),
    ],
)
def test_doctor_names_the_remedy(module, source, remedy):
    shadow_module(module, source)
    result = run_cli_process("doctor")
    assert result.status == 1 and remedy in result.out and "Traceback" not in result.err


@pytest.mark.parametrize(
    ("module", "source", "expected"),
    [
        ("ai_edge_litert/interpreter", "raise OSError('GLIBC_2.99 not found')", "GLIBC_2.99"),
        ("flatbuffers/table", "raise ModuleNotFoundError('no imp', name='imp')", "<1000"),
        ("cv2", "raise ImportError('libGL.so.1: cannot open')", "libGL.so.1"),
    ],
)
def test_library_that_fails_to_import_gives_the_real_error(module, source, expected):
    shadow_module(module, source)
    run_cli_process("read", SAMPLE_PATH).assert_failed(expected)
