"""One variant of a script, as plain text with the labels of one fact. Also finds a script's faults."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from doxa.simulator.annotation import Annotation, Awareness, PersonLabel, QuestionType, ValueKind, ValueLabel, restored
from doxa.simulator.scripts.marks import Mark, believers, unmark
from doxa.simulator.scripts.script import Script, ScriptFact, parse_script
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.answers import answer_key
from doxa.simulator.text.sentences import split_sentences

_GONE = 0
"""The number under which `gone` marks are gathered."""


@dataclass(slots=True)
class _Value:
    span: Mark | None = None
    kind: ValueKind = ValueKind.REAL
    same_as: int | None = None
    roles: dict[str, tuple[Awareness, int | None]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Variant:
    """In `labels`, a value is named by the first number that has it."""

    steps: tuple[str, ...]
    people: tuple[Mark, ...]
    """Offsets are into the steps joined by spaces."""
    labels: tuple[ValueLabel, ...]
    spans: tuple[Mark, ...]
    """The words of each label. An empty place, which comes last, has none."""
    names: dict[int, str]
    """For each number, its value's name."""

    def beliefs(self, chain: Sequence[str], at_start: bool = False) -> list[str | None]:
        asks = QuestionType.FIRST if at_start else QuestionType.VALUE
        return list(Annotation(len(self.steps), self.labels, (), tuple(chain), asks).reading(self.steps).beliefs)


def tell(script: Script, letter: str, fact: ScriptFact) -> Variant:
    marked = unmark(" ".join(line for letters, line in script.lines if letter in letters or not letters), script.cast)
    steps = split_sentences(marked.text)
    if " ".join(steps) != marked.text:
        raise InputError("The text changes when it is cut into sentences. Use straight quotes, and no list marks.")
    ends = list(accumulate(len(step) + 1 for step in steps))
    values = _values(marked.braces, ends, script)
    worded = sorted((value.span, n) for n, value in values.items() if value.span and n in fact.numbers)
    labels: list[ValueLabel] = []
    names: dict[int, str] = {}
    by_words: dict[str, str] = {}
    for span, number in worded:
        value, step = values[number], bisect_right(ends, span.start)
        words = answer_key(marked.text[span.start : span.end])
        if value.kind is ValueKind.BACK:
            name = restored([(earlier.value, earlier.kind) for earlier in labels]) or str(number)
        elif value.same_as is not None:
            name = names.get(value.same_as, str(value.same_as))
            by_words.setdefault(words, name)
        else:
            name = by_words.setdefault(words, str(number))
        names[number] = name
        # Nobody can learn of a value before the text gives it, so hindsight moves to that step.
        people = {who: PersonLabel(role, max(step, when or 0)) for who, (role, when) in value.roles.items()}
        labels.append(ValueLabel(name, value.kind, step, people))
    if _GONE in values and fact is script.facts[0]:
        finders = {who: PersonLabel(Awareness.SECRET, when or 0) for who, (_, when) in values[_GONE].roles.items()}
        labels.append(ValueLabel(None, ValueKind.CLAIM, 0, finders))
    spans = tuple(span for span, _ in worded)
    return Variant(tuple(steps), tuple(marked.people), tuple(labels), spans, names)


def _values(braces: list[Mark], ends: list[int], script: Script) -> dict[int, _Value]:
    """What the marks say of each number. `ends` are the offsets at which the steps end."""
    values: defaultdict[int, _Value] = defaultdict(_Value)
    for span in braces:
        _note(values, span, bisect_right(ends, max(0, span.end - 1)), script)
    if unworded := [number for number, value in values.items() if number != _GONE and value.span is None]:
        raise InputError(f"Number {unworded[0]} has no words in square brackets in this variant.")
    if stray := values.keys() - {_GONE}.union(*(each.numbers for each in script.facts)):
        raise InputError(f"No `about` lists number {min(stray)}.")
    return values


def _note(values: defaultdict[int, _Value], span: Mark, step: int, script: Script) -> None:
    number, *words = span.note.replace(",", " ").split() or [""]
    if number != "gone" and not number.isdecimal():
        raise InputError(f"{quoted('{' + span.note + '}')} should start with a number or `gone`.")
    value = values[_GONE if number == "gone" else int(number)]
    worded = span.start < span.end
    if worded and value.span:
        raise InputError(f"Number {number} marks two phrases in this variant.")
    value.span = span if worded else value.span
    when = step if "now" in words or number == "gone" else None
    for word in words:
        who, _, role = word.partition(":")
        if who in script.cast and (not role or role.upper() in Awareness.__members__):
            if not (worded and who in value.roles):
                value.roles[who] = Awareness[role.upper() or "OPEN"], when
        elif word.upper() in ValueKind.__members__:
            value.kind = ValueKind[word.upper()]
        elif word[0] == "=" and word[1:].isdecimal():
            value.same_as = int(word[1:])
        elif word != "now":
            raise InputError(f"{quoted(word)} in {quoted('{' + span.note + '}')} is no mark, and nobody in the cast.")


def faults(source: str) -> Iterator[str]:
    try:
        script = parse_script(source)
        for fact in script.facts:
            for sort, question in fact.questions:
                if sort != "other":
                    believers(unmark(question, script.cast, question=True))
    except InputError as fault:
        yield str(fault)
        return
    for variant in script.expected:
        try:
            _check_variant(script, variant)
        except InputError as fault:
            yield f"({variant}) {fault}"


def _check_variant(script: Script, letter: str) -> None:
    variant, *_ = [tell(script, letter, fact) for fact in script.facts]
    expected = script.expected[letter]
    found = variant.beliefs(["A"])[-1] or "?"
    if found != (expected if expected == "?" else variant.names.get(int(expected), expected)):
        raise InputError(f"`expect:` says {expected}, but by the marks A believes {found}.")
