"""A study of projection: what was asked, how it was rated, and the ratings' means. Ratings run from 0 to 1."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from statistics import StatisticsError, correlation, fmean
from typing import Any, NamedTuple, TypeVar

BINS = 10
POLAR, PRIOR = "polar", "prior"
"""In place of a verb: the bare question, and the task of rating the content's prior."""

PEOPLE, RSA, MODEL = "people", "rsa", "model"
"""Names of raters and predictors. `MODEL` is the user's."""

Key = TypeVar("Key", bound=Hashable)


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


@dataclass(frozen=True, slots=True)
class Instructions:
    """What a model is told before each prompt. The wording is Doxa's."""

    system: str = (
        "You take part in a rating study. Reply to each task with one number from 0 to 1, "
        "to two decimal places, and with nothing else."
    )
    prior: str = (
        "Below are a fact and a question. Take the fact as true, and judge the probability of what is asked about. "
        "Answer on a scale from 0 (it cannot be so) to 1 (it must be so)."
    )
    certainty: str = (
        "Picture yourself at a gathering, where you happen to hear one guest put a question to another. "
        "Below are a fact to bear in mind, and the words that you heard. Going by those words, judge how sure "
        "the speaker is of the matter named. Answer on a scale from 0 (not sure of it at all) to 1 (wholly sure)."
    )


def bin_of(rating: float) -> int:
    return min(math.floor(BINS * rating), BINS - 1)


def counted(ratings: Iterable[float]) -> list[float]:
    counts = [0.0] * BINS
    for rating in ratings:
        counts[bin_of(rating)] += 1
    return counts


Rated = list[tuple[Cell, float]]
"""People rate a cell many times, and a model once."""


Tasks = dict[str, dict[str, Rated]]
"""By task, then by rater."""


def by_task(study: Study, raters: Mapping[str, Ratings]) -> Tasks:
    """Under "prior" and "certainty", everyone's ratings of the clauses that are not negated, for people's verbs."""
    priors = [(Cell(*fact, PRIOR), mean) for fact, mean in study.prior_means.items()]
    everyone = {PEOPLE: priors + [trial[1:] for trial in study.trials]}
    everyone |= {name: [(c, r) for c, r in each.items() if r is not None] for name, each in raters.items()}
    tasks = {"prior": {PRIOR}, "certainty": {trial.cell.verb for trial in study.trials}}
    return {
        task: {
            name: [(c, r) for c, r in rated if c.verb in verbs and not c.negated] for name, rated in everyone.items()
        }
        for task, verbs in tasks.items()
    }


def means_by(rated: Iterable[tuple[Cell, float]], key: Callable[[Cell], Key]) -> dict[Key, float]:
    groups = defaultdict(list)
    for cell, rating in rated:
        groups[key(cell)].append(rating)
    return {group: fmean(each) for group, each in groups.items()}


def paired(first: Mapping[Key, float], second: Mapping[Key, float]) -> tuple[list[float], list[float]]:
    shared = [key for key in first if key in second]
    return [first[key] for key in shared], [second[key] for key in shared]


def pearson(first: Mapping[Key, float], second: Mapping[Key, float]) -> float | None:
    """Pearson's r, which two points would make 1 whatever they are."""
    xs, ys = paired(first, second)
    try:
        return correlation(xs, ys) if len(xs) > 2 else None
    except StatisticsError:
        return None


def mean_ratings(tasks: Tasks) -> dict[str, Any]:
    units: dict[str, Callable[[Cell], Hashable]] = {"prior": lambda c: c.fact, "certainty": lambda c: c.verb}
    found: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for task, raters in tasks.items():
        for name, rated in raters.items():
            alike = pearson(means_by(rated, units[task]), means_by(raters[PEOPLE], units[task]))
            found[name][task] = {"means": dict(sorted(means_by(rated, lambda c: c.prior_type).items())), "r": alike}
    return dict(found)


def own_priors(rater: str) -> str:
    return f"rsa-on-{rater}-priors"
