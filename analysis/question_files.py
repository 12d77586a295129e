"""A user's own questions, as JSON Lines. Every row is checked before any model loads."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from doxa.analysis.items import Item
from doxa.simulator.conventions import Convention
from doxa.simulator.errors import InputError
from doxa.simulator.files import read_text

_SHAPE = 'Each line should be like {"story": "...", "question": "..."}.'
_BETWEEN_ROWS = re.compile(r"(?:[\s,\[\]\ufeff]|(?:```|//|#).*)*")


def read_questions(path: Path) -> list[Item]:
    items: dict[str, Item] = {}
    for number, (line, row) in enumerate(_rows(read_text(path), path), 1):
        try:
            item = _item(row, number)
            if items.setdefault(item.id, item) is not item:
                raise InputError(f"The id {item.id} is used twice. Make the ids unique, or leave them out.")
        except InputError as error:
            raise InputError(f"Line {line} of {path}: {error}") from None
    if not items:
        raise InputError(f"{path} has no questions. {_SHAPE}")
    return list(items.values())


def _rows(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """Each JSON value with its line. Indentation, an enclosing array, comments and code fences change nothing."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    decoder = json.JSONDecoder()
    end, counted, line = 0, 0, 1
    while (gap := _BETWEEN_ROWS.match(text, end)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            row, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"Line {line} of {path} is not valid JSON: {getattr(error, 'msg', error)}. {_SHAPE}"
            ) from None
        yield line, row


def _item(row: Any, number: int) -> Item:
    if not isinstance(row, dict):
        raise InputError(f"This is no JSON object. {_SHAPE}")
    cells = {key.strip().casefold(): value for key, value in row.items()}
    story, question = _text(cells, "story"), _text(cells, "question")
    if not story or not question:
        raise InputError(f"There is no {'question' if story else 'story'}. {_SHAPE}")
    convention = (_text(cells, "convention") or Convention.EVERYDAY).casefold()
    if convention not in list(Convention):
        raise InputError(f"There is no convention {convention!r}. Use one of: {', '.join(Convention)}.")
    order = _text(cells, "order") or ""
    return Item(
        _text(cells, "id") or str(number),
        story,
        question,
        _text(cells, "answer"),
        Convention(convention),
        _texts(cells, "choices"),
        int(order) if order.isdecimal() else None,
        kind=kind if isinstance(kind := cells.get("kind"), str) else None,
        aliases=_texts(cells, "aliases"),
    )


def _texts(cells: dict[str, Any], column: str) -> tuple[str, ...]:
    values = cells.get(column) or []
    if not isinstance(values, list) or not all(isinstance(value, str | int | float) for value in values):
        raise InputError(f'"{column}" is no list of texts. Write it like ["basket", "box"].')
    return tuple(map(str, values))


def _text(cells: dict[str, Any], column: str) -> str | None:
    value = cells.get(column)
    if column == "story" and isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    if isinstance(value, list | dict):
        raise InputError(f'"{column}" is a list or an object. Write it as text.')
    return None if value is None or value != value else str(value).strip() or None
