"""One variant of a script, as plain text with an account of each matter."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate

from doxa.simulator.accounts import Account, News, Role, Standing, Uptake, restored
from doxa.simulator.scripts.marks import Span, unmark
from doxa.simulator.scripts.script import Matter, Script
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.answers import answer_key
from doxa.simulator.text.sentences import split_sentences

_GONE = 0
"""The number under which `gone` marks are gathered."""


@dataclass(slots=True)
class _Value:
    span: Span | None = None
    standing: Standing = Standing.REAL
    same_as: int | None = None
    roles: dict[str, tuple[Role, int | None]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Telling:
    """In `account`, a value is named by the first number that has it."""

    steps: tuple[str, ...]
    people: tuple[Span, ...]
    """Offsets are into the steps joined by spaces."""
    account: Account
    spans: tuple[Span, ...]
    """The words of each piece of news. An empty place, which comes last, has none."""
    names: dict[int, str]
    """For each number, its value's name."""


def tell(script: Script, variant: str, matter: Matter) -> Telling:
    marked = unmark(" ".join(line for letters, line in script.lines if variant in letters or not letters), script.cast)
    steps = split_sentences(marked.text)
    if " ".join(steps) != marked.text:
        raise InputError("The text changes when it is cut into sentences. Use straight quotes, and no list marks.")
    ends = list(accumulate(len(step) + 1 for step in steps))
    values = _values(marked.braces, ends, script)
    worded = sorted((value.span, n) for n, value in values.items() if value.span and n in matter.numbers)
    news: list[News] = []
    names: dict[int, str] = {}
    by_words: dict[str, str] = {}
    for span, number in worded:
        value, step = values[number], bisect_right(ends, span.start)
        words = answer_key(marked.text[span.start : span.end])
        if value.standing is Standing.BACK:
            name = restored([(earlier.value, earlier.standing) for earlier in news]) or str(number)
        elif value.same_as is not None:
            name = names.get(value.same_as, str(value.same_as))
            by_words.setdefault(words, name)
        else:
            name = by_words.setdefault(words, str(number))
        names[number] = name
        # Nobody can learn of a value before the text gives it, so hindsight moves to that step.
        uptakes = {who: Uptake(role, max(step, when or 0)) for who, (role, when) in value.roles.items()}
        news.append(News(name, value.standing, step, uptakes))
    if _GONE in values and matter is script.matters[0]:
        finders = {who: Uptake(Role.SECRET, when or 0) for who, (_, when) in values[_GONE].roles.items()}
        news.append(News(None, Standing.CLAIM, 0, finders))
    spans = tuple(span for span, _ in worded)
    return Telling(tuple(steps), tuple(marked.people), Account(len(steps), tuple(news)), spans, names)


def _values(braces: list[Span], ends: list[int], script: Script) -> dict[int, _Value]:
    """What the marks say of each number. `ends` are the offsets at which the steps end."""
    values: defaultdict[int, _Value] = defaultdict(_Value)
    for span in braces:
        _note(values, span, bisect_right(ends, max(0, span.end - 1)), script)
    if unworded := [number for number, value in values.items() if number != _GONE and value.span is None]:
        raise InputError(f"Number {unworded[0]} has no words in square brackets in this variant.")
    if stray := values.keys() - {_GONE}.union(*(each.numbers for each in script.matters)):
        raise InputError(f"No `about` lists number {min(stray)}.")
    return values


def _note(values: defaultdict[int, _Value], span: Span, step: int, script: Script) -> None:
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
        if who in script.cast and (not role or role.upper() in Role.__members__):
            if not (worded and who in value.roles):
                value.roles[who] = Role[role.upper() or "OPEN"], when
        elif word.upper() in Standing.__members__:
            value.standing = Standing[word.upper()]
        elif word[0] == "=" and word[1:].isdecimal():
            value.same_as = int(word[1:])
        elif word != "now":
            raise InputError(f"{quoted(word)} in {quoted('{' + span.note + '}')} is no mark, and nobody in the cast.")
