"""The values in a row of a user's table."""

import ast
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from unicodedata import normalize

from doxa.analysis.user_files.tables import TableRow, column_key
from doxa.simulator.support.errors import InputError, quoted

Cells = Mapping[str, Any]
"""By `column_key`."""

ABSENT = ("na", "n/a", "#n/a", "nan", "null", "-")
_ONE_CHOICE = re.compile(r"(?:choice|option)_?(?:\d{1,2}|[a-z])(?<!s)")
_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")


@contextmanager
def cells_of(row: TableRow) -> Iterator[Cells]:
    """A fault that is found meanwhile is reported with the row's place."""
    try:
        yield {column_key(name): value for name, value in row.cells.items()}
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None


def text(cells: Cells, column: str) -> str | None:
    value = cells.get(column)
    if column == "story" and isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    if isinstance(value, list | dict):
        raise InputError(f'"{column}" is a list or an object. Write it as text.')
    found: str | None = plain(value)
    return found


def needed(cells: Cells, column: str) -> str:
    if found := text(cells, column):
        return found
    raise InputError(f"There is no {column}. Fill it in, or delete the row.")


def sentence(cells: Cells, column: str) -> str:
    """For a model, to which a no-break space or a line break is another token."""
    return " ".join(needed(cells, column).split())


def number(cells: Cells, column: str) -> float | None:
    """With a decimal point or a decimal comma."""
    if (written := text(cells, column)) is None or written.casefold() in ABSENT:
        return None
    with suppress(ValueError):
        if math.isfinite(value := float(normalize("NFKC", written).replace(",", ".").replace("\u2212", "-"))):
            return value
    raise InputError(f'"{column}" cannot be {quoted(written)}. Give a number, or leave it empty.')


def texts(cells: Cells, column: str) -> tuple[str, ...]:
    values = cells.get(column)
    if not isinstance(values, list | dict):
        values = _listed(text(cells, column) or "")
    if not isinstance(values, list) or not all(isinstance(value, str | int | float) for value in values):
        raise InputError(f'"{column}" is no list of texts. Write it like ["basket", "box"].')
    return tuple(filter(None, (str(plain(value) or "") for value in values)))


def choice_columns(cells: Cells) -> list[str]:
    return sorted(filter(_ONE_CHOICE.fullmatch, cells), key=lambda name: (len(name), name))


def choices(cells: Cells) -> tuple[str, ...]:
    """From one column of them all, or a column each."""
    if len(listed := texts(cells, "choices")) == 1:
        raise InputError(f'"choices" is no list of options: {quoted(listed[0])}. Separate them like basket | box.')
    return listed or tuple(filter(None, (text(cells, name) for name in choice_columns(cells))))


def lettered(answer: str, options: int) -> int | None:
    """The place of the option that an answer such as "B" or "(b)" names."""
    place = ord(letter[1].lower()) - ord("a") if (letter := _LETTER.fullmatch(answer)) else options
    return place if place < options else None


def plain(value: Any) -> Any:
    """Text, so that a number is the same from a spreadsheet as from a CSV. Lists and objects stay as they are."""
    if isinstance(value, list | dict):
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None or value != value else str(value).strip() or None


def _listed(cell: str) -> Any:
    """A list as JSON or Python writes it, or else texts between the strongest separator that is there."""
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(cell)
        cell = cell[1:-1]
    return cell.split(next((mark for mark in "|\n;" if mark in cell), ","))
