"""The user's own defaults, in `settings.toml` under `DOXA_HOME`."""

import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from doxa.agent.settings import Settings
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.files import doxa_home, make_folder, read_text, refuse_newer, write_atomically

FORMAT = 1


def saved_defaults() -> dict[str, Any]:
    values = {name: value for name, value in _read().items() if name != "theme"}
    if Settings.checked(values, str(_path())).mask:
        raise InputError(f"`mask` in {_path()} would lesion every answer unseen. Delete it, and give --mask.")
    return values


def save_defaults(settings: Settings) -> None:
    theme = {name: value for name, value in _read().items() if name == "theme"}
    _write(settings.model_dump(mode="json", exclude_defaults=True, exclude={"mask"}) | theme)


def saved_theme() -> str:
    return str(_read().get("theme", ""))


def save_theme(theme: str) -> None:
    _write(_read() | {"theme": theme})


def _path() -> Path:
    return doxa_home() / "settings.toml"


def _read() -> dict[str, Any]:
    if not _path().exists():
        return {}
    try:
        values = tomllib.loads(read_text(_path()))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{_path()} is not valid TOML: {error}. Correct or delete it.") from None
    if not isinstance(version := values.pop("format", FORMAT), int):
        raise InputError(f"`format` in {_path()} cannot be {version!r}. Delete that line.")
    refuse_newer(str(_path()), version, FORMAT)
    return values


def _write(values: dict[str, Any]) -> None:
    make_folder(doxa_home())
    write_atomically(_path(), tomli_w.dumps({"format": FORMAT} | values).encode())
