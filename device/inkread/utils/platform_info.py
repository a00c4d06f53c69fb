"""Facts about the machine and the running process."""

import os
import sys
from pathlib import Path


def get_board_name() -> str:
    """Return the device tree's model name, such as "Raspberry Pi 4 Model B", or ""."""
    path = Path("/proc/device-tree/model")
    return path.read_text(errors="replace").rstrip("\0") if path.exists() else ""


def count_usable_cpus() -> int:
    """Return the number of CPUs that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def get_peak_memory_mb() -> float | None:
    """Return the peak resident memory of this process in megabytes, or None on Windows."""
    if sys.platform == "win32":
        return None
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak * (1 if sys.platform == "darwin" else 1024) / 1e6, 1)
