"""What a file's gold answers mean: an option by its text, letter or index, or else a typed value."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple, get_args

from doxa.analysis.data.cells import at_row, filled
from doxa.analysis.data.choices import Choices, as_read, bears_marks, from_cell, label_in
from doxa.analysis.data.literals import unflattened
from doxa.analysis.data.settings import AnswerAs
from doxa.analysis.data.tables import column_key
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text import lexicon
from doxa.simulator.text.answers import NOBODY, listed, meaning, plain_words, same_answer
from doxa.simulator.text.choices import matching_choice
from doxa.simulator.text.questions import asks_yes_or_no, is_question, unlabelled

_WAYS: dict[AnswerAs, str] = {
    "text": "as text",
    "letter": "as a label",
    "index0": "counting from 0",
    "index1": "counting from 1",
}
_INDEXES: set[AnswerAs] = {"index0", "index1"}
_INDEX = re.compile(r"(\d{1,3})(?:[.,]0+)?")
_LABEL_AND_TEXT = re.compile(r"(?s)(\(?(?:[A-Za-z][.):]|\d\d?(?:\)|[.:](?= )))) *(\S.*)")
_TRUTH = {"true": "yes", "false": "no"}
_SHORT_TRUTH = dict.fromkeys(("1", "1.0", "y", "t"), "yes") | dict.fromkeys(("0", "0.0", "n", "f"), "no")
_UNLABELLED = ("-1", "-1.0", "N/A", "n/a")
"""Unless an option says so. Hugging Face gives -1 for the hidden labels of a test set."""
_LISTS_OF_WORDINGS = ("answers", "answers_text", "text", "target", "targets", "ideal")
"""Columns whose lists are of acceptable answers, in Inspect, SQuAD and their like."""
_ASKS_WHO = re.compile(
    r"(?i)\b(?:who|whom|(?:which|what|list|name)(?: all| of| the)* (?:people|persons|characters|children|them))\b"
)
_ASKS_NUMBER = re.compile(
    r"(?i)\bhow (?:many|much|old|long|far|often|likely)\b|\b0\b|=|\d ?[-+*/×] ?\d"
    r"|\b(?:number|count|digit|sum|total|calculate|compute|rate|score|probability|percent(?:age)?)\b"
)
_ASKS_VALUE = re.compile(
    r"(?i)(?:^|[,.:;] )(?:\w\w |from )?(?:where|whom?|whose|what|which|why|how|when (?:do|does|did|is|was|will))\b"
    r"|\b(?:where|whom?|what)\?| or (?!not\b|no\b|false\b).*\?"
)
_WORKED = re.compile(r"(?s).*(?:^|\s)#### *(?=[^\n]+\Z)")
"""GSM8K gives the working, and then the answer."""

Readings = dict[AnswerAs, int]
"""The slot that an answer names, in each way that it can be read."""


class Given(NamedTuple):
    """What one row says of its answer."""

    where: str
    answers: tuple[str, ...] | None
    """From `answers_in`."""
    choices: Choices
    aliases: tuple[str, ...]


def answers_in(value: Any) -> tuple[str, ...] | None:
    """A cell's answer, or those of its list, of {"text": [...]} or of a map to scores. None for an empty cell."""
    value = unflattened(value)
    if bears_marks(value):
        scored = from_cell(value, scored=True)
        return tuple(filter(None, (scored.slots[at] for at in scored.marked or ()))) or None
    if isinstance(value, dict):
        keys = {column_key(key): each for key, each in value.items()}
        if found := [keys[key] for key in ("text", "value", "answer", "label") if key in keys][:1]:
            return answers_in(found[0])
        if (scored := from_cell(value, scored=True)).marked is None:
            raise InputError("The answer is an object. Name the part that holds it, like --column answer=answer.gold.")
        return tuple(filter(None, (scored.slots[at] for at in scored.marked))) or None
    if isinstance(value, list):
        return tuple(answer for each in value for answer in answers_in(each) or ())
    if (text := filled(value)) is None:
        return None
    return (text[working.end() :] if (working := _WORKED.match(text)) else text,)


def agrees(answers: Sequence[str], row: Given) -> bool:
    """Whether another column's answers can mean what the row's do, though one be a letter and the other a text."""

    def senses(texts: Sequence[str]) -> set[int]:
        return {slot for text in texts for slot in _of_one(text, row._replace(aliases=()), None).values()}

    own = row.answers or ()
    if not row.choices.texts:
        ours, theirs = ([_SHORT_TRUTH.get(text, text) for text in (*each, listed(each))] for each in (own, answers))
        return bool(own) and any(same_answer(one, other) for one in (*ours, *row.aliases) for other in theirs)
    # Two indexes count from the same number.
    if all(map(_INDEX.fullmatch, (*own, *answers))) and not set(row.choices.texts) & {*own, *answers}:
        return [float(text.replace(",", ".")) for text in own] == [float(text.replace(",", ".")) for text in answers]
    return own == answers or not senses(own).isdisjoint(senses(answers))


def only_zero_and_one(column: Iterable[Sequence[str] | None]) -> bool:
    return all(answer in ("0", "1", "0.0", "1.0", *_UNLABELLED) for answers in column for answer in answers or ())


def right_options(rows: Sequence[Given], said: AnswerAs | None, column: str) -> list[str | None]:
    """Each row's right option. The whole file shows how answers are to be read, unless the user has `said`."""
    readings: dict[int, Readings] = {}
    for at, row in enumerate(rows):
        with at_row(row.where):
            if row.choices.texts and (found := _readings(row, said)):
                readings[at] = found
    ways = _ways_in_use(list(readings.values()), indexed=bool(re.search(r"(?:index|idx)$", column)))
    golds: list[str | None] = [None] * len(rows)
    for at, found in readings.items():
        with at_row(rows[at].where):
            golds[at] = _settled(rows[at], {way: found[way] for way in found if way in ways} or found, ways, said)
    return golds


def _readings(row: Given, said: AnswerAs | None) -> Readings:
    """Empty for a row that has no answer."""
    answers, choices = row.answers or (), row.choices
    if row.answers == () and (nobody := matching_choice(NOBODY, choices.texts)):
        return {"text": choices.slots.index(nobody)}
    flags = [_TRUTH.get(answer.casefold()) or _SHORT_TRUTH.get(answer) for answer in answers]
    if len(flags) == len(choices.slots) and set(flags) == {"yes", "no"}:
        return _marked([at for at, flag in enumerate(flags) if flag == "yes"], choices)
    if not answers or (answers[0] in _UNLABELLED and answers[0].removesuffix(".0") not in choices.texts):
        return _marked(choices.marked or (), choices)
    if len(answers) > 1:
        return _of_list(answers, row, said)
    if found := _of_one(answers[0], row, said):
        return found
    how = f", {_WAYS[said]}" if said else ""
    raise InputError(
        f"The answer {quoted(answers[0])} is none of the choices{how}: {quoted(' | '.join(choices.texts))}. "
        "Give a choice's text, letter or index."
    )


def _marked(slots: Sequence[int], choices: Choices) -> Readings:
    if len(slots) > 1:
        right = quoted(" | ".join(choices.slots[at] or "" for at in slots))
        raise InputError(f"Several options are right: {right}. Keep one, or leave the row out.")
    return dict.fromkeys(get_args(AnswerAs), slots[0]) if slots else {}


def _of_list(answers: Sequence[str], row: Given, said: AnswerAs | None) -> Readings:
    """The people of one option, or several wordings of it."""
    if whole := matching_choice(listed(answers), row.choices.texts):
        return {"text": row.choices.slots.index(whole)}
    found = [readings for answer in answers if (readings := _of_one(answer, row, said))]
    if not found:
        offered = quoted(" | ".join(row.choices.texts))
        raise InputError(f"The answer {quoted(listed(answers))} is none of the choices: {offered}. Give one of them.")
    shared = set.intersection(*(set(readings.values()) for readings in found))
    if not shared:
        return _marked(sorted({next(iter(readings.values())) for readings in found}), row.choices)
    return {way: slot for way, slot in found[0].items() if slot in shared}


def _of_one(answer: str, row: Given, said: AnswerAs | None) -> Readings:
    choices, index = row.choices, _INDEX.fullmatch(answer)
    slots = {"text": _by_text(answer, row), "letter": choices.slot_of(index[1] if index else answer)}
    if index:
        slots |= {"index0": int(index[1]), "index1": int(index[1]) - 1}
    found = {way: slot for way in _WAYS if (slot := slots.get(way)) is not None and 0 <= slot < len(choices.slots)}
    # What the user has said holds for every answer of that form, so a file may still mix numbers and words.
    if said == "text" or (said in _INDEXES and index) or (said == "letter" and label_in(answer)):
        return {way: slot for way, slot in found.items() if way == said}
    return found


def _by_text(answer: str, row: Given) -> int | None:
    choices, texts = row.choices, row.choices.texts
    option = next((text for text in texts if as_read(text) == as_read(answer)), None) or matching_choice(answer, texts)
    both = None if answer in texts else _LABEL_AND_TEXT.fullmatch(answer)
    if both and (worded := matching_choice(both[2], texts)) and (slot := choices.slot_of(both[1])) is not None:
        if worded != choices.slots[slot]:
            raise InputError(f"In the answer {quoted(answer)}, the label is another option's. Correct one of them.")
        return slot
    # A boolean is also the option that begins with it, such as "No, she does not".
    opening = {meaning(re.split(r"[,.;:!]| - ", text)[0]).names: text for text in texts}
    if not option and len(opening) == len(texts) and {("yes",), ("no",)} <= opening.keys():
        option = opening.get(meaning(_SHORT_TRUTH.get(answer.casefold(), answer)).names)
    option = option or next(filter(None, (matching_choice(alias, texts) for alias in row.aliases)), None)
    return choices.slots.index(option) if option else None


def _ways_in_use(rows: Sequence[Readings], indexed: bool) -> set[AnswerAs]:
    """Those that fit every row. Where none does, the file mixes them, and each counts that some row cannot lack."""
    if ways := set(_WAYS).intersection(*rows):
        if "letter" in ways:
            # Options that are numbered in the file are counted as they are numbered.
            return ways - _INDEXES
        return (ways & _INDEXES or ways) if indexed else ways
    counted = [readings for readings in rows if readings.keys() <= _INDEXES]
    needed = {way for readings in rows if len(readings) == 1 for way in readings} - _INDEXES
    return needed | (_INDEXES.intersection(*counted) if counted else set())


def _settled(row: Given, readings: Mapping[AnswerAs, int], ways: set[AnswerAs], said: AnswerAs | None) -> str:
    slots, answer = row.choices.slots, quoted(listed(row.answers or ()))
    if len(set(readings.values())) > 1:
        named = ((way, slots[slot]) for way, slot in readings.items())
        senses = [f"{quoted(text) if text else 'an empty option'} {_WAYS[way]}" for way, text in named]
        raise InputError(
            f"The answer {answer} is {listed(senses)}. Say which, with --answer-as {' or '.join(readings)}."
        )
    if readings.keys() <= _INDEXES and not said:
        if ways.isdisjoint(readings):
            raise InputError(
                f"The answer {answer} can only be read {_WAYS[next(iter(readings))]}, unlike another row's. "
                "Correct it, or say how all count, with --answer-as index0 or index1."
            )
        # Among answers given as text, a number that is not offered is more likely a slip than an index.
        if "text" in ways and any(re.search(r"\d", " ".join(meaning(text).names)) for text in row.choices.texts):
            raise InputError(
                f"The answer {answer} is none of the choices: {quoted(' | '.join(row.choices.texts))}. "
                f"Correct it, or if it is an index, say so with --answer-as {next(iter(readings))}."
            )
    if option := slots[next(iter(readings.values()))]:
        return option
    raise InputError(f"The answer {answer} names an empty option. Fill the option in, or correct the answer.")


def open_answer(
    answers: Sequence[str] | None, story: str, question: str, said: AnswerAs | None, column: str, binary: bool
) -> tuple[str | None, tuple[str, ...]]:
    """The gold answer of a question with no options, and other wordings of it. A list may be either.

    The column is `binary` if it holds only 0 and 1.
    """
    asks_who = bool(_ASKS_WHO.search(question))
    if not answers:
        return NOBODY if answers is not None and asks_who else None, ()
    first, *others = dict.fromkeys(_TRUTH.get(answer.casefold(), answer) for answer in answers)
    if not others:
        return _single(first, story, question, said, column, binary), ()
    if column == "aliases" or (said != "text" and _overlap([first, *others])):
        return first, tuple(others)
    if said == "text" or (asks_who and all(_is_person(answer, story) for answer in answers)):
        return listed([first, *others]), ()
    if not asks_who and (column in _LISTS_OF_WORDINGS or not re.match(r"(?i)wh(?:at|ich)\b", unlabelled(question))):
        return first, tuple(others)
    raise InputError(
        f"The answer lists {quoted(' | '.join(answers))}. If all make one answer, say so with --answer-as text. "
        "If any one is right, name the answer's column in --column aliases=NAME."
    )


def _single(answer: str, story: str, question: str, said: AnswerAs | None, column: str, binary: bool) -> str | None:
    if answer in _UNLABELLED[2:]:
        return None
    if said == "text":
        return answer
    asked = unlabelled(question)
    wants_number = _ASKS_NUMBER.search(asked)
    unfinished = is_question(asked) and "?" not in asked
    judged = binary and not (wants_number or unfinished or _ASKS_VALUE.search(asked))
    if (judged or asks_yes_or_no(asked)) and (truth := _SHORT_TRUTH.get(answer.casefold())):
        return truth
    if judged and answer in _UNLABELLED:
        return None
    label, index = label_in(answer) or "", _INDEX.fullmatch(answer)
    # Graded as text, a label whose options were not found would fail every right reply.
    named = r"(?<![.!?] )(?<=\W)A\b" if label == "A" else rf"(?i)(?<!')\b{label}\b"
    lone_letter = label in tuple("ABCDEFGH") and not re.search(named, f"{story} {question}")
    wants_words = re.match(r"(?i)wh(?:ere|o|y)\b", question) if column == "answer" else not wants_number
    lone_index = index and len(index[1]) == 1 and wants_words and not re.search(r"\d", plain_words(story))
    if lone_letter or lone_index:
        raise InputError(
            f"The answer {quoted(answer)} seems to name an option, but there are none. Name their column with "
            "--column choices=NAME, or if this is the answer itself, say so with --answer-as text."
        )
    # pandas writes whole numbers so in a column that has an empty cell.
    return re.sub(r"^(-?\d+)\.0$", r"\1", answer)


def _overlap(answers: Sequence[str]) -> bool:
    """Two of them name the same thing, as "tin" and "the old tin" do, so the list is of wordings."""
    words = {answer: set(" ".join(meaning(answer).names).split()) for answer in answers}
    return any(same_answer(a, b) or words[a] < words[b] or words[b] < words[a] for a, b in combinations(answers, 2))


def _is_person(answer: str, story: str) -> bool:
    name = answer.split()[-1]
    return (
        name[0].isupper() or name in lexicon.ROLES | lexicon.ANIMALS or name.capitalize() in re.findall(r"\w+", story)
    )
