"""Where Doxa keeps what it stores."""

import os
from pathlib import Path

import platformdirs


def doxa_home() -> Path:
    """Chats, runs and settings."""
    return Path(os.environ.get("DOXA_HOME") or platformdirs.user_data_dir("doxa", appauthor=False)).expanduser()


def data_home() -> Path:
    return Path(os.environ.get("DOXA_DATA") or doxa_home() / "data").expanduser()
