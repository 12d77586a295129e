"""Where people and nouns stand in a sentence. The writer records this, and the PBM learns it."""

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
