"""A user's own questions. Every row is checked before any model loads."""

import ast
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from doxa.analysis.items import Item
from doxa.analysis.table_files import column_key, read_table
from doxa.simulator.answers import answer_key
from doxa.simulator.conventions import Convention
from doxa.simulator.errors import InputError, quoted
from doxa.simulator.progress import Monitor

_OWN = ("id", "story", "question", "answer", "aliases", "choices", "convention", "order", "kind", "human")
_ONE_CHOICE = re.compile(r"(?:choice|option)_?(?:\d{1,2}|[a-z])(?<!s)")
_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")
_SHARE = re.compile(r"(\d*[.,]?\d+(?:[eE]-?\d+)?)\s*(%?)")
_ABSENT = ("na", "n/a", "#n/a", "nan", "null", "-")


def read_questions(path: Path, monitor: Monitor | None = None) -> list[Item]:
    items: dict[str, Item] = {}
    in_percent: set[str] = set()
    for number, (where, row) in enumerate(read_table(path, ("story", "question"), monitor or Monitor()), 1):
        try:
            item, percent = _item(row, number)
            if items.setdefault(item.id, item) is not item:
                raise InputError(f"The id {item.id} is used twice. Make the ids unique, or leave them out.")
            in_percent.update([item.id] * percent)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    if not items:
        raise InputError(f"{path} has no questions. Give each a row, with its story.")
    # One bare number over 1 shows that the whole column is in percent.
    if any((item.human or 0) > 1 for item in items.values() if item.id not in in_percent):
        in_percent = set(items)
    return [replace(i, human=i.human / 100) if i.human and i.id in in_percent else i for i in items.values()]


def _item(row: dict[str, Any], number: int) -> tuple[Item, bool]:
    """With whether its `human` figure has a percent sign."""
    cells = {column_key(name): value for name, value in row.items()}
    story, question = _text(cells, "story"), _text(cells, "question")
    if not story or not question:
        raise InputError(f"There is no {'question' if story else 'story'}. Fill it in, or delete the row.")
    convention = (_text(cells, "convention") or Convention.EVERYDAY).casefold()
    if convention not in list(Convention):
        raise InputError(f"There is no convention {convention!r}. Use one of: {', '.join(Convention)}.")
    single = sorted(filter(_ONE_CHOICE.fullmatch, cells), key=lambda name: (len(name), name))
    choices = _texts(cells, "choices") or tuple(filter(None, (_text(cells, name) for name in single)))
    aliases, order = _texts(cells, "aliases"), (_text(cells, "order") or "").removesuffix(".0")
    human, percent = _share(_text(cells, "human"))
    own = {*_OWN, *single} - ({"order"} if order and not order.isdecimal() else set())
    item = Item(
        _text(cells, "id") or str(number),
        story,
        question,
        _gold(_text(cells, "answer"), choices, aliases),
        Convention(convention),
        choices,
        int(order) if order.isdecimal() else None,
        kind=_text(cells, "kind"),
        aliases=aliases,
        human=human,
        columns={name.strip(): _plain(value) for name, value in row.items() if column_key(name) not in own},
    )
    return item, percent


def _gold(answer: str | None, choices: tuple[str, ...], aliases: tuple[str, ...]) -> str | None:
    """An answer that is none of the choices could never be given, unless it is a choice's letter."""
    if answer is None or not choices or set(map(answer_key, (answer, *aliases))) & set(map(answer_key, choices)):
        return answer
    if (letter := _LETTER.fullmatch(answer)) and (place := ord(letter[1].lower()) - ord("a")) < len(choices):
        return choices[place]
    offered = quoted(" | ".join(choices))
    raise InputError(f"The answer {quoted(answer)} is none of the choices, {offered}. Give a choice's text or letter.")


def _share(text: str | None) -> tuple[float | None, bool]:
    if text is None or text.casefold() in _ABSENT:
        return None, False
    if (match := _SHARE.fullmatch(text)) and (share := float(match[1].replace(",", "."))) <= 100:
        return share, bool(match[2])
    raise InputError(f'"human" cannot be {quoted(text)}. Give the share of people who were right, like 0.85 or 85%.')


def _texts(cells: dict[str, Any], column: str) -> tuple[str, ...]:
    values = cells.get(column)
    if not isinstance(values, list | dict):
        values = _listed(_text(cells, column) or "")
    if not isinstance(values, list) or not all(isinstance(value, str | int | float) for value in values):
        raise InputError(f'"{column}" is no list of texts. Write it like ["basket", "box"].')
    texts = tuple(filter(None, (str(_plain(value) or "") for value in values)))
    if column == "choices" and len(texts) == 1:
        raise InputError(f'"choices" is no list of options: {quoted(texts[0])}. Separate them like basket | box.')
    return texts


def _listed(cell: str) -> Any:
    """A list as JSON or Python writes it, or else texts between the strongest separator that is there."""
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(cell)
        cell = cell[1:-1]
    return cell.split(next((mark for mark in "|\n;" if mark in cell), ","))


def _text(cells: dict[str, Any], column: str) -> str | None:
    value = cells.get(column)
    if column == "story" and isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    if isinstance(value, list | dict):
        raise InputError(f'"{column}" is a list or an object. Write it as text.')
    text: str | None = _plain(value)
    return text


def _plain(value: Any) -> Any:
    """Text, so that a number is the same from a spreadsheet as from a CSV. Lists and objects stay as they are."""
    if isinstance(value, list | dict):
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None or value != value else str(value).strip() or None
