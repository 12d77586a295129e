"""Where Doxa stores things, reading users' files, and writing files that a kill cannot leave half done."""

import json
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import platformdirs

from doxa.simulator.support.errors import DoxaError, InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

Record = TypeVar("Record", bound="BaseModel")


def absolute_if_there(name: str) -> str:
    """For a setting that is either a path or a name."""
    path = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises on a name that is no valid path)
    return str(Path(path).resolve()) if os.path.exists(path) else name  # noqa: PTH110


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 or Windows-1252."""
    from bs4 import UnicodeDammit  # Slow to import, and `--help` imports this module.

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # It warns of an empty file.
    # Detectors that go by statistics misread short files, such as a story with one accented name.
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{name} is not plain text. Save it as UTF-8 text.")
    return text.removesuffix("\x1a")


def read_record(path: Path, model: type[Record], newest_format: int) -> Record:
    """A stored JSON object that carries its format version."""
    return parse_record(read_bytes(path), str(path), model, newest_format)


def parse_record(text: str | bytes, name: str, model: type[Record], newest_format: int) -> Record:
    try:
        stored = json.loads(text)
        refuse_newer(name, stored["format"], newest_format)
        return model.model_validate(stored)
    except (ValueError, KeyError, TypeError):
        raise DoxaError(f"{name} is damaged. Restore it from a copy, or make it again.") from None


def write_record(path: Path, record: "BaseModel") -> None:
    write_atomically(path, record.model_dump_json(indent=1).encode() + b"\n")


def refuse_newer(name: str, version: int, newest: int) -> None:
    if version > newest:
        raise DoxaError(f"{name} has format {version}, from a newer Doxa. Upgrade Doxa to open it.")


def write_atomically(path: Path, data: bytes) -> None:
    with writing_atomically(path) as file:
        file.write(data)


@contextmanager
def writing_atomically(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        # A full disk names no file, and the partial one means nothing to the user.
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def doxa_cache() -> Path:
    """What can be made again."""
    return Path(os.environ.get("DOXA_HOME") or platformdirs.user_cache_dir("doxa", appauthor=False)).expanduser()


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
