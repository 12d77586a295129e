"""Accuracy, with 95% Wilson intervals that allow for questions on one story being alike."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import DescrStatsW


def score(grades: Counter[bool | None], effective: float | None = None) -> dict[str, Any]:
    """A grade of None is a question with no gold answer. `effective` is how many independent ones they are worth."""
    right, graded = grades[True], grades[True] + grades[False]
    if not graded:
        return {"n": grades.total(), "accuracy": None, "interval": None}
    size = effective or graded
    ends = proportion_confint(size * right / graded, size, method="wilson")
    return {"n": grades.total(), "accuracy": right / graded, "interval": [round(float(end), 4) for end in ends]}


def clustered_score(grades: Counter[tuple[Hashable, bool | None]]) -> dict[str, Any]:
    """By story and grade. The sample counts for as much as its clustered variance says, and at least one per story."""
    totals: Counter[bool | None] = Counter()
    for (_, grade), count in grades.items():
        totals[grade] += count
    graded = [(story, grade) for story, grade in grades.elements() if grade is not None]
    stories = len({story for story, _ in graded})
    if stories in (1, len(graded)) or not (totals[True] and totals[False]):
        return score(totals, stories)
    share, error = clustered_mean([grade for _, grade in graded], [story for story, _ in graded])
    return score(totals, min(len(graded), max(stories, share * (1 - share) / max(error**2, 1e-12))))


def estimate(values: Sequence[float]) -> dict[str, Any]:
    """The mean of independent values, with its 95% t interval."""
    ends = DescrStatsW(np.array(values, float)).tconfint_mean() if len(values) > 1 else None
    return {"mean": float(np.mean(values)), "interval": ends and [float(end) for end in ends]}


def clustered_mean(values: Sequence[float], stories: Sequence[Hashable]) -> tuple[float, float]:
    """With its standard error. There must be two stories or more."""
    numbers: dict[Hashable, int] = {}
    groups = np.array([numbers.setdefault(story, len(numbers)) for story in stories])
    fit = OLS(np.array(values, float), np.ones(len(values))).fit(cov_type="cluster", cov_kwds={"groups": groups})
    return float(fit.params[0]), float(fit.bse[0])
