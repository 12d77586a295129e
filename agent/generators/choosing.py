"""Generators that choose each belief from a list, and the one that does so blindly."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from doxa.agent.generators.protocol import OptionSource, Proposals, Proposer, Sampling
from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep

Weigher = Callable[[int, Sequence[str | None]], list[Tensor]]
"""Given a step and some beliefs before it, the log-probabilities of the step's options after each."""


class Chooser:
    def __init__(
        self, problem: Problem, options: Sequence[Sequence[str | None]], sampling: Sampling, weigh: Weigher
    ) -> None:
        self.problem = problem
        self.options = options
        self.sampling = sampling
        self.weigh = weigh
        self.rng = torch.Generator().manual_seed(sampling.seed)

    def propose(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int]) -> list[Proposals]:
        step = len(traces[0])
        choices = [TraceStep(self.problem.steps[step], belief) for belief in self.options[step]]
        if len(choices) == 1:
            return [{choices[0]: 1 if self.sampling.distinct else count} for count in counts]
        before = [trace[-1].belief if trace else None for trace in traces]
        distinct = list(dict.fromkeys(before))
        weights = dict(zip(distinct, self.weigh(step, distinct), strict=True))
        draws = (self._draw(weights[belief], count) for belief, count in zip(before, counts, strict=True))
        return [{choices[choice]: times for choice, times in drawn.items()} for drawn in draws]

    def _draw(self, weights: Tensor, count: int) -> dict[int, int]:
        """With Gumbel noise the largest is a sample, and the largest few are one without replacement."""
        rows = 1 if self.sampling.distinct else count
        noise = -torch.empty(rows, len(weights)).exponential_(generator=self.rng).log()
        # A trace of noise at temperature zero breaks ties fairly.
        noisy = weights + max(self.sampling.temperature, 1e-6) * noise
        if self.sampling.distinct:
            return dict.fromkeys(noisy[0].topk(min(count, len(weights))).indices.tolist(), 1)
        return Counter(noisy.argmax(1).tolist())


@dataclass(frozen=True, slots=True)
class UniformGenerator:
    """No model: shows what the verifier does unaided."""

    options: OptionSource

    def proposer(self, problem: Problem, sampling: Sampling) -> Proposer:
        options = self.options(problem)
        return Chooser(problem, options, sampling, lambda step, before: [torch.zeros(len(options[step]))] * len(before))
