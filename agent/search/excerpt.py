"""Keeps a long text's search to the steps at which the learned reader found something."""

from collections.abc import Sequence
from dataclasses import replace

from doxa.agent.generators.protocol import Generator, Proposals, Sampling
from doxa.simulator.problem import Problem
from doxa.simulator.reader import PROSE, Reading
from doxa.simulator.result import TraceStep, Usage, usage_of

_SHORT_STORY = 16


def excerpt(reading: Reading) -> list[int] | None:
    """The steps at which a belief may change, with the first and last. None if the generator is to see all."""
    story = reading.story
    if story.reader != PROSE or len(story.steps) <= _SHORT_STORY:
        return None
    offered = (entity.step for entity in story.entities if entity.kind == "value")
    return sorted({0, *(event.span.step for event in story.events), *offered, len(story.steps) - 1})


class ExcerptProposer:
    """The generator sees only the excerpt. At any other step, a trace keeps its belief."""

    def __init__(self, generator: Generator, problem: Problem, sampling: Sampling, kept: Sequence[int]) -> None:
        self._steps, self._kept, self._distinct = problem.steps, kept, sampling.distinct
        short = replace(problem, steps=tuple(problem.steps[at] for at in kept), text="")
        self._inner = generator.proposer(short, replace(sampling, options=[sampling.options[at] for at in kept]))

    @property
    def usage(self) -> Usage:
        return usage_of(self._inner)

    def propose(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int]) -> list[Proposals]:
        step = len(traces[0])
        if step in self._kept:
            earlier = [at for at in self._kept if at < step]
            return self._inner.propose([[whole[at] for at in earlier] for whole in map(list, traces)], counts)
        held = (TraceStep(self._steps[step], trace[-1].belief if trace else None) for trace in traces)
        return [{each: 1 if self._distinct else count} for each, count in zip(held, counts, strict=True)]
