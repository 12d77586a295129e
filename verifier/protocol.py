"""What the search needs from a verifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from doxa.simulator.problem import Problem
from doxa.simulator.trace import TraceStep


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether the selected trace may be called verified."""

    confidence: float | None
    objection: str | None
    """Why not, or None if it may."""
    improvable: bool = False
    """Another trace would score better, so a wider search may help."""


class Scorer(Protocol):
    """A verifier's reading of one problem."""

    def score(self, traces: Sequence[Sequence[TraceStep]]) -> list[float]:
        """For each trace, the probability that its last step is right. A trace may stop early."""

    def verdict(self, trace: Sequence[TraceStep]) -> Verdict:
        """Judge a finished trace whose steps carry this scorer's scores."""


class Verifier(Protocol):
    def scorer(self, problem: Problem) -> Scorer: ...
