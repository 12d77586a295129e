"""A story as any reader gives it: who and what is in it, what happens, and who takes that in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, PlainSerializer

from doxa.simulator.convention import Convention

Chain = tuple[str, ...]
"""Believers, outermost first: (Ann, Bob) is what Ann thinks Bob thinks. The empty chain is reality."""


class Span(NamedTuple):
    """Some of a step's characters, or by default all of them."""

    step: int
    start: int = 0
    end: int | None = None

    def overlaps(self, other: "Span") -> bool:
        ends = (end for end in (self.end, other.end) if end is not None)
        return self.step == other.step and all(max(self.start, other.start) < end for end in ends)


class Entity(NamedTuple):
    name: str
    kind: Literal["person", "thing", "place", "room", "value"]
    """A `value` is any words that may answer the question, where the reader knows no more of them."""
    step: int = 0
    """Where it first comes up."""
    aliases: tuple[str, ...] = ()


class Fact(NamedTuple):
    """Anything to have a belief about: (key, place), (dinner, time), (Juliet, alive)."""

    subject: str
    attribute: str


CLAUSE = "clause"
"""The attribute of a fact whose subject says it all, such as "who broke the vase"."""


class Spot(NamedTuple):
    """Where something is: in the box, on the table, with Anne."""

    relation: str
    holder: str

    @property
    def answer(self) -> str:
        return f"with {self.holder}" if self.relation == "with" else self.holder


Value = Spot | str
GONE = "gone"
"""The place of a thing that was eaten or destroyed. To believe that is not to have no belief."""


def value_words(value: Value | None) -> str | None:
    return value.answer if isinstance(value, Spot) else value


Stance = Literal["accepts", "rejects", "unaware"]


class Access(NamedTuple):
    """How the last of a chain takes an event, as those before them see it."""

    chain: Chain
    stance: Stance


class Audience(NamedTuple):
    """Who takes an event in.

    Each witness does, and whoever is aware of the event thinks that they do. `access` lists the exceptions. A secret
    watcher is no witness but accepts, a distracted witness is unaware, and a liar rejects their own claim.
    """

    witnesses: frozenset[str] = frozenset()
    access: tuple[Access, ...] = ()
    already_knew: frozenset[str] = frozenset()
    """It is no news to these. They see the others learn it, and keep what they have learnt since."""

    @property
    def people(self) -> frozenset[str]:
        return self.witnesses.union(*(access.chain for access in self.access))

    def stance(self, person: str) -> Stance:
        return dict(self.access).get((person,), "accepts" if person in self.witnesses else "unaware")


Facts = Annotated[
    Mapping[Fact, Value | None],
    # JSON has only texts for keys, so these are stored as pairs.
    BeforeValidator(lambda pairs: {tuple(fact): value for fact, value in pairs} if isinstance(pairs, list) else pairs),
    PlainSerializer(lambda facts: list(facts.items())),
]


@dataclass(frozen=True, slots=True)
class Event:
    span: Span
    time: int
    """The order of happening. `span.step` is the order of telling."""
    kind: Literal["change", "observation", "report", "claim"]
    """An observation shows what is so. A report is late news of what was so, and a claim may be false."""
    facts: Facts
    """None takes a belief away and gives no other, as when the expected place is found empty."""
    audience: Audience
    speaker: str | None = None
    emptied: frozenset[Spot] = frozenset()
    """Spots that are seen to hold nothing besides what `facts` puts there."""
    confidence: float = 1.0

    @property
    def is_real(self) -> bool:
        """Whether reality has these values afterwards. To find a place empty tells nothing of where the thing is."""
        return self.kind == "change" or (self.kind == "observation" and None not in self.facts.values())


class Gap(NamedTuple):
    """Words that the reader could not account for."""

    span: Span
    why: str


@dataclass(frozen=True, slots=True)
class Story:
    steps: tuple[str, ...]
    entities: tuple[Entity, ...]
    events: tuple[Event, ...]
    gaps: tuple[Gap, ...] = ()
    convention: Convention = Convention.EVERYDAY
    reader: str = ""
    paraphrases: tuple[str, ...] = ()
    """What each step was taken to say, from a reader that knows more than the events show."""

    @property
    def people(self) -> tuple[str, ...]:
        return tuple(entity.name for entity in self.entities if entity.kind == "person")
