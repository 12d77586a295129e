"""A user's own questions. Every row is checked before any model loads."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args
from unicodedata import normalize

from doxa.analysis.data.items import Half, Item
from doxa.analysis.data.tables import (
    ABSENT,
    Cells,
    cells_of,
    choice_columns,
    choices,
    column_key,
    lettered,
    needed,
    plain,
    read_table,
    text,
    texts,
)
from doxa.simulator.convention import Convention
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.answers import answer_key

_OWN = ("id", "story", "question", "answer", "aliases", "choices", "convention", "order", "kind", "human")
_SHARE = re.compile(r"(\d*[.,]?\d+(?:[eE]-?\d+)?)\s*(%?)")


def read_questions(path: Path, monitor: Monitor | None = None) -> list[Item]:
    items: dict[str, Item] = {}
    in_percent: set[str] = set()
    for number, row in enumerate(read_table(path, ("story", "question"), monitor or Monitor()), 1):
        with cells_of(row) as cells:
            item, percent = _item(row.cells, cells, number)
            if items.setdefault(item.id, item) is not item:
                raise InputError(f"The id {item.id} is used twice. Make the ids unique, or leave them out.")
            in_percent.update([item.id] * percent)
    if not items:
        raise InputError(f"{path} has no questions. Give each a row, with its story.")
    # One bare number over 1 shows that the whole column is in percent.
    if any((item.human or 0) > 1 for item in items.values() if item.id not in in_percent):
        in_percent = set(items)
    return [replace(i, human=i.human / 100) if i.human and i.id in in_percent else i for i in items.values()]


def _item(row: dict[str, Any], cells: Cells, number: int) -> tuple[Item, bool]:
    """With whether its `human` figure has a percent sign."""
    story, question = needed(cells, "story"), needed(cells, "question")
    convention = (text(cells, "convention") or Convention.EVERYDAY).casefold()
    if convention not in list(Convention):
        raise InputError(f"There is no convention {convention!r}. Use one of: {', '.join(Convention)}.")
    options, aliases, order = choices(cells), texts(cells, "aliases"), (text(cells, "order") or "").removesuffix(".0")
    human, percent = _share(text(cells, "human"))
    own = {*_OWN, *choice_columns(cells)} - ({"order"} if order and not order.isdecimal() else set())
    item = Item(
        text(cells, "id") or str(number),
        story,
        question,
        _gold(text(cells, "answer"), options, aliases),
        Convention(convention),
        options,
        int(order) if order.isdecimal() else None,
        half=next((half for half in get_args(Half) if half == text(cells, "half")), None),
        kind=text(cells, "kind"),
        aliases=aliases,
        human=human,
        columns={name.strip(): plain(value) for name, value in row.items() if column_key(name) not in own},
    )
    return item, percent


def _gold(answer: str | None, options: tuple[str, ...], aliases: tuple[str, ...]) -> str | None:
    """An answer that is none of the choices could never be given, unless it is a choice's letter."""
    if answer is None or not options or set(map(answer_key, (answer, *aliases))) & set(map(answer_key, options)):
        return answer
    if (place := lettered(answer, len(options))) is not None:
        return options[place]
    offered = quoted(" | ".join(options))
    raise InputError(f"The answer {quoted(answer)} is none of the choices, {offered}. Give a choice's text or letter.")


def _share(written: str | None) -> tuple[float | None, bool]:
    if written is None or written.casefold() in ABSENT:
        return None, False
    match = _SHARE.fullmatch(normalize("NFKC", written))
    if match and (share := float(match[1].replace(",", "."))) <= 100:
        return share, bool(match[2])
    raise InputError(f'"human" cannot be {quoted(written)}. Give the share of people who were right, like 0.85 or 85%.')
