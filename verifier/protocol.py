"""What the search needs from a verifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep
from doxa.simulator.text.answers import same_answer


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether the selected trace may be called verified."""

    confidence: float | None
    objection: str | None
    """Why not, or None if it may."""
    improvable: bool = False
    """Another trace would score better, so a wider search may help."""
    detail: str | None = None
    """The scores and thresholds behind the objection, for whoever wants them."""


class Scorer(Protocol):
    """A verifier's reading of one problem."""

    def score(self, traces: Sequence[Sequence[TraceStep]]) -> list[float]:
        """For each trace, the probability that its last step is right. A trace may stop early."""

    def verdict(self, trace: Sequence[TraceStep]) -> Verdict:
        """Judge a finished trace whose steps carry this scorer's scores."""


class Verifier(Protocol):
    def scorer(self, problem: Problem) -> Scorer: ...


PASS_MARK = 0.5


def wrong_steps(trace: Sequence[TraceStep], simulated: Sequence[str | None] | None) -> list[int]:
    """The steps that the simulator contradicts or, without it, that the verifier fails."""
    if simulated is None:
        return [at for at, step in enumerate(trace) if step.score is not None and step.score < PASS_MARK]
    pairs = enumerate(zip(trace, simulated, strict=True))
    return [at for at, (step, exact) in pairs if not step.parsed or not same_answer(step.belief, exact)]
