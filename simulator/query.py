"""A question as any reader gives it.

    Where does Ann think the key is?        ValueOf(("Ann",), key)
    Where was it before she left?           ValueOf((), key, Before((leaving,)))
    Does Bob think it is in the box?        Holds(Believes("Bob", Is(key, ("box",))))
    Who doesn't know where it is?           Who(~KnowsValue(WHO, key))
    When did Bob learn where it is?         When(KnowsValue("Bob", key))

Statements are formulas of the logic, over the three that are defined here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

from doxa.simulator.logic import formula as f
from doxa.simulator.logic.formula import Formula
from doxa.simulator.story import Chain, Fact, Span

WHO = "?"
"""In a `Who`, stands for each person in turn."""


@dataclass(frozen=True, slots=True)
class Is(Formula):
    """The fact has one of these values, given in words."""

    fact: Fact
    values: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class KnowsValue(Formula):
    """The agent believes in the value that the fact has."""

    agent: str
    fact: Fact


@dataclass(frozen=True, slots=True)
class Mistaken(Formula):
    """The agent believes in a value that the fact does not have. Having no belief is no mistake."""

    agent: str
    fact: Fact


@dataclass(frozen=True, slots=True)
class Before:
    """Just before what these words tell. If they fit several places, the answer must be the same at each."""

    spans: tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class After:
    spans: tuple[Span, ...]


Time = Literal["start", "end"] | Before | After
"""The start is when the chain first has a belief about the fact."""


@dataclass(frozen=True, slots=True)
class ValueOf:
    chain: Chain
    fact: Fact
    at: Time = "end"
    detail: Literal["room", "container"] | None = None
    """For a place, the part of it that is wanted. Otherwise it is the most specific."""


@dataclass(frozen=True, slots=True)
class _Statement:
    formula: Formula
    at: Time = "end"

    @property
    def fact(self) -> Fact:
        """The first that it speaks of."""
        return next(subjects(self.formula))[1]

    @property
    def chain(self) -> Chain:
        return tuple(person for person in next(subjects(self.formula))[0] if person != WHO)


@dataclass(frozen=True, slots=True)
class Holds(_Statement):
    replies: tuple[str, str] = ("yes", "no")


@dataclass(frozen=True, slots=True)
class Who(_Statement):
    """The people of whom the formula is true."""

    among: tuple[str, ...] = ()
    """By default, everyone."""


@dataclass(frozen=True, slots=True)
class When(_Statement):
    """The step that last made the formula true."""


Query = ValueOf | Holds | Who | When


def believed(chain: Sequence[str], formula: Formula) -> Formula:
    """That chain[0] believes that chain[1] believes ... the formula."""
    return reduce(lambda inner, person: f.Believes(person, inner), reversed(chain), formula)


def subjects(formula: Formula, chain: Chain = ()) -> Iterator[tuple[Chain, Fact]]:
    """Each fact that the formula speaks of, with its believers."""
    match formula:
        case Is(fact):
            yield chain, fact
        case KnowsValue(agent, fact) | Mistaken(agent, fact):
            yield (*chain, agent), fact
        case f.Believes(agent, inner) | f.Knows(agent, inner):
            yield from subjects(inner, (*chain, agent))
        case f.Not(inner) | f.CommonBelief(_, inner) | f.CommonKnowledge(_, inner):
            yield from subjects(inner, chain)
        case f.And(parts) | f.Or(parts):
            yield from (subject for part in parts for subject in subjects(part, chain))
