"""How much each network counts, how often the pooled answer is right, and from where it may be verified."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logsumexp, softmax

from doxa.verifier.checkpoint import PanelCard
from doxa.verifier.panel.ballot import ENTAILMENT, PROSE, READER, Ballot

Numbers = NDArray[np.float64]
_USUAL = np.array([0.5, 0.3, 0.8, 0.0])
"""The weights of a group with few ballots."""
_PULL = 3.0
_ENOUGH_TRIALS, _LEAST_SUPPORT = 500, 60
_PRECISION = {"short": 0.99, "long": 0.97}
_SUREST = 6.0


@dataclass(frozen=True, slots=True)
class Trial:
    """A ballot whose right answers are known."""

    ballot: Ballot
    rights: Sequence[bool]
    is_in_doubt: bool
    """A check blocks `verified`, whatever the confidence."""


def pooled(card: PanelCard, ballot: Ballot) -> Numbers:
    """A weighted product of the networks' chances."""
    chances: Numbers = softmax(ballot.features @ np.array(card.weights.get(ballot.group, _USUAL)))
    return chances


def confidence(card: PanelCard, ballot: Ballot, is_in_doubt: bool) -> float | None:
    """That the pooled answer is right."""
    return float(expit(_signs(card, ballot, is_in_doubt) @ card.confidence)) if card.confidence else None


def length(ballot: Ballot) -> str:
    return "short" if ballot.is_short else "long"


def fit_weights(trials: Sequence[tuple[Ballot, Sequence[bool]]]) -> PanelCard:
    groups = defaultdict(list)
    for ballot, rights in trials:
        if any(rights):
            groups[ballot.group].append((ballot.features, np.array(rights)))
    return PanelCard(weights={group: _weights(each).round(3).tolist() for group, each in sorted(groups.items())})


def calibrated(card: PanelCard, trials: Sequence[Trial]) -> PanelCard:
    """The pooled answer is what a perfect search would select, so this allows for any search."""
    if len(trials) < _ENOUGH_TRIALS:
        return card
    signs = np.array([_signs(card, each.ballot, each.is_in_doubt) for each in trials])
    rights = np.array([each.rights[int(pooled(card, each.ballot).argmax())] for each in trials])

    def loss(weights: Numbers) -> float:
        return float(np.logaddexp(0, (1 - 2 * rights) * (signs @ weights)).sum() + weights @ weights / 2)

    weights = minimize(loss, np.zeros(signs.shape[1])).x.round(3)
    thresholds = {}
    for kind, precision in _PRECISION.items():
        counted = np.array([length(each.ballot) == kind and not each.is_in_doubt for each in trials])
        if threshold := _threshold(expit(signs[counted] @ weights), rights[counted], precision):
            thresholds[kind] = threshold
    return card.model_copy(update={"confidence": weights.tolist(), "thresholds": thresholds, "trials": len(trials)})


def _weights(ballots: Sequence[tuple[Numbers, NDArray[np.bool_]]]) -> Numbers:
    width = max(len(rights) for _, rights in ballots)
    features = np.stack([np.pad(own, ((0, width - len(own)), (0, 0))) for own, _ in ballots])
    real = np.arange(width) < np.array([[len(own)] for own, _ in ballots])
    right = np.stack([np.pad(own, (0, width - len(own))) for _, own in ballots])

    def loss(weights: Numbers) -> float:
        chances = log_softmax(np.where(real, features @ weights, -1e4), 1)
        return float(_PULL * ((weights - _USUAL) ** 2).sum() - logsumexp(np.where(right, chances, -1e4), 1).sum())

    found: Numbers = minimize(loss, _USUAL, bounds=[(0, None)] * 3 + [(None, None)]).x
    return found


def _signs(card: PanelCard, ballot: Ballot, is_in_doubt: bool) -> Numbers:
    """What tells a right answer from a wrong one. An open question's right answer may not be on the ballot at all."""
    chances = pooled(card, ballot)
    best, is_open = int(chances.argmax()), ballot.form == "open"
    margin = min(_SUREST, np.log(chances[best] + 1e-9) - np.log(1 - chances[best] + 1e-9))
    support, is_empty = ballot.chances[best], ballot.features[best, -1]
    follows = np.nan_to_num(ballot.follows[best]).clip(-_SUREST, _SUREST)
    agreement = support[READER], np.nan_to_num(support[PROSE] - 0.5), np.nan_to_num(support[ENTAILMENT] - 0.5)
    kind = is_open, is_open * is_empty, ballot.is_other, ballot.is_short, is_in_doubt, ballot.certainty
    return np.array([1, margin, is_open * margin, follows, is_open * follows, *agreement, *kind], float)


def _threshold(confidences: Numbers, rights: NDArray[np.bool_], precision: float) -> float | None:
    """The lowest from which enough answers are right. One wrong answer is added, so that luck does not set it."""
    order = np.argsort(-confidences)
    counts = np.arange(1, len(order) + 1)
    safe = (np.cumsum(rights[order]) >= precision * (counts + 1)) & (counts >= _LEAST_SUPPORT)
    safe &= np.cumsum(confidences[order]) >= (2 * precision - 1) * counts
    return round(float(confidences[order][safe][-1]), 4) if safe.any() else None
