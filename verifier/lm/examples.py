"""A generator's traces, with the simulator's label on each step."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, model_validator

from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep
from doxa.simulator.text.answers import answer_key
from doxa.verifier.lm.prompt import prompt_text, step_text


class LabelledStep(BaseModel):
    remark: str | None
    belief: str | None
    parsed: bool
    label: bool


class LabelledTrace(BaseModel):
    count: int
    steps: list[LabelledStep]

    @classmethod
    def of(cls, trace: Sequence[TraceStep], count: int, beliefs: Sequence[str | None]) -> "LabelledTrace":
        steps = []
        for step, right in zip(trace, beliefs, strict=True):
            label = step.parsed and answer_key(step.belief) == answer_key(right)
            steps.append(LabelledStep(remark=step.remark, belief=step.belief, parsed=step.parsed, label=label))
        return cls(count=count, steps=steps)

    def trace(self, problem: Problem) -> list[TraceStep]:
        pairs = zip(problem.steps, self.steps, strict=True)
        return [TraceStep(text, step.belief, remark=step.remark, parsed=step.parsed) for text, step in pairs]


class _Sentence(BaseModel):
    text: str


class TracedStory(BaseModel):
    """What training needs of a row of `doxa synth`."""

    question: str
    convention: Convention
    order: int
    steps: list[_Sentence]
    traces: list[LabelledTrace] = []

    @model_validator(mode="after")
    def _a_label_per_sentence(self) -> Self:
        if any(len(trace.steps) != len(self.steps) for trace in self.traces):
            raise ValueError("a trace does not have one step per sentence")
        return self

    @property
    def problem(self) -> Problem:
        return Problem(tuple(step.text for step in self.steps), self.question, self.convention)

    def stepwise(self) -> list[dict[str, Any]]:
        """A row per distinct trace, in TRL's format for stepwise supervision."""
        problem = self.problem
        return [
            {
                "prompt": prompt_text(problem),
                "completions": [step_text(step) for step in labelled.trace(problem)],
                "labels": [step.label for step in labelled.steps],
            }
            for labelled in self.traces
        ]
