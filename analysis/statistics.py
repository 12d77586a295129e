"""Accuracies and means, with 95% intervals.

statsmodels takes seconds to import, so it is imported where it is used: showing a stored run needs none of it.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 1000


def score(grades: Counter[bool | None], effective: float | None = None) -> dict[str, Any]:
    """Accuracy, with its Wilson interval.

    A grade of None is a question with no gold answer. `effective` is how many independent ones they are worth.
    """
    from statsmodels.stats.proportion import proportion_confint

    right, graded = grades[True], grades[True] + grades[False]
    if not graded:
        return {"n": grades.total(), "accuracy": None, "interval": None}
    size = effective or graded
    ends = proportion_confint(size * right / graded, size, method="wilson")
    counts = {"n": grades.total()} | ({"graded": graded} if grades[None] else {})
    return counts | {"accuracy": right / graded, "interval": [round(float(end), 4) for end in ends]}


def clustered_score(grades: Counter[tuple[Hashable, bool | None]]) -> dict[str, Any]:
    """By story and grade. The sample counts for as much as its clustered variance says, and at least one per story."""
    totals: Counter[bool | None] = Counter()
    for (_, grade), count in grades.items():
        totals[grade] += count
    graded = [(story, grade) for story, grade in grades.elements() if grade is not None]
    stories = Clusters([story for story, _ in graded])
    if stories.count in (1, len(graded)) or not (totals[True] and totals[False]):
        return score(totals, stories.count)
    share, error = totals[True] / len(graded), stories.standard_error([grade for _, grade in graded])
    return score(totals, min(len(graded), max(stories.count, share * (1 - share) / max(error**2, 1e-12))))


def estimate(values: Sequence[float]) -> dict[str, Any]:
    """The mean of independent values, with its t interval."""
    from statsmodels.stats.weightstats import DescrStatsW

    ends = DescrStatsW(np.array(values, float)).tconfint_mean() if len(values) > 1 else None
    return {"mean": float(np.mean(values)), "interval": ends and [float(end) for end in ends]}


class Clusters:
    """Items that share a label, such as a story or a sentence, are not independent.

    Each method takes one value per item, with NaN for an item that does not count.
    """

    def __init__(self, labels: Sequence[Hashable]) -> None:
        # Sorted, so that the bootstrap does not depend on the items' order.
        numbers = {label: number for number, label in enumerate(sorted(set(labels), key=str))}
        self.count, self._numbers = len(numbers), np.array([numbers[label] for label in labels])

    def standard_error(self, values: ArrayLike) -> float:
        """Of the mean. There must be two clusters or more."""
        return float(self._regression(values).bse[0])

    def slope(self, values: ArrayLike, predictor: ArrayLike) -> dict[str, Any] | None:
        """None if the predictor does not vary, or there are under three clusters."""
        counted = ~np.isnan(values) & ~np.isnan(predictor)
        if len(set(np.asarray(predictor)[counted])) < 2 or len(set(self._numbers[counted])) < 3:
            return None
        fit = self._regression(values, predictor)
        return {"mean": float(fit.params[1]), "interval": fit.conf_int()[1].round(6).tolist()}

    def bootstrap(self, values: ArrayLike) -> dict[str, Any]:
        """The mean, with the percentile interval from resampling whole clusters."""
        values = np.asarray(values, float)
        if not (counted := ~np.isnan(values)).any():
            return {"n": 0, "mean": None, "interval": None}
        sums, sizes = (np.bincount(self._numbers, each, self.count) for each in (np.nan_to_num(values), counted))
        totals, drawn = (self._resamples @ np.stack([sums, sizes], 1).astype(np.float32)).T
        ends = np.quantile(totals[drawn > 0] / drawn[drawn > 0], [0.025, 0.975]).astype(float).round(4).tolist()
        return {
            "n": int(sizes.sum()),
            "mean": float(sums.sum() / sizes.sum()),
            "interval": ends if (sizes > 0).sum() > 1 else None,
        }

    @cached_property
    def _resamples(self) -> Any:
        """How often each resample draws each cluster."""
        rng = np.random.default_rng(0)
        draws = (rng.integers(self.count, size=self.count) for _ in range(_RESAMPLES))
        return np.stack([np.bincount(each, minlength=self.count).astype(np.float32) for each in draws])

    def _regression(self, values: ArrayLike, *predictors: ArrayLike) -> Any:
        """Least squares, with cluster-robust errors."""
        from statsmodels.regression.linear_model import OLS

        table = np.column_stack([values, np.ones(len(self._numbers)), *predictors])
        counted = ~np.isnan(table).any(1)
        model = OLS(table[counted, 0], table[counted, 1:])
        return model.fit(cov_type="cluster", cov_kwds={"groups": self._numbers[counted]})
