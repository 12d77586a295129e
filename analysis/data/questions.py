"""A user's own questions. Every row is checked before any model loads."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args
from unicodedata import normalize

from doxa.analysis.data.cells import ABSENT, Cells, at_row, filled, needed, text, texts
from doxa.analysis.data.chats import prose
from doxa.analysis.data.choices import Choices, from_cell, from_columns
from doxa.analysis.data.columns import ROLES, Column, Columns, asked_columns, find_columns, header_for, value_at
from doxa.analysis.data.doubts import check_answer_column, check_answer_list, check_open_answers
from doxa.analysis.data.gold import Given, answers_in, only_zero_and_one, open_answer, right_options
from doxa.analysis.data.inline import without_options
from doxa.analysis.data.items import Half, Item
from doxa.analysis.data.literals import unflattened
from doxa.analysis.data.parallel import one_per_question
from doxa.analysis.data.settings import AnswerAs
from doxa.analysis.data.tables import TableRow, column_key, read_table
from doxa.analysis.data.workbooks import Percentage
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
    header = header_for(asked)
    if not (rows := list(one_per_question(read_table(path, header, monitor), header))):
        raise InputError(f"{path} has no questions. Give each a row, with its story.")
    columns = find_columns([row.cells for row in rows], asked, str(path))
    answers = [_answers(row, columns) for row in rows]
    binary = only_zero_and_one(answers)
    items: dict[str, Item] = {}
    given: list[Given] = []
    in_percent: set[str] = set()
    for number, row in enumerate(rows, 1):
        with at_row(row.where):
            item, answer, percent = _item(row, columns, number, answers[number - 1], answer_as, binary)
            if "answer" not in asked:
                check_answer_column(row.cells, columns, answer)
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
    if "answer" in used and "answer" not in asked and not answer_as:
        check_open_answers(read, [row.where for row in rows], used["answer"])
    if "answer" not in used and any(options) and "choices" in used:
        used["answer"] = used["choices"]
    if "aliases" not in used and any(item.aliases for item in read):
        used["aliases"] = used["answer"]
    monitor.emit(Notice(f"Columns of {path.name}: {_described(used)}."))
    return QuestionFile(read, used)


def _described(used: dict[str, str]) -> str:
    parts = [role if column_key(name) == role else f"{role} from {quoted(name)}" for role, name in used.items()]
    return ", ".join(parts) + ("" if "answer" in used else ". None holds answers: name one with --column answer=NAME")


def _item(
    row: TableRow, columns: Columns, number: int, answers: tuple[str, ...] | None, said: AnswerAs | None, binary: bool
) -> tuple[Item, Given, bool]:
    """Also what it says of its answer, and whether its `human` figure has a percent sign."""
    cells = {role: _unboxed(columns.cell(row.cells, role)) for role in ROLES}
    cells |= {role: prose(cells[role], columns.spelling[columns.roles[role]]) for role in ("story", "question")}
    choices = _choices(row.cells, columns)
    story, question, choices = _story_and_question(cells, columns, answers, choices)
    choices.check()
    convention = (text(cells, "convention") or Convention.EVERYDAY).casefold()
    if convention not in list(Convention):
        raise InputError(f"There is no convention {convention!r}. Use one of: {', '.join(Convention)}.")
    answer = columns.roles.get("answer", ("",))
    wordings = columns.roles.get("aliases") == answer
    gold, aliases = None, () if wordings else _aliases(row.cells, columns)
    # A cell that shows 50% holds 0.5, and either is right.
    share = value_at(row.cells, answer)
    fraction = (filled(share),) if answers and isinstance(share, Percentage) else ()
    given = Given(row.where, answers, choices, aliases + fraction)
    if not choices.texts:
        if answers and len(set(answers)) > 1 and not wordings and said != "text":
            check_answer_list(row.cells, columns, answers, question)
        gold, others = open_answer(answers, story, question, said, "aliases" if wordings else answer[-1], binary)
        aliases += others + fraction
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
    return item, given, percent


def _answers(row: TableRow, columns: Columns) -> tuple[str, ...] | None:
    with at_row(row.where):
        return answers_in(_shown(value_at(row.cells, columns.roles["answer"]))) if "answer" in columns.roles else None


def _shown(value: Any) -> Any:
    return value.shown if isinstance(value, Percentage) else value


def _aliases(row: Cells, columns: Columns) -> tuple[str, ...]:
    """TriviaQA keeps them inside the answer."""
    column = columns.roles.get("aliases") or (*columns.roles.get("answer", ("",)), "aliases")
    return texts({"aliases": filled(_shown(value_at(row, column)))}, "aliases")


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
    marked = "score" in column[-1] or (column[-1] == "answers" and "answer" not in columns.roles)
    found = from_cell(value, scored=marked)
    return found if found.texts else from_columns({each[-1]: _shown(value_at(row, each)) for each in columns.options})


def _story_and_question(
    cells: Cells, columns: Columns, answers: Sequence[str] | None, choices: Choices
) -> tuple[str, str, Choices]:
    story, question = needed(cells, "story"), needed(cells, "question")
    together = columns.roles["story"] == columns.roles["question"]
    bare = _ANSWER_CUE.sub("", question).strip()
    asked, choices = without_options(bare, choices, answers[0] if answers else None)
    question = question if asked == bare else asked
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


def _share(written: str | None) -> tuple[float | None, bool]:
    if written is None or written.casefold() in ABSENT:
        return None, False
    match = _SHARE.fullmatch(normalize("NFKC", written))
    if match and (share := float(match[1].replace(",", "."))) <= 100:
        return share, bool(match[2])
    raise InputError(f'"human" cannot be {quoted(written)}. Give the share of people who were right, like 0.85 or 85%.')
