import subprocess
import sys
from pathlib import Path

import numpy as np

from helpers.cli import CliResult
from helpers.external_models import build_external_model

# A spawned worker imports the main script too, so the patch also applies there.
CRASHING_SCRIPT = """
import ctypes, resource, sys
import h5py
from inkread.cli import main

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
h5py.File = lambda *_: ctypes.string_at(0)
if __name__ == "__main__":
    sys.exit(main())
"""


def run_python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=240)
    return CliResult(process.returncode, process.stdout, process.stderr)


def test_segmentation_fault_is_one_line(digits):
    Path("crash.py").write_text(CRASHING_SCRIPT)
    Path("a.h5").write_text("unused")
    np.savez("a.npz", images=digits.images[:20], labels=digits.classes[:20])
    for arguments in (
        ["convert", "a.h5", "--data", "a.npz"],
        ["evaluate", "a.h5", "--data", "a.npz"],
        ["predict", "a.npz", "--model", "a.h5"],
    ):
        run_python("crash.py", *arguments).assert_failed("crashed", "a.h5")


def test_worker_returns_its_output_status_and_errors(digits, mnist_file):
    build_external_model(digits).save("a.keras")
    result = run_python("-m", "inkread", "convert", "a.keras", "--data", mnist_file, "--json")
    assert result.status == 0 and result.objects[0]["passed"] and Path("a.tflite").exists()
    result = run_python("-m", "inkread", "convert", "a.keras", "--out", "a.keras")
    result.assert_failed("must end in .tflite")
