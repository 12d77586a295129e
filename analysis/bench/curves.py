"""What one pool of samples says about every smaller N, under each way of selecting."""

import math
from collections.abc import Callable, Sequence
from typing import Any, get_args

import numpy as np

from doxa.agent.search.beams import Branch, ranked
from doxa.agent.settings import Aggregate
from doxa.simulator.result import Candidate
from doxa.simulator.text.choices import matching_choice, vote_key

VOTE, CEILING = "majority vote", "any sample is right"
_SUBSAMPLES = 200


def sizes(n: int) -> list[int]:
    return [*(2**power for power in range(math.ceil(math.log2(n)))), n]


def curves(
    pool: Sequence[Candidate], choices: Sequence[str], is_right: Callable[[str | None], bool]
) -> dict[str, list[float]]:
    """For each method, its chance of being right at each of `sizes`. Draws are without replacement, and ties shared."""
    ends = [candidate.steps[-1] for candidate in pool]
    usable = np.array([end.parsed and (not choices or bool(matching_choice(end.belief, choices))) for end in ends])
    right = usable & np.array([is_right(end.belief) for end in ends])
    votes = [vote_key(end.belief, choices) for end in ends]
    keys, first, answer_of = np.unique(votes, return_index=True, return_inverse=True)
    gives = np.eye(len(keys))[answer_of]
    right_answers = np.array([is_right(ends[candidate].belief) for candidate in first])

    def winners_right(support: Any) -> float:
        winners = (support >= support.max(1, keepdims=True) * (1 - 1e-12)) & (support > 0)
        return float(((winners & right_answers).sum(1) / np.maximum(winners.sum(1), 1)).mean())

    samples = np.repeat(np.arange(len(pool)), [candidate.count for candidate in pool])
    # Each order is also taken from evenly spaced starts, so that a small N meets every sample equally often.
    orders = np.random.default_rng(0).permuted(np.tile(samples, (-(-_SUBSAMPLES // len(samples)), 1)), axis=1)
    starts = np.linspace(0, len(samples), min(len(samples), _SUBSAMPLES), endpoint=False).astype(int)
    drawn = np.concatenate([np.roll(orders, -start, axis=1) for start in starts])
    rankings = _rankings(pool) if ends[0].score is not None else {}
    found: dict[str, list[float]] = {}
    for size in sizes(len(samples)):
        draws = np.stack([np.bincount(row[:size], minlength=len(pool)) for row in drawn]) * usable
        chances = {VOTE: winners_right(draws @ gives)}
        for aggregate, (order, weights) in rankings.items():
            best = order[(draws[:, order] > 0).argmax(1)]
            chances[f"Best-of-N, {aggregate}"] = float((right[best] & draws.any(1)).mean())
            chances[f"weighted, {aggregate}"] = winners_right((draws * weights) @ gives)
        chances[CEILING] = float((draws @ right > 0).mean())
        for method, chance in chances.items():
            found.setdefault(method, []).append(round(chance, 4))
    return found


def _rankings(pool: Sequence[Candidate]) -> dict[str, tuple[Any, Any]]:
    """For each aggregation, the traces from best to worst as the search ranks them, and each one's weight."""
    branches = []
    for candidate in pool:
        branch = Branch()
        for step in candidate.steps:
            branch = Branch(branch, step)
            branch.set_score(step.score or 0.0)
        branches.append(branch)
    place, best = {id(branch): at for at, branch in enumerate(branches)}, max(b.log_product for b in branches)
    rankings = {}
    for aggregate in get_args(Aggregate):
        weights = [math.exp(b.log_product - best) if aggregate == "prod" else b.score(aggregate) for b in branches]
        order = np.array([place[id(branch)] for branch in ranked(branches, aggregate)])
        rankings[aggregate] = order, np.maximum(weights, 1e-300)
    return rankings
