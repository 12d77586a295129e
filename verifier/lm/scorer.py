"""The language-model PBM's opinion of one problem's traces. What traces share is read once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

from torch import Tensor

from doxa.simulator.problem import Problem
from doxa.simulator.reader import Reading, options
from doxa.simulator.result import TraceStep, Usage
from doxa.simulator.text.choices import vote_key
from doxa.verifier.calibration import UNCALIBRATED, Calibration
from doxa.verifier.lm.card import LmCard
from doxa.verifier.lm.prompt import Wording, bare, step_text
from doxa.verifier.protocol import PASS_MARK, Verdict
from doxa.verifier.scorer import PBMScorer

_GROUP = 96
"""Steps per call of the model. Memory depends on this, and not on N."""

Path = tuple[int, ...]
"""A trace, as the number of each step's wording."""


class TunedModel(Protocol):
    """The tuned model, with a cache of its own."""

    @property
    def computed(self) -> int: ...

    def logits(self, sequences: Sequence[Sequence[int]], keep: Sequence[Sequence[int]]) -> Tensor:
        """For the token after each sequence. It caches what leads to these or to `keep`."""


class StepScores:
    def __init__(self, problem: Problem, wording: Wording, model: TunedModel) -> None:
        self.wording, self.model = wording, model
        self._prompt = wording.prompt(problem)
        self._numbers: dict[str, int] = {}
        self._tokens: list[list[int]] = []
        self._scores: dict[Path, float] = {}

    def of(self, traces: Sequence[Sequence[TraceStep]]) -> list[float]:
        paths = [tuple(map(self._number, trace)) for trace in traces]
        # Sorted, they run depth first, so each group finds its beginning in the cache.
        due = sorted(set(paths) - self._scores.keys())
        beams = [self._sequence(parent) for parent in {path[:-1] for path in due}.difference(due)]
        for at in range(0, len(due), _GROUP):
            group = due[at : at + _GROUP]
            logits = self.model.logits([self._sequence(path) for path in group], beams)
            right, wrong = logits[:, self.wording.answers].T
            self._scores.update(zip(group, (right - wrong).sigmoid().nan_to_num(0).tolist(), strict=True))
        return [self._scores[path] for path in paths]

    def along(self, trace: Sequence[TraceStep]) -> list[float]:
        return self.of([trace[:end] for end in range(1, len(trace) + 1)])

    def _number(self, step: TraceStep) -> int:
        number = self._numbers.setdefault(step_text(step), len(self._tokens))
        if number == len(self._tokens):
            self._tokens.append(self.wording.step(step))
        return number

    def _sequence(self, path: Path) -> tuple[int, ...]:
        return tuple(chain(self._prompt, *(self._tokens[number] for number in path)))


@dataclass(frozen=True, slots=True)
class LmScorer:
    problem: Problem
    card: LmCard
    scores: StepScores
    tracked: Callable[[], PBMScorer]
    """The compact tracker's reading. It knows the wordings of the same simulated stories, and the rival answers."""
    calibration: Calibration | None

    @property
    def usage(self) -> Usage:
        return Usage(scored=self.scores.model.computed)

    @property
    def reading(self) -> Reading:
        return self.tracked().reading

    @property
    def out_of_scope(self) -> str | None:
        if self.problem.convention not in self.card.conventions:
            return f"This PBM was not trained under the {self.problem.convention} convention."
        if (steps := len(self.problem.steps)) > self.card.most_steps:
            return f"This PBM was trained on up to {self.card.most_steps} steps, and this has {steps}."
        return self.tracked().out_of_scope

    def score(self, traces: Sequence[Sequence[TraceStep]]) -> list[float]:
        return self.scores.of(traces)

    def strength(self, trace: Sequence[TraceStep]) -> float:
        """What is calibrated: the weakest step, or how far the best rival answer falls short of passing.

        The remarks are left out, so that a generator cannot talk its way to `verified`.
        """
        *earlier, last = steps = [bare(step) for step in trace]
        choices = self.problem.choices
        own = vote_key(last.belief, choices)
        rivals = (each for each in options(self.reading, choices)[-1] if vote_key(each, choices) != own)
        rival_scores = self.scores.of([[*earlier, TraceStep(last.text, rival)] for rival in rivals])
        return min(*self.scores.along(steps), 1 - max(rival_scores, default=0.0))

    def verdict(self, trace: Sequence[TraceStep]) -> Verdict:
        scores = [step.score or 0.0 for step in trace]
        failed = min(scores) < PASS_MARK
        if self.calibration is None or (needed := self.calibration.threshold) is None:
            return Verdict(None, UNCALIBRATED, failed)
        if objection := self.out_of_scope:
            return Verdict(None, objection, failed)
        if failed:
            weakest = f"The PBM gives step {scores.index(min(scores)) + 1} only {min(scores):.2f}."
            return Verdict(self.calibration.confidence(min(scores)), weakest, True)
        strength = self.strength(trace)
        if strength >= needed and (objection := self.tracked().second_check(trace[-1].belief)):
            return Verdict(None, objection)
        doubt = (
            f"Against its rivals the trace reaches only {int(100 * strength) / 100:.2f}, and passing takes {needed}."
        )
        return Verdict(self.calibration.confidence(strength), None if strength >= needed else doubt)
