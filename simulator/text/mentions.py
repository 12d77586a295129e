"""Where people and nouns stand in a sentence. The writer records this, and the PBM learns it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple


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
