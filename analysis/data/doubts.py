"""Signs in a row that the column of answers holds no gold answer. Read as one, it would give a false score."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from doxa.analysis.data.cells import Cells, at_row, filled
from doxa.analysis.data.choices import flags_in, is_flag, label_in
from doxa.analysis.data.columns import SURELY_GOLD, Columns, value_at
from doxa.analysis.data.gold import Given, agrees, answers_in
from doxa.analysis.data.items import Item
from doxa.analysis.data.literals import unflattened
from doxa.analysis.data.tables import column_key
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.answers import listed, meaning, plain_words
from doxa.simulator.text.choices import labelled, matching_choice

_RESPONSE = re.compile(r"respon|reply|pred|output|completion|generat|guess|(?:model|llm|given|user)_?answer")
_PICKS_ONE = re.compile(
    r"(?<!in)correct|gold|label|solution|truth|target|expected|choice|option"
    r"|(?:^|_)(?:right|true|best|key|gt|scores?|ans|answers?)(?:_?(?:id|idx|index|key|num|number|letter))?$"
)
_LAST_RESORT = re.compile(r"(?i)\b(?:of the above|of these|not enough information)\b")


def check_answer_column(cells: Cells, columns: Columns, given: Given) -> None:
    """For a column that the user has not named."""
    if not (column := columns.roles.get("answer")):
        return
    name, answers = columns.spelling[column], given.answers or ()
    beside = [other for other in columns.spelling if other[:-1] == column[:-1] and other != column]
    responded = any(_RESPONSE.search(other[-1]) for other in beside)
    # With no response in sight, 0 and 1 may be indexes.
    if column in columns.verdicts and answers and (responded or answers[0].isalpha()):
        raise InputError(
            f"{quoted(name)} seems to say whether a response was right. Name the column of gold answers with "
            "--column answer=NAME, or grade nothing with --column answer=."
        )
    for other in beside:
        rival = None
        # An object that holds no answer is no rival.
        with suppress(InputError):
            rival = answers_in(value_at(cells, other)) if other[-1] in SURELY_GOLD else None
        if rival and not agrees(rival, given):
            raise InputError(
                f"{quoted(name)} is {quoted(listed(answers)) if answers else 'empty'}, but "
                f"{quoted(columns.spelling[other])} is {quoted(listed(rival))}. Say which is the gold answer, "
                f"with --column answer={columns.spelling[other]} or --column answer={name}."
            )


def check_answer_list(cells: Cells, columns: Columns, answers: Sequence[str], question: str) -> None:
    """For a row with no options. If these are the options, and all were accepted, no model could be wrong."""
    column = columns.roles["answer"]
    others = [other for other in columns.spelling if other[: len(column)] != column]
    keys = [other for other in others if _PICKS_ONE.search(other[-1]) and not _RESPONSE.search(other[-1])]
    key = next((columns.spelling[other] for other in keys if _picks(value_at(cells, other), answers)), None)
    names = {meaning(answer).names for answer in answers}
    offered = " or " in question and all(plain_words(answer) in plain_words(question) for answer in answers)
    if (
        key
        or flags_in(value_at(cells, column))
        or labelled(answers)
        or {("yes",), ("no",)} <= names
        or (offered and len(names) > 1)
        or any(map(_LAST_RESORT.search, answers))
    ):
        name = columns.spelling[column]
        raise InputError(
            f"{quoted(name)} seems to list options: {quoted(' | '.join(answers))}. If so, give --column choices={name} "
            f"--column answer={key or 'NAME'}. If any one is right, give --column aliases={name}, "
            "and if all make one answer, --answer-as text."
        )


def check_open_answers(items: Sequence[Item], places: Sequence[str], name: str) -> None:
    """For a file's rows without options, where the user has not said which column holds the answers, or how."""
    candidates: dict[tuple[str, str], Item] = {}
    for item, where in zip(items, places, strict=True):
        if item.choices or not item.gold:
            continue
        with at_row(where):
            if "|" in item.gold:
                raise InputError(
                    f"{quoted(item.gold)} seems to be several answers. If any is right, keep one and put the others "
                    "in a column aliases. If it is one answer, give --answer-as text."
                )
            first = candidates.setdefault((item.story, item.question), item)
            if first.gold != item.gold and (flag := _flag_between(first, item)):
                raise InputError(
                    f"This question has a row for each candidate answer, and {quoted(flag)} says which is right. "
                    f"Keep only the right rows, or give --column answer={name} if all are."
                )
            keys = (other for other, value in item.columns.items() if _holds_answer(other, value, item))
            if column_key(name) == "label" and not _is_told(item.gold, item) and (key := next(keys, None)):
                raise InputError(
                    f"{quoted(name)} is {quoted(item.gold)}, but {quoted(key)} looks more like the answer. "
                    f"Say which, with --column answer={key} or --column answer={name}."
                )


def _flag_between(first: Item, second: Item) -> str | None:
    pairs = ((name, (value, second.columns.get(name))) for name, value in first.columns.items())
    flags = (name for name, pair in pairs if all(pair) and all(map(is_flag, pair)) and pair[0] != pair[1])
    return next((name for name in flags if _PICKS_ONE.search(column_key(name))), None)


def _holds_answer(name: str, value: Any, item: Item) -> bool:
    return bool(_PICKS_ONE.search(column_key(name))) and isinstance(value, str) and _is_told(value, item)


def _is_told(answer: str, item: Item) -> bool:
    return f" {plain_words(answer)} " in f" {plain_words(item.story)} "


def _picks(value: Any, answers: Sequence[str]) -> bool:
    """Whether it could say which of them is right, by label, index, text or a flag for each."""
    value = unflattened(value)
    values = [filled(each) for each in (value if isinstance(value, list) else [value])]
    if len(values) == len(answers):
        return all(map(is_flag, values))
    texts = [each for each in values if isinstance(each, str)]
    return any(label_in(text) or matching_choice(text, answers) for text in texts)
