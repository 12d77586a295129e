"""Rows as a CSV file that a spreadsheet opens as text, never as formulas."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from doxa.simulator.support.files import writing_atomically

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")


def write_csv(path: Path, rows: Callable[[], Iterable[Mapping[str, Any]]], marked: bool = True) -> None:
    """`rows` is gone through twice: once for the columns."""
    columns = list(dict.fromkeys(name for row in rows() for name in row))
    with writing_atomically(path) as file:
        # Excel takes a file for UTF-8 only if it has a byte-order mark, and R misreads the first name if it has.
        text = io.TextIOWrapper(file, "utf-8-sig" if marked else "utf-8", "backslashreplace", newline="")
        writer = csv.writer(text)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(name)) for name in columns] for row in rows())
        text.detach()


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
