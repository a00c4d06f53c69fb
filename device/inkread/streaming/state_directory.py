"""The private directory for data that must survive a restart."""

import os
from pathlib import Path


def get_state_directory() -> Path:
    """Return $XDG_STATE_HOME/inkread, creating it for the owner only. Raises OSError."""
    base = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    directory = Path(base, "inkread")
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory
