"""The rows of JSON and JSON Lines, in whichever way a program has arranged them."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from doxa.simulator.support.errors import InputError, quoted

_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]\ufeff]|(?:```|//|#).*)*")
_QUESTIONS = re.compile(r"(?i)questions|qas?|qa_pairs|queries|probes|items")
_OPTIONS = re.compile(r"(?i)choice|option|candidate|^answers$")

Fit = Callable[[dict[str, Any]], int]
"""How many of the wanted columns an object has."""


def opens_with_object(text: str) -> bool:
    gap = _BETWEEN_OBJECTS.match(text)
    return bool(gap and text.startswith("{", gap.end()))


def json_rows(text: str, name: str, shape: str, fit: Fit) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with its place. Indentation, an enclosing array or object, comments and code fences change nothing."""
    values = list(_values(text, name, shape))
    for line, value in values:
        enclosed = _enclosed(value, fit, name, alone=len(values) == 1) if isinstance(value, dict) else []
        for number, row in enumerate(enclosed or [value], 1):
            where = f"Line {line} of {name}"
            if enclosed:
                where = f"Item {number} of {name}" if len(values) == 1 else f"{where}, item {number}"
            if not isinstance(row, dict):
                raise InputError(f"{where}: This is no JSON object. Each row should be like {shape}.")
            yield where, row


def _values(text: str, name: str, shape: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(strict=False)
    end, counted, line = 0, 0, 1
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = f"Line {line} of {name} is not valid JSON: {getattr(error, 'msg', error)}"
            within = (
                f" (line {error.lineno})" if isinstance(error, json.JSONDecodeError) and error.lineno > line else ""
            )
            raise InputError(f"{cause}{within}. Each row should be like {shape}.") from None
        yield line, value


def _enclosed(value: dict[str, Any], fit: Fit, name: str, alone: bool) -> list[Any]:
    """The rows of an object such as {"data": [...]}, or {"story": "...", "questions": [...]}."""
    if alone and (rows := _from_frame(value, fit)):
        return rows
    lists = {key: rows for key, rows in value.items() if _may_be_rows(key, rows, fit)}
    own = {key: each for key, each in value.items() if key not in lists}
    for key, rows in lists.items():
        if _QUESTIONS.fullmatch(key) and fit(own | rows[0]) > max(fit(own), fit(rows[0])):
            shared = {name: each for name, each in own.items() if name.casefold() != "id"}
            return [shared | row if isinstance(row, dict) else row for row in rows]
    fits = {key: fit(rows[0]) for key, rows in lists.items() if fit(rows[0]) > fit(dict.fromkeys(own))}
    best = [key for key in fits if fits[key] == max(fits.values())]
    if len(best) > 1:
        names = quoted(", ".join(best))
        raise InputError(f"{name} has several lists of rows: {names}. Save each as a file of its own.")
    # Rows that lack a column are still the rows, and the fault is theirs.
    best = best or (list(lists) if len(lists) == 1 and not fit(value) else [])
    return lists[best[0]] if best else []


def _may_be_rows(key: str, value: Any, fit: Fit) -> bool:
    """A list of objects may also be one cell, such as a question's options or a chat's messages."""
    is_cell = _OPTIONS.search(key) or (fit({key: None}) and not _QUESTIONS.fullmatch(key))
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict) and not is_cell


def _from_frame(value: dict[str, Any], fit: Fit) -> list[Any]:
    """A data frame, as pandas, R and Hugging Face write one: split, by column or by index."""
    names, data, columns = value.get("columns"), value.get("data"), list(value.values())
    if isinstance(names, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        return [dict(zip(map(str, names), row, strict=False)) for row in data]
    if len(columns) > 1 and all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        by_column = [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
        return by_column if fit(dict.fromkeys(value)) else []
    if not columns or not all(isinstance(column, dict) for column in columns):
        return []
    if all(column.keys() == columns[0].keys() for column in columns) and not fit(columns[0]):
        return [{name: column[index] for name, column in value.items()} for index in columns[0]]
    return columns if all(map(fit, columns)) and not fit(dict.fromkeys(value)) else []
