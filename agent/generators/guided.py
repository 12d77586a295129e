"""The guided generator: Doxa writes the scaffold, and the model fills in the belief.

The model sees the question, the story so far and its own last belief, not all its earlier ones.
So every trace shares the story's tokens, and the cost hardly grows with N.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor

from doxa.agent.generators import prompts
from doxa.agent.generators.choosing import Chooser
from doxa.agent.generators.protocol import OptionSource, Proposals, Proposer, Sampling
from doxa.agent.models.pool import PooledModel
from doxa.agent.token_tree import TokenTree
from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep, Usage
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.answers import UNKNOWN


@dataclass(frozen=True, slots=True)
class GuidedGenerator:
    lm: PooledModel
    options: OptionSource
    monitor: Monitor
    instructions: str | None = None

    def proposer(self, problem: Problem, sampling: Sampling) -> Proposer:
        options = self.options(problem)
        return _Filler(problem, options, sampling, Scaffold(self, problem, options))


class Scaffold:
    def __init__(self, generator: GuidedGenerator, problem: Problem, options: Sequence[Sequence[str | None]]) -> None:
        self.lm = lm = generator.lm
        self.monitor = generator.monitor
        self.options = options
        self.tree = TokenTree(lm.model)
        self.opening = lm.encode_opening(prompts.guided_turns(problem, generator.instructions), prompts.GUIDED_PREFILL)
        self.sentences = [lm.encode(f"\n{text}" if at else text) for at, text in enumerate(problem.steps)]
        beliefs = dict.fromkeys(chain([None], *options))
        self.cues = {belief: lm.encode(prompts.guided_cue(belief)) for belief in beliefs}
        self.spellings = {belief: tuple(lm.encode(f"{belief or UNKNOWN}]")) for belief in beliefs}
        longest = max(map(len, self.cues.values())) + max(map(len, self.spellings.values()))
        lm.refuse_too_long(len(self.opening) + sum(map(len, self.sentences)) + longest)

    def weigh(self, step: int, before: Sequence[str | None]) -> list[Tensor]:
        """As in constrained decoding, the model is asked only where the options' spellings part."""
        spellings = [self.spellings[belief] for belief in self.options[step]]
        forks = _forks(spellings)
        if not forks:
            return [torch.zeros(len(spellings))] * len(before)
        story = list(chain(self.opening, *self.sentences[: step + 1]))
        with self.lm.lease(self.monitor):
            logits = self.tree.logits([[*story, *self.cues[belief], *fork] for belief in before for fork in forks])
        weights = torch.zeros(len(before), len(spellings))
        for (fork, tokens), rows in zip(forks.items(), logits.unflatten(0, (len(before), -1)).unbind(1), strict=True):
            chances = rows[:, tokens].log_softmax(-1)
            for option, spelling in enumerate(spellings):
                if spelling[: len(fork)] == fork and len(spelling) > len(fork):
                    weights[:, option] += chances[:, tokens.index(spelling[len(fork)])]
        return list(weights)


class _Filler(Chooser):
    def __init__(
        self, problem: Problem, options: Sequence[Sequence[str | None]], sampling: Sampling, scaffold: Scaffold
    ) -> None:
        super().__init__(problem, options, sampling, scaffold.weigh)
        self.scaffold = scaffold
        self.generated = 0

    @property
    def usage(self) -> Usage:
        return Usage(prompt=self.scaffold.tree.computed, generated=self.generated)

    def propose(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int]) -> list[Proposals]:
        proposals = super().propose(traces, counts)
        if len(self.options[len(traces[0])]) > 1:
            drawn = chain.from_iterable(each.items() for each in proposals)
            self.generated += sum(draws * len(self.scaffold.spellings[step.belief]) for step, draws in drawn)
        return proposals


def _forks(spellings: Sequence[tuple[int, ...]]) -> dict[tuple[int, ...], list[int]]:
    """Each prefix that can go on in several ways, with the tokens that can follow it."""
    following: defaultdict[tuple[int, ...], set[int]] = defaultdict(set)
    for spelling in spellings:
        for length, token in enumerate(spelling):
            following[spelling[:length]].add(token)
    return {prefix: sorted(tokens) for prefix, tokens in following.items() if len(tokens) > 1}
