"""The PBM's opinion of one problem. One pass over the story has scored every belief at every step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from doxa.simulator.annotation import Annotation
from doxa.simulator.reader import Reading
from doxa.simulator.result import TraceStep, Usage
from doxa.simulator.text.answers import answer_key, meaning
from doxa.simulator.text.choices import is_told_otherwise, matching_choice
from doxa.verifier.calibration import UNCALIBRATED, Calibration
from doxa.verifier.protocol import PASS_MARK, Verdict

GUESS = 0.3
"""What is left of a chance that fits no one option. It ranks them, and passes none."""


def told_apart(chances: Mapping[str, float], steps: Sequence[str]) -> dict[str, float]:
    """The networks know a place only as "bed". The story's words decide between "on the bed" and "under the bed"."""
    decided = {}
    for choice in chances:
        twins = [other for other in chances if meaning(other).names == meaning(choice).names]
        told = [twin for twin in twins if not is_told_otherwise(twin, steps)]
        share = 1 if told == [choice] else GUESS * (choice in (told or twins))
        decided[choice] = min(1.0, sum(chances[twin] for twin in twins)) * share
    return decided


@dataclass(frozen=True, slots=True)
class PBMScorer:
    probabilities: dict[str, list[float]]
    """For each answer, its probability at each step."""
    reading: Reading
    """What the same pass found in the text."""
    out_of_scope: str | None
    calibration: Calibration | None
    estimate: Annotation | None = None
    usage: Usage = field(default_factory=Usage)
    choices: dict[str, float] = field(default_factory=dict)
    """For each option, its probability at the last step."""
    second_check: Callable[[str | None], str | None] = lambda answer: None
    """Any objection to an answer that would pass. It may be slow, so it is asked last."""

    def score(self, traces: Sequence[Sequence[TraceStep]]) -> list[float]:
        return [self.probability(trace[-1].belief, len(trace) - 1) for trace in traces]

    def probability(self, belief: str | None, step: int) -> float:
        if self.choices and step in (-1, len(self.reading.story.steps) - 1):
            option = matching_choice(belief, list(self.choices))
            return self.choices[option] if option else 0.0
        column = self.probabilities.get(answer_key(belief))
        return column[step] if column else 0.0

    def strength(self, trace: Sequence[TraceStep]) -> float:
        """What is calibrated."""
        return min(step.score or 0.0 for step in trace)

    def is_improvable(self, trace: Sequence[TraceStep]) -> bool:
        best = [max(column[at] for column in self.probabilities.values()) for at in range(len(trace))]
        best[-1] = max(self.choices.values(), default=best[-1])
        return any((step.score or 0.0) < PASS_MARK <= top for step, top in zip(trace, best, strict=True))

    def verdict(self, trace: Sequence[TraceStep]) -> Verdict:
        improvable = self.is_improvable(trace)
        if self.out_of_scope:
            return Verdict(None, self.out_of_scope, improvable)
        if self.calibration is None or (needed := self.calibration.threshold) is None:
            return Verdict(None, UNCALIBRATED, improvable)
        # A step's scores sum to one and the threshold is at least a half, so no rival can pass as well.
        if (strength := self.strength(trace)) >= needed:
            objection = self.second_check(trace[-1].belief)
            return Verdict(None if objection else self.calibration.confidence(strength), objection, improvable)
        weakest = [step.score or 0.0 for step in trace].index(strength) + 1
        detail = f"The PBM gives step {weakest} only {strength:.2f}, and passing takes {needed}."
        return Verdict(
            self.calibration.confidence(strength), f"The belief at step {weakest} is in doubt.", improvable, detail
        )
