"""A row's options, from any of the shapes in which data sets hold them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any

from doxa.analysis.data.cells import Cells, filled, plain, separated
from doxa.analysis.data.literals import unflattened
from doxa.analysis.data.tables import column_key
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.choices import labelled

ONE_CHOICE = re.compile(r"(?:choice|option)_?(?:\d{1,2}|[a-z])(?<!s)")
_LABEL = re.compile(
    r"(?i)(?:(?:the )?(?:answer|option|choice)(?: is|:)?[ _]?)?[(\[]?([a-z]|\d\d?|[iv]{2,4})[)\].:]{0,2}"
)
_LABEL_ALONE = re.compile(r"(?i)\(?[a-z][.)]")
_INLINE_LABEL = re.compile(r"(?:^|(?<=[\s,;|?]))(?:[(\[](\w)[)\]][.:]?|(\w)[.):]\s)")
_TEXTS = ("text", "texts", "choices", "options", "choice", "option", "answer", "content", "value")
_LABELS = ("label", "labels", "letter", "key", "id")
_SCORES = ("correct", "is_correct", "iscorrect", "is_answer", "isanswer", "score", "scores", "labels")
_FLAGS = {"true": 1, "yes": 1, "1": 1, "1.0": 1, "false": 0, "no": 0, "0": 0, "0.0": 0}
_EMPTY_COLUMN = ("-", "N/A", "n/a")


@dataclass(frozen=True, slots=True)
class Choices:
    slots: tuple[str | None, ...] = ()
    """Bare texts. An empty option keeps its place, so that letters and indexes name what they did in the file."""
    labels: Mapping[str, int] = field(default_factory=dict)
    """The file's own labels, in capitals, with their slots."""
    marked: tuple[int, ...] | None = None
    """The slots that the options themselves mark as right, if they bear marks."""

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(filter(None, self.slots))

    def slot_of(self, answer: str) -> int | None:
        """The slot that a label such as "B" or "(b)" names."""
        name = column_key(answer).upper() if answer[0].isalpha() else None
        if own := next((label for label in (label_in(answer), name) if label in self.labels), None):
            return self.labels[own]
        return None if "A" in self.labels or "B" in self.labels else lettered(answer, len(self.slots))

    def check(self) -> None:
        seen: dict[str, str] = {}
        for text in self.texts:
            if (key := as_read(text)) in seen:
                raise InputError(
                    f"The options {quoted(seen[key])} and {quoted(text)} read the same. Reword or remove one of them."
                )
            seen[key] = text


def as_read(option: str) -> str:
    """Without what tells no two options apart: case, spacing, a final full stop and articles."""
    words = " ".join(re.findall(r"\w+|\S", re.sub(r"(?<!\.)\.$", "", option.casefold())))
    return re.sub(r"\b(?:the|an?) (?=\w)", "", words)


def is_flag(value: Any) -> bool:
    return str(value).casefold() in _FLAGS


def flags_in(value: Any) -> set[str]:
    """The keys that flag some entries of a list and not others, like [{"text": ..., "correct": true}, ...]."""
    value = unflattened(value)
    if isinstance(value, list) and all(isinstance(each, dict) for each in value):
        value = {key: [each.get(key) or 0 for each in value] for each in value for key in each}
    lists = value.items() if isinstance(value, dict) else ()
    flags = {key: {_FLAGS.get(str(x).casefold()) for x in each} for key, each in lists if isinstance(each, list)}
    return {column_key(key) for key in flags if flags[key] == {0, 1}} - {*_TEXTS, "id", "idx", "answer_id"}


def bears_marks(value: Any) -> bool:
    """Whether a list says which of its entries are right."""
    return not flags_in(value).isdisjoint([*_SCORES, "label"])


def label_in(answer: str) -> str | None:
    return label[1].upper() if (label := _LABEL.fullmatch(answer)) else None


def lettered(answer: str, options: int) -> int | None:
    """The place of the option that an answer such as "B" or "(b)" names."""
    letters = list(ascii_uppercase[:options])
    return letters.index(label) if (label := label_in(answer) or "") in letters else None


def in_order(columns: Iterable[str]) -> list[str]:
    """So that option 10 comes after option 9."""
    return sorted(columns, key=lambda name: (int(re.sub(r"\D", "", name) or 0), name[-1]))


def choices(cells: Cells) -> tuple[str, ...]:
    """From `choices`, or a column each, for a prompt that shows the file's own letters."""
    found = from_cell(cells.get("choices"))
    if not found.texts:
        found = from_columns({name: cells[name] for name in in_order(filter(ONE_CHOICE.fullmatch, cells))})
    last = max((at for at, text in enumerate(found.slots) if text), default=-1)
    return tuple(text or "" for text in found.slots[: last + 1])


def from_columns(cells: Cells) -> Choices:
    """A column for each option. Its letter is a label. Its number may not be: some sets count answers from 0."""
    found = _from_texts([None if plain(cell) in _EMPTY_COLUMN else cell for cell in cells.values()])
    ends = [re.sub(r"^.*?(\d+|.)$", r"\1", name).upper() for name in cells]
    lettering = all(end in ascii_uppercase[: len(ends) + 2] for end in ends) and len(set(ends)) == len(ends)
    own = _places(ends) if lettering or ends == [str(number) for number in range(len(ends))] else {}
    names = _places(name.upper() for name in cells if len(name) > 1)
    return Choices(found.slots, names | dict(found.labels or own))


def from_cell(value: Any, scored: bool = False) -> Choices:
    """One cell for all. It is `scored` if its column's name says that the options bear their scores."""
    if (value := unflattened(filled(value))) is None or value in _EMPTY_COLUMN:
        return Choices()
    if isinstance(value, dict):
        found = _from_object(value, scored)
    elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
        found = _from_objects(value, scored)
    elif isinstance(value, list) and value and all(isinstance(each, list) and len(each) == 2 for each in value):
        found = _from_object({str(key): each for key, each in value}, scored)
    else:
        found = _from_texts(value if isinstance(value, list) else _inline(value) or separated(value))
    if len(found.texts) == 1:
        raise InputError(f'"choices" is no list of options: {quoted(found.texts[0])}. Separate them like basket | box.')
    return found


def inline_labels(text: str) -> list[list[re.Match[str]]]:
    """Each series of labels in a text, such as "A." and "B.", in the order in which they begin."""
    series: list[list[re.Match[str]]] = []
    for label in _INLINE_LABEL.finditer(text):
        name = label[1] or label[2]
        for labels in series:
            if ord(name) == ord(labels[0][1] or labels[0][2]) + len(labels):
                labels.append(label)
        # "1" goes on from "0".
        if name in "Aa01" and not (series and series[-1][-1] is label):
            series.append([label])
    return [labels for labels in series if len(labels) > 1]


def _inline(text: str) -> list[str]:
    """The options of "A. vase, B. tin", which may have commas of their own."""
    starts = [label.start() for labels in inline_labels(text)[:1] for label in labels]
    parts = [text[start:end].strip(" \n,;|") for start, end in zip(starts, [*starts[1:], None], strict=False)]
    whole = not any(mark in part for part in parts for mark in "|\n")
    return parts if starts[:1] == [0] and whole else []


def _from_texts(values: Sequence[Any]) -> Choices:
    if any(isinstance(value, list | dict) for value in values):
        raise InputError('"choices" is no list of texts. Write it like ["basket", "box"].')
    slots = list(map(filled, values))
    worded = {at: text for at, text in enumerate(slots) if text and not _LABEL_ALONE.fullmatch(text)}
    if not (texts := labelled(list(worded.values()))):
        return Choices(tuple(slots))
    bare = dict(zip(worded, map(filled, texts.values()), strict=True))
    return Choices(tuple(map(bare.get, range(len(slots)))), dict(zip(texts, worded, strict=True)))


def _from_object(value: dict[Any, Any], scored: bool) -> Choices:
    """{"text": [...], "label": [...]}, {"A": "vase", ...} or {"vase": 0, ...}."""
    lists = {column_key(key): each for key, each in value.items() if isinstance(each, list)}
    if texts := next((lists[key] for key in _TEXTS if key in lists), None):
        return _from_objects(
            [{key: each[at] for key, each in lists.items() if at < len(each)} for at in range(len(texts))], scored
        )
    given = {str(key): each for key, each in value.items() if each is not None}
    labels = [label_in(str(key)) for key in value]
    by_label = all(labels) and not {"A", "B", "0", "1", "I"}.isdisjoint(labels)
    if given and all(isinstance(each, int | float) for each in given.values()) and (scored or not by_label):
        found = _from_texts(list(given))
        return Choices(found.slots, found.labels, _best(list(given.values())))
    found = _from_texts(list(value.values()))
    names = [label or column_key(key).upper() for label, key in zip(labels, value, strict=True)]
    return Choices(found.slots, _places(names))


def _from_objects(values: Sequence[Any], scored: bool) -> Choices:
    """[{"label": "A", "text": "vase"}, ...] or [{"text": "vase", "correct": false}, ...]."""
    rows = [{column_key(key): each for key, each in row.items()} if isinstance(row, dict) else {} for row in values]

    def under(keys: Sequence[str]) -> list[list[Any]]:
        return [[row.get(key) for row in rows] for key in keys if any(key in row for row in rows)]

    if not (texts := under(_TEXTS)):
        if all(len(row) == 1 for row in rows):
            return _from_object({key: each for row in values for key, each in row.items()}, scored=False)
        raise InputError('The options have no "text". Write each like {"label": "A", "text": "basket"}.')
    found = _from_texts(texts[0])
    named = ([label_in(str(plain(each))) or column_key(each).upper() for each in column] for column in under(_LABELS))
    labels = next((_places(names) for names in named if len(set(names)) == len(rows)), found.labels)
    # Under "label", numbers that count the options are no marks.
    marks = under(_SCORES) + [column for column in under(["label"]) if scored or sorted(map(str, column)) != ["0", "1"]]
    flags = ([_FLAGS.get(str(each or 0).casefold(), -1) for each in column] for column in marks)
    scores = next((column for column in flags if -1 not in column), None)
    return Choices(found.slots, labels, _best(scores) if scores else None)


def _best(scores: Sequence[float]) -> tuple[int, ...]:
    return tuple(at for at, score in enumerate(scores) if score == max(scores) > 0)


def _places(labels: Iterable[str]) -> dict[str, int]:
    return {label: at for at, label in enumerate(labels)}
