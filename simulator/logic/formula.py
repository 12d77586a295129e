"""The language. Combine formulas with `~`, `&` and `|`."""

from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Formula:
    def __invert__(self) -> "Formula":
        return Not(self)

    def __and__(self, other: "Formula") -> "Formula":
        return And((self, other))

    def __or__(self, other: "Formula") -> "Formula":
        return Or((self, other))


@dataclass(frozen=True, slots=True)
class Atom(Formula):
    name: Hashable


@dataclass(frozen=True, slots=True)
class Not(Formula):
    formula: Formula


@dataclass(frozen=True, slots=True)
class And(Formula):
    formulas: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class Or(Formula):
    formulas: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class Believes(Formula):
    """True in every world that the agent considers possible."""

    agent: str
    formula: Formula


@dataclass(frozen=True, slots=True)
class Knows(Formula):
    """Believed and true. In an S5 model, which has no false beliefs, that is the usual K."""

    agent: str
    formula: Formula


@dataclass(frozen=True, slots=True)
class CommonBelief(Formula):
    """Each believes it, each believes that each believes it, and so on."""

    agents: frozenset[str]
    formula: Formula


@dataclass(frozen=True, slots=True)
class CommonKnowledge(Formula):
    """Common belief that is also true."""

    agents: frozenset[str]
    formula: Formula


@dataclass(frozen=True, slots=True)
class AfterAnnouncing(Formula):
    """[!announcement] formula: vacuously true where the announcement is false."""

    announcement: Formula
    formula: Formula


TRUE: Formula = And(())
FALSE: Formula = Or(())


def knows_whether(agent: str, formula: Formula) -> Formula:
    return Knows(agent, formula) | Knows(agent, ~formula)
