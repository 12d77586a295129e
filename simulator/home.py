"""Where Doxa keeps what it stores."""

import os
from pathlib import Path

import platformdirs

from doxa.simulator.errors import DoxaError


def doxa_home() -> Path:
    """Chats, runs and settings."""
    return Path(os.environ.get("DOXA_HOME") or platformdirs.user_data_dir("doxa", appauthor=False)).expanduser()


def data_home() -> Path:
    return Path(os.environ.get("DOXA_DATA") or doxa_home() / "data").expanduser()


def runs_home() -> Path:
    return doxa_home() / "runs"


def run_path(path: Path) -> Path:
    """A name from the list of runs stands for that run's folder, unless it is also a path."""
    path = path.expanduser()
    return runs_home() / path if not path.exists() and (runs_home() / path).exists() else path


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        homes = {"DOXA_DATA": data_home(), "DOXA_HOME": doxa_home()}
        variable = next((name for name, home in homes.items() if folder.resolve().is_relative_to(home.resolve())), None)
        remedy = f"Set {variable} to" if variable else "Give"
        raise DoxaError(f"Cannot make {folder}: {error.strerror}. {remedy} a folder that can be written to.") from None
