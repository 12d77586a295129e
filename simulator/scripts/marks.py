"""Takes the marks out of a script's text, and notes where each stood."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from doxa.simulator.scripts.script import Character
from doxa.simulator.support.errors import InputError, quoted

_MARK = re.compile(r"\[([^\[\]]+)\]\{([^{}]*)\}|\{([^{}]*)\}|([\w']+)\^([A-Z]+)\b")
_GENDERS = dict.fromkeys(["she", "her", "hers", "herself"], "f") | dict.fromkeys(["he", "him", "his", "himself"], "m")
_PRONOUN = re.compile(rf"(?i)\b(?:{'|'.join(_GENDERS)})\b")


class Mark(NamedTuple):
    start: int
    end: int
    note: str


@dataclass(frozen=True, slots=True)
class Marked:
    text: str
    braces: list[Mark]
    """What stood in braces. One that is attached to no words starts where it ends."""
    people: list[Mark]
    """Mentions, with the letters of those meant. Where the text does not settle that, there are none."""


def unmark(source: str, cast: Mapping[str, Character], question: bool = False) -> Marked:
    """The braces of a `question` enclose words."""
    text, braces, people = "", [], []
    position = 0
    for mark in _MARK.finditer(source := " ".join(source.split())):
        text += source[position : mark.start()]
        position = mark.end()
        words = mark[1] or (mark[3] if question else None)
        if words:
            inner = unmark(words, {})
            people += [Mark(len(text) + start, len(text) + end, who) for start, end, who in inner.people if who]
            braces.append(Mark(len(text), len(text + inner.text), mark[2] or ""))
            text += inner.text
        elif mark[4]:
            people.append(Mark(len(text), len(text + mark[4]), mark[5]))
            text += mark[4]
        else:
            text = text.rstrip()
            braces.append(Mark(len(text), len(text), mark[3]))
    text += source[position:]
    if stray := re.search(r"[\[\]{}^]", text):
        raise InputError(f"There is a stray {stray[0]} in {quoted(text[max(0, stray.start() - 25) :])}.")
    return Marked(text, braces, _mentions(text, people, cast))


def believers(question: Marked) -> tuple[str, ...]:
    chain = []
    for start, end, _ in question.braces:
        inside = [span for span in question.people if start <= span.start and span.end <= end]
        longest = max(inside, key=lambda span: (span.end - span.start, span.start), default=None)
        if longest is None or len(longest.note) != 1:
            raise InputError(f"{quoted(question.text[start:end])} in {quoted(question.text)} is not one of the cast.")
        chain.append(longest.note)
    return tuple(chain)


def _mentions(text: str, lettered: list[Mark], cast: Mapping[str, Character]) -> list[Mark]:
    """Longer names go first, so that "her brother" is not taken for "her"."""
    names = sorted(((name, who) for who, person in cast.items() for name in person.names), key=lambda n: -len(n[0]))
    found = []
    for name, who in names:
        # A lone letter is a name only as a capital.
        pattern = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])", re.IGNORECASE if len(name) > 1 else 0)
        found += [Mark(*match.span(), who) for match in pattern.finditer(text)]
    whole = [span for span in found if not any(span[:2] == mark[:2] for mark in lettered)]
    for pronoun in _PRONOUN.finditer(text):
        fitting = [who for who, person in cast.items() if person.gender == _GENDERS[pronoun[0].lower()]]
        lettered = [*lettered, Mark(*pronoun.span(), fitting[0] if len(fitting) == 1 else "")]
    mentions: list[Mark] = []
    for span in whole + lettered:
        if all(span.end <= other.start or other.end <= span.start for other in mentions):
            mentions.append(span)
    return sorted(mentions)
