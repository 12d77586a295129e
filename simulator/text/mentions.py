"""Where people and nouns stand in a sentence. The writer records this, and the PBM learns it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from itertools import zip_longest
from typing import NamedTuple

from doxa.simulator.text import lexicon


class Kind(IntEnum):
    PERSON = 0
    THING = 1
    PLACE = 2
    SURFACE = 3
    """A place that things go on rather than in."""


class Mention(NamedTuple):
    start: int
    end: int
    kind: Kind


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    mentions: tuple[Mention, ...]


def noun_key(phrase: str) -> str:
    return " ".join(phrase.casefold().split())


def longer_names(phrase: str, known: Iterable[str]) -> list[str]:
    """The known names that `phrase` may be short for: "key" for "spare key". `red_box` is one word."""
    return [name for name in known if name.endswith(f" {phrase}")]


def is_misspelling(word: str, name: str) -> bool:
    """As "Gerlad" is of Gerald: one letter is added, lost, changed or swapped. Anna is a name of its own."""
    word, name = word.casefold(), name.casefold()
    if word == name or word in lexicon.NAMES or word[0] != name[0] or max(len(word), len(name)) < 5:
        return False
    start = next(at for at, (one, other) in enumerate(zip_longest(word, name)) if one != other)
    typed, meant = word[start:], name[start:]
    return meant in (typed[1:], typed[1::-1] + typed[2:]) or meant[1:] in (typed, typed[1:])
