"""Partial traces, and which of them to keep. They form a prefix tree, so many beams take little memory."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import overload

from doxa.agent.settings import Aggregate, Settings
from doxa.simulator.result import TraceStep
from doxa.simulator.text.choices import matching_choice, vote_key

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


def ranked(branches: Sequence[Branch], aggregate: Aggregate) -> list[Branch]:
    """Best first. The product breaks ties, and still ranks where it is too small for a float."""
    return sorted(branches, key=lambda branch: (-branch.score(aggregate), -branch.log_product))


def select(finished: Sequence[Branch], settings: Settings, choices: Sequence[str]) -> Branch:
    """Traces that end on no usable answer are passed over, unless there are no others."""
    usable = [b for b in finished if b[-1].parsed and (not choices or matching_choice(b[-1].belief, choices))]
    voting = settings.strategy in ("greedy", "vote")
    # A vote must not lean on the verifier, not even for its ties.
    traces = list(usable or finished) if voting else ranked(usable or finished, settings.aggregation)
    if not voting and not settings.weighted:
        return traces[0]
    best = max(trace.log_product for trace in traces)
    support: defaultdict[str, float] = defaultdict(float)
    for trace in traces:
        if voting:
            weight = 1.0
        elif settings.aggregation == "prod":
            weight = math.exp(trace.log_product - best)
        else:
            weight = trace.score(settings.aggregation)
        support[vote_key(trace[-1].belief, choices)] += trace.draws * weight
    winner = max(support, key=support.__getitem__)
    backers = [trace for trace in traces if vote_key(trace[-1].belief, choices) == winner]
    return max(backers, key=lambda trace: trace.draws) if voting else backers[0]
