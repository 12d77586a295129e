"""Which of the two networks for prose answers a short story. They were trained apart, so each checks the other."""

from dataclasses import replace

from doxa.simulator.problem import Problem
from doxa.simulator.query import ValueOf
from doxa.simulator.reader import options
from doxa.simulator.text.turns import turns
from doxa.verifier.protocol import PASS_MARK
from doxa.verifier.scorer import PBMScorer

_MOST_WORDS = 280
_HEAD_START, _NEARLY_SURE = 0.05, 0.97
_DISAGREEMENT = "The PBM's two readings of this story do not agree on the answer."


def is_short_story(problem: Problem) -> bool:
    """The prose network has met nothing else."""
    is_short = sum(len(step.split()) for step in problem.steps) <= _MOST_WORDS
    return is_short and not any(turn.speaker for turn in turns(problem.steps))


def preferred(problem: Problem, prose: PBMScorer, reader: PBMScorer) -> PBMScorer:
    """The prose network is the better on the value of one fact. On other questions it is often sure and wrong."""
    if prose.out_of_scope:
        return reader
    (answer, chance), (rival, rival_chance) = _best(prose, problem), _best(reader, problem)
    needed = rival_chance - _HEAD_START if isinstance(prose.reading.query, ValueOf) else _NEARLY_SURE
    if chance * (prose.certainty or 0) > needed:
        return _checked(prose, reader.probability(answer, -1))
    return _checked(reader, 1.0 if chance <= _NEARLY_SURE else prose.probability(rival, -1))


def _best(scorer: PBMScorer, problem: Problem) -> tuple[str | None, float]:
    offered = options(scorer.reading, problem.choices)[-1]
    return max(((answer, scorer.probability(answer, -1)) for answer in offered), key=lambda each: each[1])


def _checked(scorer: PBMScorer, support: float) -> PBMScorer:
    return scorer if support >= PASS_MARK else replace(scorer, out_of_scope=scorer.out_of_scope or _DISAGREEMENT)
