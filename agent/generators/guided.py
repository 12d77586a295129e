"""The guided generator: Doxa writes the scaffold, and the model chooses the belief among the step's options.

The model sees the question, the story so far and its own last belief, not all its earlier ones.
So every trace shares the story's tokens, and the cost hardly grows with N.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from random import Random

from torch import Tensor

from doxa.agent.engines.protocol import Engine, Request, Weigher
from doxa.agent.generators import prompts
from doxa.agent.generators.parser import parse_choice
from doxa.agent.generators.protocol import CHATTER_TOKENS, Proposals, Sampling
from doxa.agent.generators.uniform import Chooser
from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep, Usage
from doxa.simulator.support.progress import Monitor


@dataclass(frozen=True, slots=True)
class GuidedGenerator:
    engine: Engine
    monitor: Monitor
    instructions: str | None = None

    def proposer(self, problem: Problem, sampling: Sampling) -> "GuidedProposer":
        return GuidedProposer(self, problem, sampling)


class GuidedProposer(Chooser):
    """Draws by the model's probabilities where the engine shows them, and otherwise has the model write its choice."""

    def __init__(self, generator: GuidedGenerator, problem: Problem, sampling: Sampling) -> None:
        super().__init__(problem, sampling)
        self._instructions = generator.instructions
        self._session = generator.engine.session(generator.monitor, sampling.seed, sampling.temperature)
        self._weigher = self._session if isinstance(self._session, Weigher) else None
        self._shuffler = Random(sampling.seed)
        self._drawn_tokens = 0
        if self._weigher:
            self._refuse_too_long(self._weigher)

    @property
    def usage(self) -> Usage:
        return self._session.usage + Usage(generated=self._drawn_tokens)

    def choose(self, step: int, before: Sequence[str | None], counts: Sequence[int]) -> list[Proposals]:
        if not self._weigher:
            return self._ask(step, before, counts)
        proposals = super().choose(step, before, counts)
        for chosen, draws in chain.from_iterable(each.items() for each in proposals):
            self._drawn_tokens += draws * self._weigher.count_tokens(prompts.guided_choice(chosen.belief))
        return proposals

    def weigh(self, step: int, before: Sequence[str | None]) -> Tensor:
        assert self._weigher
        return self._weigher.weigh([self._request(step, belief) for belief in before])

    def _ask(self, step: int, before: Sequence[str | None], counts: Sequence[int]) -> list[Proposals]:
        sentence, options, distinct = self.problem.steps[step], self.sampling.options[step], self.sampling.distinct
        # A beam that is to take every option needs the model only to say which comes first.
        needs = [1 if distinct and count >= len(options) else count for count in counts]
        totals: Counter[str | None] = Counter()
        for belief, need in zip(before, needs, strict=True):
            totals[belief] += need
        written = self._session.write([self._request(step, belief, total) for belief, total in totals.items()])
        samples = {belief: iter(completions) for belief, completions in zip(totals, written, strict=True)}
        proposals = []
        for belief, need, count in zip(before, needs, counts, strict=True):
            replies = islice(samples[belief], need)
            drawn = Counter(parse_choice(sentence, reply, options, self.problem.question) for reply in replies)
            proposals.append(self._without_repeats(drawn, step, count) if distinct else dict(drawn))
        return proposals

    def _without_repeats(self, drawn: Counter[TraceStep], step: int, count: int) -> Proposals:
        """Repeats give way to options that were not drawn, unless the model chose no option at all."""
        steps = [chosen for chosen, _ in drawn.most_common()]
        if any(chosen.parsed for chosen in steps):
            others = self.candidates(step)
            steps += self._shuffler.sample(others, len(others))
        return dict.fromkeys(list(dict.fromkeys(steps))[:count], 1)

    def _request(self, step: int, before: str | None, n: int = 1) -> Request:
        problem, options = self.problem, self.sampling.options[step]
        choices = [prompts.guided_choice(option) for option in options]
        # No token is shorter than a byte.
        longest = max(len(choice.encode()) for choice in choices) + 1
        if not self._session.engine.continues:
            turns = prompts.guided_chat(problem, self._instructions, step, before, options)
            return Request(turns, longest + CHATTER_TOKENS, n)
        turns, parts = prompts.guided_turns(problem, self._instructions), prompts.guided_parts(problem, step, before)
        return Request(turns, longest, n, prefill=prompts.GUIDED_PREFILL, parts=parts, stop=("]",), choices=choices)

    def _refuse_too_long(self, weigher: Weigher) -> None:
        beliefs = dict.fromkeys(chain([None], *self.sampling.options))
        before = max(beliefs, key=lambda belief: weigher.count_tokens(prompts.guided_cue(belief)))
        choice = max(weigher.count_tokens(prompts.guided_choice(belief)) for belief in beliefs)
        weigher.refuse_too_long(replace(self._request(len(self.problem.steps) - 1, before), max_tokens=choice))
