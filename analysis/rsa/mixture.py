"""The mixture RSA model of Pan and Bergen (2025), computed exactly, and its fit to people's ratings.

Parameters are arrays whose last axis is (alpha, the cost of embedding, the cost of negation).
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq, minimize
from scipy.special import betainc, softmax

from doxa.analysis.rsa.study import BINS, POLAR, Cell, Fact, Trial, Verb, counted

Array = NDArray[np.float64]

EDGES = np.linspace(0, 1, BINS + 1)
VALUES = EDGES[1:]
"""A bin stands for its upper edge."""

_POLAR_WEIGHT, _POLAR_JUMP = 0.1, 0.1
_NOISE, _EMPTY_BIN, _LEAST = 1e-4, 1e-8, 1e-300

BOUNDS = {"alpha": (0.0, 10.0), "embedding_cost": (0.0, 4.0), "negation_cost": (0.0, 4.0)}
_STARTS = ((0.5, 2, 0.5), (2, 0.5, 2), (6, 3, 1))
_NEGLIGIBLE, _STEPS = 9, 30


class Mixture:
    def __init__(self, verbs: Mapping[str, Verb]) -> None:
        self.utterances = [*((name, negated) for name in verbs for negated in (False, True)), (POLAR, False)]
        usable = [_usable(verb)[::step] for verb in verbs.values() for step in (1, -1)] + [_usable_polar()]
        self.literal: Array = np.stack([each / each.sum() for each in usable]).clip(_LEAST)
        """As (utterances, bins)."""
        self.weights = np.array([*(verb.weight for verb in verbs.values() for _ in "pn"), _POLAR_WEIGHT])
        self._costly = np.array([(name != POLAR, negated) for name, negated in self.utterances], float)

    def speaker(self, parameters: ArrayLike) -> Array:
        """As (..., utterances, bins)."""
        parameters = np.asarray(parameters, float)
        utility = np.log(self.literal) - (parameters[..., 1:] @ self._costly.T)[..., None]
        chances: Array = softmax(parameters[..., :1, None] * utility, axis=-2)
        return chances

    def listener(self, parameters: ArrayLike, cells: Sequence[Cell], priors: Mapping[Fact, Array]) -> Array:
        """As (..., cells, bins)."""
        said = [self.utterances.index((cell.verb, cell.negated and cell.verb != POLAR)) for cell in cells]
        weights, believed = self.weights[said, None], np.stack([priors[cell.fact] for cell in cells])
        mixed = _NOISE + (1 - _NOISE) * (weights * self.speaker(parameters)[..., said, :] + (1 - weights) * believed)
        chances: Array = mixed / mixed.sum(-1, keepdims=True)
        return chances

    def predictions(
        self, parameters: ArrayLike, cells: Sequence[Cell], priors: Mapping[Fact, Array]
    ) -> dict[Cell, float]:
        """Of the clause as it is embedded, for the cells that have a known verb and a prior."""
        verbs = {name for name, _ in self.utterances}
        known = [cell for cell in cells if cell.verb in verbs and cell.fact in priors]
        beliefs = (self.listener(parameters, known, priors) @ VALUES).tolist() if known else []
        return {cell: 1 - belief if cell.negated else belief for cell, belief in zip(known, beliefs, strict=True)}


def prior_of_counts(counts: Sequence[float]) -> Array:
    shares: Array = np.maximum(np.divide(counts, sum(counts)), _EMPTY_BIN)
    return shares


def prior_of_rating(rating: float) -> Array:
    """Shared between the two bins whose middles it lies between. A prediction depends only on the prior's mean."""
    shares: Array = np.maximum(1 - abs(np.arange(BINS) - np.clip(BINS * rating - 0.5, 0, BINS - 1)), 0)
    return shares


def _usable(verb: Verb) -> Array:
    """The threshold's distribution function, integrated over each bin."""
    a, b = verb.a, verb.b
    integral: Array = EDGES * betainc(a, b, EDGES) - a / (a + b) * betainc(a + 1, b, EDGES)
    return np.diff(integral)


def _usable_polar() -> Array:
    distance = abs(EDGES - 0.5)
    near, far = np.minimum(distance, _POLAR_JUMP), np.maximum(distance, _POLAR_JUMP)
    integral: Array = np.sign(EDGES - 0.5) * (distance - near**3 / 3 - (far**1.1 - _POLAR_JUMP**1.1) / 1.1)
    return np.diff(integral)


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
    """The three parameters by maximum likelihood, and their posterior under flat priors, on a grid."""
    best = min((_maximise(likelihood, start, list(BOUNDS.values())) for start in _STARTS), key=lambda found: found.fun)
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


def _maximise(likelihood: Likelihood, start: Any, bounds: Sequence[tuple[float, float]]) -> Any:
    return minimize(lambda parameters: -likelihood(parameters), start, method="L-BFGS-B", bounds=bounds, tol=1e-11)


def _plausible(likelihood: Likelihood, best: Any, at: int) -> tuple[float, float]:
    """The ends beyond which this parameter is negligibly likely, whatever the other two are."""

    def shortfall(value: float) -> float:
        bounds = [(value, value) if place == at else ends for place, ends in enumerate(BOUNDS.values())]
        start = np.where(np.arange(len(bounds)) == at, value, best.x)
        return float(_maximise(likelihood, start, bounds).fun - best.fun - _NEGLIGIBLE)

    ends = list(BOUNDS.values())[at]
    low, high = (end if shortfall(end) <= 0 else brentq(shortfall, best.x[at], end, xtol=1e-3) for end in ends)
    return low, high
