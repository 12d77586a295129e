"""Which column of a file of questions holds what."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product, takewhile
from string import ascii_lowercase
from typing import Any

from doxa.analysis.data.cells import Cells, filled
from doxa.analysis.data.choices import ONE_CHOICE, bears_marks, in_order, is_flag, label_in
from doxa.analysis.data.literals import unflattened
from doxa.analysis.data.tables import Header, column_key
from doxa.simulator.support.errors import InputError, quoted

ROLES = ("story", "question", "answer", "choices", "aliases", "id", "convention", "order", "kind", "half", "human")
_WHOLE_PROMPT = "input inputs prompt messages"
_GOLD = (
    "gold answer_key ground_truth gold_answer gold_label gold_index gold_idx correct_answer correct_option "
    "correct_choice correct_letter correct_index correct_idx correct_id correct_answer_id correct_answer_index "
    "expected_answer right_answer true_answer reference_answer"
)
SURELY_GOLD = {*_GOLD.split(), *_GOLD.replace("_", "").split()}
"""Unlike "label" or "target", these can mean nothing else."""
_OTHER_NAMES = {
    "story": [
        "context passage narrative text scenario vignette situation premise paragraph article document story_text "
        "infilled_story story_structure",
        _WHOLE_PROMPT,
    ],
    "question": ["query question_text questions stem probe q", f"{_WHOLE_PROMPT} text"],
    "answer": [
        f"{_GOLD} target targets label labels answers correct expected ideal solution answer_index answer_idx "
        "answer_letter answer_text answer_label answers_text label_index target_index",
        "target_scores",
    ],
    "choices": [
        "options choices_text options_text answer_choices answer_options candidates endings multiple_choice_targets",
        "target_scores mc1_targets",
    ],
}
"""In ranks. Two names of one rank are rivals, and a lower rank counts only where no higher one is there."""
_RANKS = {
    role: [{role}, *({*rank.split(), *rank.replace("_", "").split()} for rank in _OTHER_NAMES.get(role, ()))]
    for role in ROLES
}
_ONE_OF_OTHER_NAME = re.compile(r"(choices|options|opt|ending|candidate|sol|answer|ans)_?(?:\d{1,2}|[a-h])")
_REMEDY = "Name the column that holds it, with --column {}=NAME."

Column = tuple[str, ...]
"""The keys on the way to a value. There are several if it is nested."""


def asked_columns(pairs: Sequence[str]) -> dict[str, list[str]]:
    """From `--column`. An empty name means that no column has the role."""
    asked: dict[str, list[str]] = {}
    for pair in filter(None, pairs):
        role, equals, name = (part.strip() for part in pair.partition("="))
        if not equals or (role := role.casefold()) not in ROLES or (not name and role in ROLES[:2]):
            raise InputError(f"--column cannot be {quoted(pair)}. Write ROLE=NAME, with one of: {', '.join(ROLES)}.")
        if role in asked and role != "choices":
            raise InputError(f"--column names the {role} twice. Give one column for it.")
        asked.setdefault(role, []).extend(filter(None, [name]))
    return asked


def header_for(asked: Mapping[str, Sequence[str]]) -> Header:
    names = {role: set().union(*_RANKS[role]) for role in ROLES[:3]}
    for role in names.keys() & asked.keys():
        # The outer part of a nested name is enough.
        parts = column_key("".join(asked[role])).split("_")
        names[role] |= {"_".join(parts[:end]) for end in range(1, len(parts) + 1)}
    return Header(ROLES[:2], names, _REMEDY)


@dataclass(frozen=True, slots=True)
class Columns:
    roles: Mapping[str, Column]
    options: Sequence[Column]
    """Where each option has a column of its own."""
    spelling: Mapping[Column, str]
    verdicts: Sequence[Column]
    """Those called "correct" that hold only true and false, or 1 and 0."""

    def cell(self, cells: Cells, role: str) -> Any:
        return filled(value_at(cells, self.roles[role])) if role in self.roles else None

    def used(self) -> dict[str, str]:
        found = {role: [self.roles[role]] if role in self.roles else [] for role in ROLES}
        found["choices"] += self.options
        return {role: ", ".join(self.spelling[column] for column in each) for role, each in found.items() if each}


def value_at(value: Any, column: Column) -> Any:
    for key in column:
        value = _children(unflattened(value)).get(key, ("", None))[1]
    return value


def _children(value: Any) -> dict[str, tuple[str, Any]]:
    named = value.items() if isinstance(value, Mapping) else enumerate(value) if isinstance(value, list) else ()
    return {column_key(name): (str(name).strip(), each) for name, each in named}


def find_columns(rows: Sequence[Cells], asked: Mapping[str, Sequence[str]], file: str) -> Columns:
    """A role's own name wins over any other, which then stays an extra column."""
    spelling = dict(reversed([found for row in rows for found in _columns_in(row)]))
    spelling = dict(reversed(spelling.items()))
    given = {role: [_named(name, rows, spelling, file) for name in names] for role, names in asked.items()}
    roles = {role: columns[0] for role, columns in given.items() if len(columns) == 1}
    # One column may be both story and question, or both answer and aliases.
    taken = {column for role in given.keys() - {"aliases"} for column in given[role]} - {("story",), ("question",)}
    free = [column for column in spelling if column not in taken]

    verdicts = [column for column in free if column[-1] == "correct" and all(map(is_flag, _values(rows, column)))]

    def take(role: str, scopes: Sequence[Column], ranks: slice = slice(None)) -> None:
        for names_of, scope, rank in product((_own_name, _english_name), scopes, _RANKS[role][ranks]):
            found = [column for column in free if column[:-1] == scope and names_of(column, spelling) in rank]
            if role == "answer":
                found = [column for column in found if column not in verdicts and _values(rows, column)] or found[:1]
            if role in roles or role in given:
                return
            if len(found) > 1:
                names = [spelling[column] for column in found]
                raise InputError(
                    f"{' and '.join(map(quoted, names))} could each be the {role} in {file}. "
                    f"Say which, like --column {role}={names[0]}."
                )
            roles.update((role, column) for column in found)

    inner = list(dict.fromkeys(column[:-1] for column in spelling if len(column) > 1))
    # An object such as {"stem": ..., "choices": ...} is not the question, but holds it.
    if ("question", "stem") in free or ("question", "text") in free:
        roles.setdefault("question", ("question", "stem" if ("question", "stem") in free else "text"))
    for role in ROLES[:2]:
        take(role, [(), *inner], slice(-1))
    # A whole prompt is the story beside a question, the question beside a story, and alone it is both.
    for role in ROLES[:2]:
        take(role, [(), *inner], slice(-1, None))
        if role not in roles:
            raise InputError(f'{file} has no column "{role}". It has {_all_of(spelling)}. {_REMEDY.format(role)}')
    scopes = list(dict.fromkeys([roles["question"][:-1], (), roles["story"][:-1]]))
    if "answer" not in given:
        free = [column for column in free if column[-1] != "answer" or not _gives_way(column, free, rows)]
    if not given.keys() & {"choices", "aliases"} and (listed := _options_as_answers(free, scopes, rows, roles)):
        roles["choices"] = listed
        free.remove(listed)
    for role in ROLES[2:]:
        take(role, scopes, slice(1) if role == "choices" else slice(None))
    options = given["choices"] if len(given.get("choices", ())) > 1 else []
    if "choices" not in given and not (options := _family(free, scopes, ONE_CHOICE)):
        take("choices", scopes)
        # Under another name, a column with no list in it is something else, such as a run's options.
        found = roles.get("choices")
        if found and found[-1] != "choices" and not any(_is_list(value_at(row, found)) for row in rows):
            del roles["choices"]
        options = [] if "choices" in roles else _other_family(free, scopes, rows, roles.get("answer"))
    return Columns(roles, options, spelling, verdicts)


def _own_name(column: Column, spelling: Mapping[Column, str]) -> str:
    return column[-1]


def _english_name(column: Column, spelling: Mapping[Column, str]) -> str:
    """The second line of a header in two languages, such as ToMBench's."""
    first, _, second = spelling[column].partition("\n")
    return "" if first.isascii() else column_key(second)


def _values(rows: Sequence[Cells], *columns: Column) -> list[str]:
    return [str(cell) for row in rows for column in columns if (cell := filled(value_at(row, column)))]


def _gives_way(answer: Column, free: Sequence[Column], rows: Sequence[Cells]) -> bool:
    """An `answer` that is empty throughout does, to a column that is plainly of answers."""
    return not _values(rows, answer) and any(
        column[-1] in SURELY_GOLD or all(text.isalpha() and label_in(text) for text in values)
        for column in free
        if column[-1] in _RANKS["answer"][1] and (values := _values(rows, column))
    )


def _options_as_answers(
    free: Sequence[Column], scopes: Sequence[Column], rows: Sequence[Cells], roles: Mapping[str, Column]
) -> Column | None:
    """`answers` lists the options if it marks the right one, or another column gives that one's place."""
    column = next((found for scope in scopes if (found := (*scope, "answers")) in free), None)
    names = {other[-1] for other in free if other[:-1] in scopes}
    if not column or any(ONE_CHOICE.fullmatch(name) or name in {"answer"}.union(*_RANKS["choices"]) for name in names):
        return None
    lists = [unflattened(value_at(row, column)) for row in rows]
    keys = [other for other in free if other != column and other[-1] in _RANKS["answer"][1]]
    places = _values(rows, *keys, *filter(None, [roles.get("answer")]))
    indexed = places and all(label_in(place) or place == "-1" for place in places)
    several = all(isinstance(each, list) and len(each) > 1 for each in lists)
    return column if (indexed and several) or any(map(bears_marks, lists)) else None


def _columns_in(row: Cells, outer: Column = (), prefix: str = "") -> Iterator[tuple[Column, str]]:
    for key, (name, value) in _children(row).items():
        yield (*outer, key), prefix + name
        if isinstance(value, dict) and len(outer) < 2:
            yield from _columns_in(value, (*outer, key), f"{prefix}{name}.")


def _named(name: str, rows: Sequence[Cells], spelling: dict[Column, str], file: str) -> Column:
    """Such as "text", "doc.context" or "answers[0]"."""
    key = column_key(name)
    if found := [column for column in spelling if "_".join(column) == key]:
        return min(found, key=len)
    column = tuple(filter(None, map(column_key, re.split(r"[.\[/]", name))))
    if column and any(value_at(row, column) is not None for row in rows):
        spelling[column] = name
        return column
    raise InputError(f"{file} has no column {quoted(name)}. Give --column one of {_all_of(spelling)}.")


def _is_list(value: Any) -> bool:
    value = unflattened(filled(value))
    return isinstance(value, list | dict) or bool(value and re.search(r"[|\n;,]|\S \(?[Bb2][.)]", value))


def _all_of(spelling: Mapping[Column, str]) -> str:
    return quoted(", ".join(spelling.values()), 300)


def _family(free: Sequence[Column], scopes: Sequence[Column], pattern: re.Pattern[str]) -> list[Column]:
    for scope in scopes:
        if keys := [column[-1] for column in free if column[:-1] == scope and pattern.fullmatch(column[-1])]:
            return [(*scope, key) for key in in_order(keys)]
    return []


def _other_family(
    free: Sequence[Column], scopes: Sequence[Column], rows: Sequence[Cells], answer: Column | None
) -> list[Column]:
    """Columns A to D, or answerA to answerC. Beside `answer` they may be anything, such as raters' scores."""

    def numbers(texts: Sequence[str]) -> list[bool]:
        return [bool(re.fullmatch(r"[-+\d.,% ]+", text)) for text in texts]

    answers = _values(rows, answer) if answer else []
    labels = bool(answers) and all(map(label_in, answers))
    for scope in scopes:
        letters = list(takewhile(free.__contains__, ((*scope, letter) for letter in ascii_lowercase)))
        if len(letters) > 1 and (labels or any(numbers(answers)) or not all(numbers(_values(rows, *letters)))):
            return letters
    named = _family(free, scopes, _ONE_OF_OTHER_NAME)
    stems = {re.sub(r"_?(?:\d+|.)$", "", column[-1]) for column in named}
    others_answers = stems <= {"answer", "ans"} and answer == ("answer",) and not labels
    return named if len(named) > 1 and len(stems) == 1 and not others_answers else []
