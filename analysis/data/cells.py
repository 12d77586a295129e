"""The values in a table's cells: texts, numbers and lists."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from unicodedata import normalize

from doxa.analysis.data.literals import unflattened
from doxa.analysis.data.tables import TableRow, column_key
from doxa.simulator.support.errors import InputError, quoted

Cells = Mapping[str, Any]
"""By `column_key`."""

ABSENT = ("na", "n/a", "#n/a", "nan", "null", "-")
"""In any case, where a number is expected."""
_MISSING = frozenset(("NA", "<NA>", "#N/A", "NaN", "nan", "NaT", "NULL", "\\N"))
"""In this case only, where text is expected: Nan and Na are people, and "None" may be an answer."""


@contextmanager
def at_row(where: str) -> Iterator[None]:
    """A fault that is found meanwhile is reported with the row's place."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


@contextmanager
def cells_of(row: TableRow) -> Iterator[Cells]:
    with at_row(row.where):
        yield {column_key(name): value for name, value in row.cells.items()}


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
    values = unflattened(cells.get(column))
    if not isinstance(values, list | dict):
        values = separated(text(cells, column) or "")
    if not isinstance(values, list) or any(isinstance(value, list | dict) for value in values):
        raise InputError(f'"{column}" is no list of texts. Write it like ["basket", "box"].')
    return tuple(filter(None, map(plain, values)))


def separated(cell: str) -> list[str]:
    """The texts between the strongest separator that is there. An empty one keeps its place."""
    if cell[:1] + cell[-1:] in ("[]", "||"):
        cell = cell[1:-1]
    if mark := next((mark for mark in "|\n;" if mark in cell), None):
        return [part for part in cell.split(mark) if mark != "\n" or part.strip()]
    return re.split(r",(?!\d{3}\b)|(?<!\d)," if ", " in cell else ",", cell)


def plain(value: Any) -> Any:
    """Text, so that a number is the same from a spreadsheet as from a CSV. Lists and objects stay as they are."""
    if isinstance(value, list | dict):
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None or value != value else str(value).strip() or None


def filled(value: Any) -> Any:
    """Like `plain`, but None for what R, pandas and spreadsheets write in an empty cell."""
    value = plain(value)
    return None if isinstance(value, str) and value in _MISSING else value
