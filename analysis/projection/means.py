"""People's and models' mean ratings, and how they go together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from statistics import StatisticsError, correlation, fmean
from typing import Any, TypeVar

from doxa.analysis.projection.study import PRIOR, Cell, Ratings, Study

PEOPLE = "people"

Key = TypeVar("Key", bound=Hashable)
Rated = list[tuple[Cell, float]]
"""People rate a cell many times, and a model once."""


def by_task(study: Study, raters: Mapping[str, Ratings]) -> dict[str, dict[str, Rated]]:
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


def likeness(first: Mapping[Key, float], second: Mapping[Key, float]) -> float | None:
    """Pearson's r, which two points would make 1 whatever they are."""
    xs, ys = paired(first, second)
    try:
        return correlation(xs, ys) if len(xs) > 2 else None
    except StatisticsError:
        return None


def described(tasks: Mapping[str, Mapping[str, Rated]]) -> dict[str, Any]:
    units: dict[str, Callable[[Cell], Hashable]] = {"prior": lambda c: c.fact, "certainty": lambda c: c.verb}
    found: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for task, raters in tasks.items():
        for name, rated in raters.items():
            alike = likeness(means_by(rated, units[task]), means_by(raters[PEOPLE], units[task]))
            found[name][task] = {"means": dict(sorted(means_by(rated, lambda c: c.prior_type).items())), "r": alike}
    return dict(found)
