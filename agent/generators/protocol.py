"""What the search needs from a generator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep

STEP_TOKENS = 48
"""The most that a model may write for one step."""

CHATTER_TOKENS = 128
"""Allowed for what a chat model puts around the part that was asked for, since a reply that is cut off is lost."""

Proposals = dict[TraceStep, int]
"""Next steps, with how often each was drawn."""

Traces = dict[tuple[TraceStep, ...], int]
"""Whole traces, with how often each was drawn."""

StepOptions = Sequence[Sequence[str | None]]
"""For each step of a problem, the beliefs to choose among. None stands for no belief yet."""


@dataclass(frozen=True, slots=True)
class Sampling:
    seed: int
    temperature: float
    """Zero takes the likeliest."""
    distinct: bool
    """Draw without replacement where possible, since a beam has no use for the same step twice."""
    options: StepOptions = ()
    """For each step, the beliefs to choose among. Empty for a generator that writes its own."""


class Proposer(Protocol):
    """A generator at work on one problem."""

    def propose(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int]) -> list[Proposals]:
        """Draw `counts[i]` next steps for `traces[i]`. The traces are all of one length."""


@runtime_checkable
class Completer(Protocol):
    """A proposer that draws whole traces faster or more cheaply than step by step."""

    def complete(self, count: int) -> Traces: ...


class Generator(Protocol):
    def proposer(self, problem: Problem, sampling: Sampling) -> Proposer: ...
