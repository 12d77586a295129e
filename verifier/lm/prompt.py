"""A trace as the language-model PBM reads it: the story and question, then the steps so far."""

from dataclasses import replace
from typing import Any

from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep
from doxa.simulator.support.errors import InputError
from doxa.simulator.text.answers import UNKNOWN


def prompt_text(problem: Problem) -> str:
    story = " ".join(problem.steps)
    return f"Mark each step + or -.\nConvention: {problem.convention}\nStory: {story}\nQuestion: {problem.question}"


def step_text(step: TraceStep) -> str:
    belief = (step.belief or UNKNOWN) if step.parsed else "?"
    return " ".join(filter(None, [step.text, step.remark, f"[{belief}]"]))


def bare(step: TraceStep) -> TraceStep:
    return replace(step, remark=None, score=None)


class Wording:
    """The answer is read off the last token of each step. Answers are never fed back, so one pass gives them all."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.answers = [self._encode(sign)[-1] for sign in "+-"]
        if len(set(self.answers)) < 2:
            raise InputError("This model's tokenizer does not tell + from -. Choose another --base.")

    def prompt(self, problem: Problem) -> list[int]:
        return list(self._tokenizer.encode(prompt_text(problem), verbose=False))

    def step(self, step: TraceStep) -> list[int]:
        return self._encode(f"\n{step_text(step)}:")

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))
