"""A user's own questions. Every row is checked before any model loads."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args
from unicodedata import normalize

from doxa.analysis.data.cells import ABSENT, Cells, at_row, filled, needed, text, texts
from doxa.analysis.data.choices import Choices, after_question, from_cell, from_columns
from doxa.analysis.data.columns import ROLES, Column, Columns, asked_columns, find_columns, header_for, value_at
from doxa.analysis.data.gold import Given, answers_in, open_answer, right_options
from doxa.analysis.data.items import Half, Item
from doxa.analysis.data.literals import unflattened
from doxa.analysis.data.settings import AnswerAs
from doxa.analysis.data.tables import TableRow, column_key, read_table
from doxa.simulator.convention import Convention
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.progress import Monitor, Notice
from doxa.simulator.text.questions import is_question, unlabelled
from doxa.simulator.text.sentences import split_sentences

_SHARE = re.compile(r"(\d*[.,]?\d+(?:[eE][-+]?\d+)?)\s*(%?)")
_ANSWER_CUE = re.compile(r"(?i)(?:\sanswer|\nA):\Z")


class QuestionFile(NamedTuple):
    items: list[Item]
    columns: dict[str, str]
    """The column that each role was read from."""


def read_questions(
    path: Path, monitor: Monitor | None = None, column: Sequence[str] = (), answer_as: AnswerAs | None = None
) -> QuestionFile:
    asked, monitor = asked_columns(column), monitor or Monitor()
    if not (rows := list(read_table(path, header_for(asked), monitor))):
        raise InputError(f"{path} has no questions. Give each a row, with its story.")
    columns = find_columns([row.cells for row in rows], asked, str(path))
    items: dict[str, Item] = {}
    given: list[Given] = []
    in_percent: set[str] = set()
    for number, row in enumerate(rows, 1):
        with at_row(row.where):
            item, answer, percent = _item(row, columns, number, answer_as)
            if items.setdefault(item.id, item) is not item:
                raise InputError(f"The id {item.id} is used twice. Make the ids unique, or leave them out.")
            given.append(answer)
            in_percent.update([item.id] * percent)
    # One bare number over 1 shows that the whole column is in percent.
    if any((item.human or 0) > 1 for item in items.values() if item.id not in in_percent):
        in_percent = set(items)
    options = right_options(given, answer_as, columns.roles.get("answer", ("",))[-1])
    read = [
        replace(i, gold=option or i.gold, human=i.human / 100 if i.human and i.id in in_percent else i.human)
        for i, option in zip(items.values(), options, strict=True)
    ]
    used = columns.used()
    if "answer" not in used and any(options):
        used["answer"] = used["choices"]
    monitor.emit(Notice(f"Columns of {path.name}: {_described(used)}."))
    return QuestionFile(read, used)


def _described(used: dict[str, str]) -> str:
    parts = [role if column_key(name) == role else f"{role} from {quoted(name)}" for role, name in used.items()]
    return ", ".join(parts) + ("" if "answer" in used else ". None holds answers: name one with --column answer=NAME")


def _item(row: TableRow, columns: Columns, number: int, said: AnswerAs | None) -> tuple[Item, Given, bool]:
    """Also what it says of its answer, and whether its `human` figure has a percent sign."""
    cells = {role: _unboxed(columns.cell(row.cells, role)) for role in ROLES}
    cells |= {role: _prose(cells[role]) for role in ("story", "question")}
    answers, choices = answers_in(columns.cell(row.cells, "answer")), _choices(row.cells, columns)
    story, question, choices = _story_and_question(cells, columns, answers, choices)
    choices.check()
    convention = (text(cells, "convention") or Convention.EVERYDAY).casefold()
    if convention not in list(Convention):
        raise InputError(f"There is no convention {convention!r}. Use one of: {', '.join(Convention)}.")
    answer = columns.roles.get("answer", ("",))
    wordings = columns.roles.get("aliases") == answer
    gold, aliases = None, () if wordings else texts({"aliases": columns.cell(row.cells, "aliases")}, "aliases")
    if not choices.texts:
        gold, others = open_answer(answers, story, question, said, "aliases" if wordings else answer[-1])
        aliases += others
    order, (human, percent) = (text(cells, "order") or "").removesuffix(".0"), _share(text(cells, "human"))
    kept = {"half", "order"} if order and not order.isdecimal() else {"half"}
    used = [*(column for role, column in columns.roles.items() if role not in kept), *columns.options]
    item = Item(
        text(cells, "id") or str(number),
        story,
        question,
        gold,
        Convention(convention),
        choices.texts,
        int(order) if order.isdecimal() else None,
        half=next((half for half in get_args(Half) if half == text(cells, "half")), None),
        kind=text(cells, "kind"),
        aliases=aliases,
        human=human,
        columns=_extra(row.cells, used),
    )
    return item, Given(row.where, answers, choices, aliases), percent


def _extra(cells: Cells, used: Sequence[Column]) -> dict[str, Any]:
    """The columns with no role. What is left of an object that was read from is named like "doc.age"."""
    extra = {}
    for name, value in cells.items():
        inside = [column[1:] for column in used if column[0] == column_key(name)]
        if not inside:
            extra[name.strip()] = filled(value)
        elif all(inside) and isinstance(value, dict):
            extra |= {f"{name.strip()}.{key}": each for key, each in _extra(value, inside).items()}
    return extra


def _choices(row: Cells, columns: Columns) -> Choices:
    value, column = columns.cell(row, "choices"), columns.roles.get("choices", ("",))
    # Flattening an object leaves its texts and its labels in two columns.
    if column[-1].endswith("_text") and (labels := value_at(row, (*column[:-1], f"{column[-1][:-5]}_label"))):
        value = {"text": unflattened(value), "label": unflattened(labels)}
    found = from_cell(value, scored="score" in column[-1])
    return found if found.texts else from_columns({option[-1]: value_at(row, option) for option in columns.options})


def _story_and_question(
    cells: Cells, columns: Columns, answers: Sequence[str] | None, choices: Choices
) -> tuple[str, str, Choices]:
    story, question = needed(cells, "story"), needed(cells, "question")
    together = columns.roles["story"] == columns.roles["question"]
    asked, offered = after_question(_ANSWER_CUE.sub("", question).strip())
    # Options that the question ends with are taken from it where the answer needs them, or they are there twice.
    by_label = offered.texts and not choices.texts and (together or offered.slot_of((answers or "?")[0]) is not None)
    if by_label or (offered.texts and offered.texts == choices.texts):
        question, choices = asked, choices if choices.texts else offered
    if not together:
        return story, question, choices
    sentences = split_sentences(_ANSWER_CUE.sub("", question))
    if not (start := max((at for at, sentence in enumerate(sentences) if is_question(sentence)), default=0)):
        name = quoted(columns.spelling[columns.roles["story"]])
        raise InputError(
            f"{name} is no story that ends with a question. "
            "Name a column for each, with --column story=NAME and --column question=NAME."
        )
    return "\n".join(sentences[:start]), unlabelled(" ".join(sentences[start:])), choices


def _unboxed(value: Any) -> Any:
    """R writes each value of a list as an array of one."""
    return filled(value[0]) if isinstance(value, list) and len(value) == 1 and not isinstance(value[0], dict) else value


def _prose(value: Any) -> Any:
    """The text of a list of lines, or of the last message that a chat's user sends."""
    parts = unflattened(value)
    if not isinstance(parts, list):
        return value
    if all(isinstance(part, dict) for part in parts):
        if messages := [part.get("content") for part in parts if part.get("role") == "user"]:
            return _prose(messages[-1])
        parts = [
            f"{part['speaker']}: {part['text']}" if {"speaker", "text"} <= part.keys() else part.get("text")
            for part in parts
        ]
    return "\n".join(parts) if all(isinstance(part, str) for part in parts) else value


def _share(written: str | None) -> tuple[float | None, bool]:
    if written is None or written.casefold() in ABSENT:
        return None, False
    match = _SHARE.fullmatch(normalize("NFKC", written))
    if match and (share := float(match[1].replace(",", "."))) <= 100:
        return share, bool(match[2])
    raise InputError(f'"human" cannot be {quoted(written)}. Give the share of people who were right, like 0.85 or 85%.')
