"""Importing the TFLite runtime."""

import sys
from functools import cache
from importlib import import_module
from typing import Any

from inkread.errors import InkreadError, summarize_error

RUNTIME_PACKAGES = ("ai_edge_litert", "tflite_runtime")  # in order of preference
NUMPY_REMEDY = 'Run: pip install "numpy<2"'
_INSTALL_REMEDIES = {
    "armv6l": "No TFLite runtime exists for this board: use a Pi Zero 2 W, or a Pi 2 or later",
    "armv7l": "Run: pip install tflite-runtime. It needs Python 3.11: on Trixie, use the 64-bit OS",
}


@cache
def import_interpreter_module() -> Any:
    """Return LiteRT's interpreter module, or tflite-runtime's where LiteRT has no build."""
    failures = []
    for package in RUNTIME_PACKAGES:
        try:
            return import_module(f"{package}.interpreter")
        except Exception as error:  # native modules also raise OSError, ValueError and others
            if not (isinstance(error, ModuleNotFoundError) and error.name == package):
                failures.append(describe_import_error(package, error))
    raise InkreadError(
        failures[0] if failures else f"no TFLite runtime is installed. {_get_install_remedy()}"
    )


def get_runtime_name() -> str:
    """Return the name and version of the runtime in use, such as "ai-edge-litert 2.1.0"."""
    package = import_interpreter_module().__name__.partition(".")[0]
    return f"{package.replace('_', '-')} {import_module(package).__version__}"


def describe_import_error(package: str, error: Exception) -> str:
    """Return the cause and the remedy of `error`, raised by importing the installed `package`."""
    distribution = package.replace("_", "-")
    if isinstance(error, ModuleNotFoundError) and error.name == "imp":
        # flatbuffers 1.10 is published under the version 20181003210633, which sorts last.
        remedy = 'Run: pip install "flatbuffers>=23,<1000"'
    elif "numpy" in str(error).lower() or "_ARRAY_API" in str(error):
        remedy = NUMPY_REMEDY
    else:
        remedy = f"Run: pip install --force-reinstall {distribution}"
    return f"{distribution} is installed but fails to import: {summarize_error(error)}. {remedy}"


def _get_install_remedy() -> str:
    import platform

    machine = platform.machine()
    # On Bookworm, LiteRT alone would install numpy 2, which breaks picamera2.
    numpy_bound = ' "numpy<2"' if sys.version_info < (3, 12) and machine == "aarch64" else ""
    return _INSTALL_REMEDIES.get(machine, f"Run: pip install ai-edge-litert{numpy_bound}")
