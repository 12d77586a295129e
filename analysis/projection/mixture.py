"""The mixture RSA model of Pan and Bergen (2025), computed exactly.

Parameters are arrays whose last axis is (alpha, the cost of embedding, the cost of negation).
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc, softmax

from doxa.analysis.projection.study import BINS, POLAR, Cell, Fact, Verb

Array = NDArray[np.float64]

EDGES = np.linspace(0, 1, BINS + 1)
VALUES = EDGES[1:]
"""A bin stands for its upper edge."""

_POLAR_WEIGHT, _POLAR_JUMP = 0.1, 0.1
_NOISE, _EMPTY_BIN, _LEAST = 1e-4, 1e-8, 1e-300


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
