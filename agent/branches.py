"""Partial traces as a prefix tree, so that many beams over many steps take little memory."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import overload

from doxa.agent.settings import Aggregate
from doxa.simulator.trace import TraceStep

_FLOOR = 1e-12


class Branch(Sequence[TraceStep]):
    """A trace, held as its last step and the branch before it. `Branch()` is the empty trace."""

    __slots__ = ("depth", "draws", "least", "log_product", "parent", "step", "total", "unparsed")

    def __init__(self, parent: "Branch | None" = None, step: TraceStep | None = None, draws: int = 1) -> None:
        self.parent = parent
        self.step = step
        self.draws = draws
        """How many of the samples took this path."""
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.unparsed: bool = parent is not None and step is not None and (parent.unparsed or not step.parsed)
        self.least, self.total, self.log_product = 1.0, 0.0, 0.0

    def set_score(self, score: float) -> None:
        """The branch before must have its score already. A step with no belief cannot be right."""
        assert self.parent is not None and self.step is not None
        score = score if self.step.parsed else 0.0
        self.step = replace(self.step, score=score)
        self.least = min(self.parent.least, score)
        self.total = self.parent.total + score
        self.log_product = self.parent.log_product + math.log(max(score, _FLOOR))

    def score(self, aggregate: Aggregate) -> float:
        match aggregate:
            case "last":
                return self[-1].score or 0.0
            case "min":
                return self.least
            case "avg":
                return self.total / self.depth
            case "prod":
                return math.exp(self.log_product)

    def __len__(self) -> int:
        return self.depth

    def __iter__(self) -> Iterator[TraceStep]:
        steps = []
        branch: Branch | None = self
        while branch is not None and branch.step is not None:
            steps.append(branch.step)
            branch = branch.parent
        return reversed(steps)

    @overload
    def __getitem__(self, index: int) -> TraceStep: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[TraceStep]: ...
    def __getitem__(self, index: int | slice) -> TraceStep | Sequence[TraceStep]:
        return self.step if index == -1 and self.step is not None else list(self)[index]


def grown(root: Branch, traces: Mapping[tuple[TraceStep, ...], int]) -> list[Branch]:
    """Every branch on the way to these traces, each after its parent. Those that begin alike share that part."""
    branches: dict[tuple[int, TraceStep], Branch] = {}
    for trace, draws in traces.items():
        branch = root
        for step in trace:
            branch = branches.setdefault((id(branch), step), Branch(branch, step, 0))
            branch.draws += draws
    return list(branches.values())
