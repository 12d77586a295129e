"""The panel's answer as a scorer: the last step's scores are pooled, and the rest come from one network's reading."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from doxa.simulator.problem import Problem
from doxa.simulator.query import ValueOf
from doxa.simulator.result import TraceStep
from doxa.simulator.support.errors import quoted
from doxa.simulator.text.answers import UNKNOWN, answer_key
from doxa.simulator.text.choices import vote_key
from doxa.verifier.calibration import UNCALIBRATED
from doxa.verifier.checkpoint import PanelCard
from doxa.verifier.entailment.scorer import Judge
from doxa.verifier.panel.ballot import ENTAILMENT, PROSE, READER, Ballot, ballot_of, worded_alike
from doxa.verifier.panel.checks import doubts, least_sure
from doxa.verifier.panel.weights import confidence, length, pooled
from doxa.verifier.protocol import PASS_MARK, Verdict
from doxa.verifier.reader.prediction import Prediction
from doxa.verifier.reader.scorer import scorer_of
from doxa.verifier.scorer import PBMScorer

_HEAD_START = 0.05
"""Where the two agree, the prose network's reading is shown, since it also says when someone finds out."""
_NAMES = "the reader", "the prose network", "the entailment network"


@dataclass(frozen=True, slots=True)
class Hearing:
    """What the networks make of one problem, before they are weighed."""

    problem: Problem
    prediction: Prediction
    prose: PBMScorer | None
    ballot: Ballot

    @classmethod
    def of(cls, problem: Problem, prediction: Prediction, prose: PBMScorer | None, judge: Judge) -> "Hearing":
        return cls(problem, prediction, prose, ballot_of(problem, prediction, scorer_of(prediction), prose, judge))


@dataclass(frozen=True, slots=True, kw_only=True)
class PanelScorer(PBMScorer):
    answer: str
    confidence: float | None
    doubt: str | None
    """Why the answer may not be verified."""
    is_in_doubt: bool
    """For another cause than its confidence."""
    is_agreed: bool
    """The reader and the entailment network each prefer the answer."""
    detail: str

    def verdict(self, trace: Sequence[TraceStep]) -> Verdict:
        choices, improvable = list(self.choices), self.is_improvable(trace)
        if vote_key(trace[-1].belief, choices) != vote_key(self.answer, choices):
            return Verdict(None, f"The search did not reach the likeliest answer, {quoted(self.answer)}.", True)
        weakest = min(range(len(trace)), key=lambda at: trace[at].score or 0)
        slip = f"The trace has an unlikely belief at sentence {weakest + 1}." if improvable else None
        return Verdict(self.confidence, self.doubt or slip, improvable, self.detail)


def panel_scorer(hearing: Hearing, card: PanelCard) -> PanelScorer:
    problem, prediction, ballot = hearing.problem, hearing.prediction, hearing.ballot
    chances = pooled(card, ballot)
    best = int(chances.argmax())
    read, support = scorer_of(prediction, ballot.answers[best]), ballot.chances[best]
    lead = read
    if hearing.prose and support[PROSE] > max(PASS_MARK, support[READER] - _HEAD_START) and not ballot.is_other:
        lead = hearing.prose
    answers = _in_words_of(lead, ballot) if lead is not read else ballot.answers
    doubt = read.out_of_scope or next(doubts(problem, prediction, lead.reading, ballot, best), None)
    sureness = confidence(card, ballot, doubt is not None) if not read.out_of_scope or ballot.is_other else None
    needed = card.thresholds.get(length(ballot))
    is_sure = sureness is not None and needed is not None and sureness >= needed
    opinions = (f"{name} {own:.2f}" for name, own in zip(_NAMES, support, strict=True) if not np.isnan(own))
    passing = f"Passing takes a confidence of {needed}." if needed else "No confidence is enough on such a text."
    return PanelScorer(
        **{each.name: getattr(lead, each.name) for each in fields(PBMScorer)}
        | _with_last_step(lead, dict(zip(answers, chances.tolist(), strict=True)), problem),
        answer=answers[best],
        confidence=sureness,
        doubt=doubt or (None if is_sure else least_sure(prediction) if card.confidence else UNCALIBRATED),
        is_in_doubt=doubt is not None,
        is_agreed=not (support[[READER, ENTAILMENT]] < PASS_MARK).any(),
        detail=f"The answer's scores are: {', '.join(opinions)}. {passing}",
    )


def _in_words_of(lead: PBMScorer, ballot: Ballot) -> list[str]:
    named = (each.name for each in lead.reading.story.entities if each.kind == "value")
    values = [name for name in named if not name.startswith(("s ", "'s "))]
    is_worded = ballot.form == "open" and isinstance(lead.reading.query, ValueOf)
    own = [(is_worded and worded_alike(answer, values)) or answer for answer in ballot.answers]
    return [mine if own.count(mine) == 1 else answer for mine, answer in zip(own, ballot.answers, strict=True)]


def _with_last_step(lead: PBMScorer, chances: dict[str, float], problem: Problem) -> dict[str, Any]:
    earlier = len(problem.steps) - 1
    columns = {key: [*column[:-1], 0.0] for key, column in lead.probabilities.items()}
    if lead.reading.query is None:
        columns = {UNKNOWN: [1.0] * earlier + [0.0]}
    for answer, chance in chances.items():
        columns.setdefault(answer_key(answer), [0.0] * (earlier + 1))[-1] += chance
    guesses = tuple(answer for answer in chances if answer != UNKNOWN)
    choices = chances if problem.choices else {}
    return {"probabilities": columns, "choices": choices, "reading": replace(lead.reading, guesses=guesses)}
