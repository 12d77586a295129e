"""The simulator as a verifier."""

from collections.abc import Sequence
from dataclasses import dataclass

from doxa.simulator.grammar.reader import GrammarReader
from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep
from doxa.simulator.text.answers import answer_key
from doxa.verifier.protocol import Scorer, Verdict


class ExactVerifier:
    """Scores a step 1 or 0. Raises `NotUnderstood` for a story that the simulator cannot read."""

    def scorer(self, problem: Problem) -> Scorer:
        return _ExactScorer([answer_key(belief) for belief in GrammarReader().read(problem).beliefs])


@dataclass(frozen=True, slots=True)
class _ExactScorer:
    keys: list[str]

    def score(self, traces: Sequence[Sequence[TraceStep]]) -> list[float]:
        return [float(answer_key(trace[-1].belief) == self.keys[len(trace) - 1]) for trace in traces]

    def verdict(self, trace: Sequence[TraceStep]) -> Verdict:
        wrong = [number for number, step in enumerate(trace, 1) if not step.score]
        return Verdict(None, f"The simulator contradicts step {wrong[0]}.", True) if wrong else Verdict(1.0, None)
