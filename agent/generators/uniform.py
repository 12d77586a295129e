"""The uniform generator, which draws each belief blindly from the step's options."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from doxa.agent.generators.protocol import Proposals, Proposer, Sampling
from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep


class UniformGenerator:
    """No model: shows what the verifier does unaided."""

    def proposer(self, problem: Problem, sampling: Sampling) -> Proposer:
        return Chooser(problem, sampling)


class Chooser:
    """Draws each step from its options. They weigh the same, unless a subclass knows better."""

    def __init__(self, problem: Problem, sampling: Sampling) -> None:
        if len(sampling.options) != len(problem.steps):
            raise ValueError("This generator chooses among options, so `Sampling.options` needs those of each step.")
        self.problem, self.sampling = problem, sampling
        self._rng = torch.Generator().manual_seed(sampling.seed)

    def propose(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int]) -> list[Proposals]:
        step = len(traces[0])
        if len(candidates := self.candidates(step)) == 1:
            return [{candidates[0]: 1 if self.sampling.distinct else count} for count in counts]
        return self.choose(step, [trace[-1].belief if trace else None for trace in traces], counts)

    def candidates(self, step: int) -> list[TraceStep]:
        return [TraceStep(self.problem.steps[step], belief) for belief in self.sampling.options[step]]

    def choose(self, step: int, before: Sequence[str | None], counts: Sequence[int]) -> list[Proposals]:
        """`counts[i]` draws after the belief `before[i]`."""
        candidates, distinct = self.candidates(step), list(dict.fromkeys(before))
        weights = dict(zip(distinct, self.weigh(step, distinct), strict=True))
        draws = (self._draw(weights[belief], count) for belief, count in zip(before, counts, strict=True))
        return [{candidates[option]: times for option, times in drawn.items()} for drawn in draws]

    def weigh(self, step: int, before: Sequence[str | None]) -> Tensor:
        """The log-probabilities of the step's options, with a row for each belief before it."""
        return torch.zeros(len(before), len(self.sampling.options[step]))

    def _draw(self, weights: Tensor, count: int) -> dict[int, int]:
        """With Gumbel noise the largest is a sample, and the largest few are one without replacement."""
        rows = 1 if self.sampling.distinct else count
        noise = -torch.empty(rows, len(weights)).exponential_(generator=self._rng).log()
        # A trace of noise at temperature zero breaks ties fairly.
        noisy = weights + max(self.sampling.temperature, 1e-6) * noise
        if self.sampling.distinct:
            return dict.fromkeys(noisy[0].topk(min(count, len(weights))).indices.tolist(), 1)
        return Counter(noisy.argmax(1).tolist())
