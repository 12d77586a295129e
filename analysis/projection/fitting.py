"""RSA's three parameters by maximum likelihood, and their posterior under flat priors, on a grid."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq, minimize
from scipy.special import softmax

from doxa.analysis.projection.mixture import Array, Mixture
from doxa.analysis.projection.study import Cell, Fact, Trial, counted

BOUNDS = {"alpha": (0.0, 10.0), "embedding_cost": (0.0, 4.0), "negation_cost": (0.0, 4.0)}
_STARTS = ((0.5, 2, 0.5), (2, 0.5, 2), (6, 3, 1))
_NEGLIGIBLE, _STEPS = 9, 30


class Likelihood:
    def __init__(self, mixture: Mixture, trials: Sequence[Trial], priors: Mapping[Fact, Array]) -> None:
        beliefs: defaultdict[Cell, list[float]] = defaultdict(list)
        for trial in trials:
            beliefs[trial.cell].append(1 - trial.rating if trial.cell.negated else trial.rating)
        self.mixture, self.priors, self.cells = mixture, priors, list(beliefs)
        self.counts = np.array(list(map(counted, beliefs.values())))

    def __call__(self, parameters: ArrayLike) -> Any:
        """Its logarithm."""
        return (np.log(self.mixture.listener(parameters, self.cells, self.priors)) * self.counts).sum((-2, -1))


def fit(likelihood: Likelihood) -> dict[str, Any]:
    best = min((_climb(likelihood, start, list(BOUNDS.values())) for start in _STARTS), key=lambda found: found.fun)
    edges = [np.linspace(*_plausible(likelihood, best, at), _STEPS + 1) for at in range(len(BOUNDS))]
    middles = [(each[1:] + each[:-1]) / 2 for each in edges]
    grid = np.stack(np.meshgrid(*middles, indexing="ij"), -1)
    posterior = softmax(np.stack([likelihood(plane) for plane in grid]))
    parameters = {}
    for at, name in enumerate(BOUNDS):
        chances, values = np.moveaxis(posterior, at, 0).sum((1, 2)), middles[at]
        parameters[name] = {
            "estimate": float(best.x[at]),
            "mean": (mean := float(chances @ values)),
            "sd": float(chances @ (values - mean) ** 2) ** 0.5,
            "interval": np.interp([0.025, 0.975], [0, *chances.cumsum()], edges[at]).tolist(),
            "values": values.tolist(),
            "density": (chances / np.diff(edges[at])).tolist(),
        }
    size = int(likelihood.counts.sum())
    return {"n": size, "log_likelihood": -float(best.fun), "converged": bool(best.success), "parameters": parameters}


def _climb(likelihood: Likelihood, start: Any, bounds: Sequence[tuple[float, float]]) -> Any:
    return minimize(lambda parameters: -likelihood(parameters), start, method="L-BFGS-B", bounds=bounds, tol=1e-11)


def _plausible(likelihood: Likelihood, best: Any, at: int) -> tuple[float, float]:
    """The ends beyond which this parameter is negligibly likely, whatever the other two are."""

    def shortfall(value: float) -> float:
        bounds = [(value, value) if place == at else ends for place, ends in enumerate(BOUNDS.values())]
        start = np.where(np.arange(len(bounds)) == at, value, best.x)
        return float(_climb(likelihood, start, bounds).fun - best.fun - _NEGLIGIBLE)

    ends = list(BOUNDS.values())[at]
    low, high = (end if shortfall(end) <= 0 else brentq(shortfall, best.x[at], end, xtol=1e-3) for end in ends)
    return low, high
