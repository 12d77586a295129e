"""A study of projection: what was asked, and how people rated it. Ratings run from 0 to 1."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

BINS = 10
POLAR, PRIOR = "polar", "prior"
"""In place of a verb: the bare question, and the task of rating the content's prior."""


class Fact(NamedTuple):
    item: str
    prior_type: str


class Cell(NamedTuple):
    item: str
    prior_type: str
    verb: str
    negated: bool = False

    @property
    def fact(self) -> Fact:
        return Fact(self.item, self.prior_type)

    @property
    def id(self) -> str:
        return "/".join([*self[:3], "not_p" if self.negated else "p"])


class Trial(NamedTuple):
    participant: str
    cell: Cell
    rating: float
    """Of the clause as it is embedded."""


class Verb(NamedTuple):
    """It can be used where the degree of belief is over a threshold that is drawn from Beta(a, b)."""

    a: float
    b: float
    weight: float
    """The probability that the main clause is at issue."""


PUBLISHED_VERBS = {"know": Verb(20, 1, 0.85), "think": Verb(0.1, 20, 0.70)}

Ratings = Mapping[Cell, float | None]


@dataclass(frozen=True, slots=True)
class Study:
    prompts: Mapping[Cell, str]
    trials: list[Trial]
    """Those that the predictors are scored on."""
    fitted: list[Trial]
    """Those that RSA's parameters are fitted to."""
    held_out: frozenset[str]
    prior_counts: Mapping[Fact, list[float]]
    prior_means: Mapping[Fact, float]
    verbs: Mapping[str, Verb]
    recorded: Mapping[str, Ratings] = field(default_factory=dict)
    recorded_rsa: Ratings | None = None
    notes: tuple[str, ...] = ()


def bin_of(rating: float) -> int:
    return min(math.floor(BINS * rating), BINS - 1)


def counted(ratings: Iterable[float]) -> list[float]:
    counts = [0.0] * BINS
    for rating in ratings:
        counts[bin_of(rating)] += 1
    return counts
