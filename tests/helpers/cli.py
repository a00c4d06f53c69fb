"""Running the inkread command."""

import json
import signal
import subprocess
import sys
from typing import NamedTuple

COMMAND = [sys.executable, "-m", "inkread"]


class CliResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def objects(self):
        """The JSON objects on standard output, one per line."""
        return [json.loads(line) for line in self.out.splitlines()]

    def assert_failed(self, *substrings, status=1):
        """Assert exit `status`, no traceback, and one error line that contains all `substrings`."""
        lines = [line for line in self.err.splitlines() if line.startswith("inkread: ")]
        assert (self.status, len(lines)) == (status, 1), self
        assert "Traceback" not in self.err
        assert all(substring in lines[0] for substring in substrings), lines[0]


def start_cli_process(*arguments, **popen_options):
    """Start inkread in a subprocess, with its output piped as text."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell starts background jobs with SIGINT ignored, which the child would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **{**pipes, **popen_options})


def run_cli_process(*arguments, timeout=120, **popen_options):
    """Run inkread in a subprocess and return its CliResult."""
    with start_cli_process(*arguments, **popen_options) as process:
        try:
            out, err = process.communicate(timeout=timeout)
        finally:
            process.kill()
    return CliResult(process.returncode, out, err)
