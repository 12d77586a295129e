"""The simulator as a verifier."""

from collections.abc import Sequence
from dataclasses import dataclass

from doxa.simulator.grammar.choices import chosen_option
from doxa.simulator.grammar.reader import GrammarReader
from doxa.simulator.problem import Problem
from doxa.simulator.reader import Reading
from doxa.simulator.result import TraceStep
from doxa.simulator.text.answers import same_answer
from doxa.simulator.text.choices import matching_choice
from doxa.verifier.protocol import Scorer, Verdict


class ExactVerifier:
    """Scores a step 1 or 0. Raises `NotUnderstood` for a story that the simulator cannot read."""

    def scorer(self, problem: Problem) -> Scorer:
        reading = GrammarReader().read(problem)
        option = chosen_option(reading, problem.choices)
        return _ExactScorer(reading, problem.choices if option else (), option)


@dataclass(frozen=True, slots=True)
class ReadingScorer:
    """A step scores 1 if the belief engine gives that belief on a reading, and otherwise 0."""

    reading: Reading
    choices: tuple[str, ...]
    option: str | None
    """With choices, the one that the last step must be."""

    def score(self, traces: Sequence[Sequence[TraceStep]]) -> list[float]:
        return [float(self._is_right(trace[-1].belief, len(trace) - 1)) for trace in traces]

    def _is_right(self, belief: str | None, step: int) -> bool:
        if self.choices and step == len(self.reading.beliefs) - 1:
            return self.option is not None and matching_choice(belief, self.choices) == self.option
        return same_answer(belief, self.reading.beliefs[step])


class _ExactScorer(ReadingScorer):
    def verdict(self, trace: Sequence[TraceStep]) -> Verdict:
        wrong = [number for number, step in enumerate(trace, 1) if not step.score]
        return Verdict(None, f"The simulator contradicts step {wrong[0]}.", True) if wrong else Verdict(1.0, None)
