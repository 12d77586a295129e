"""The guided and free generators on an engine, which takes and gives text, and shows no probabilities."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random

from doxa.agent.engines.protocol import Completion, Engine, Request
from doxa.agent.generators import prompts
from doxa.agent.generators.parsing import NEXT_STEP, parse_choice, parse_step, parse_trace
from doxa.agent.generators.protocol import STEP_TOKENS, OptionSource, Proposals, Proposer, Sampling, Traces
from doxa.agent.seeds import derived_seed
from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep, Usage
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.answers import UNKNOWN

_CHATTER = 24
"""Tokens allowed for what a chat model puts around the part that was asked for."""


@dataclass(frozen=True, slots=True)
class ServedGenerator:
    engine: Engine
    monitor: Monitor
    instructions: str | None = None
    options: OptionSource | None = None
    """Makes it guided."""

    def proposer(self, problem: Problem, sampling: Sampling) -> Proposer:
        if self.options:
            return _Guided(self, problem, sampling, self.options(problem))
        return (_Continuing if self.engine.continues else _Chatting)(self, problem, sampling)


class _Asker:
    def __init__(self, generator: ServedGenerator, problem: Problem, sampling: Sampling) -> None:
        self.generator, self.problem, self.sampling = generator, problem, sampling
        self.usage = Usage()
        self._calls = 0

    def ask(self, requests: Sequence[Request]) -> list[list[Completion]]:
        """At temperature zero every sample is the same, so one is asked for."""
        self._calls += 1
        temperature = self.sampling.temperature
        seeds = (derived_seed(self.sampling.seed, self._calls, number, bits=31) for number in range(len(requests)))
        sampled = [
            replace(request, n=request.n if temperature else 1, temperature=temperature, seed=seed)
            for request, seed in zip(requests, seeds, strict=True)
        ]
        replies = self.generator.engine.write(sampled, self.generator.monitor)
        self.usage = sum((reply.usage for reply in replies), self.usage)
        pairs = zip(requests, replies, strict=True)
        return [reply.completions * (1 if temperature else request.n) for request, reply in pairs]


class _Guided(_Asker):
    def __init__(
        self, generator: ServedGenerator, problem: Problem, sampling: Sampling, options: Sequence[Sequence[str | None]]
    ) -> None:
        super().__init__(generator, problem, sampling)
        self.options = options
        self.rng = Random(sampling.seed)

    def propose(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int]) -> list[Proposals]:
        step, distinct = len(traces[0]), self.sampling.distinct
        sentence, options = self.problem.steps[step], self.options[step]
        if len(options) == 1:
            return [{TraceStep(sentence, options[0]): 1 if distinct else count} for count in counts]
        # A beam that is to take every option needs the model only to say which comes first.
        needs = [1 if distinct and count >= len(options) else count for count in counts]
        before = [trace[-1].belief if trace else None for trace in traces]
        totals: Counter[str | None] = Counter()
        for belief, need in zip(before, needs, strict=True):
            totals[belief] += need
        written = self.ask([self._request(step, belief, total) for belief, total in totals.items()])
        samples: dict[str | None, Iterator[Completion]] = dict(zip(totals, map(iter, written), strict=True))
        drawn = (
            Counter(parse_choice(sentence, sample.text, options) for sample in islice(samples[belief], need))
            for belief, need in zip(before, needs, strict=True)
        )
        return [
            self._distinct(each, step, n) if distinct else dict(each) for each, n in zip(drawn, counts, strict=True)
        ]

    def _distinct(self, drawn: Counter[TraceStep], step: int, count: int) -> Proposals:
        """Repeats give way to options that were not drawn, unless the model chose no option at all."""
        steps = [chosen for chosen, _ in drawn.most_common()]
        if any(chosen.parsed for chosen in steps):
            others = [TraceStep(self.problem.steps[step], option) for option in self.options[step]]
            steps += self.rng.sample(others, len(others))
        return dict.fromkeys(list(dict.fromkeys(steps))[:count], 1)

    def _request(self, step: int, before: str | None, n: int) -> Request:
        problem, instructions, options = self.problem, self.generator.instructions, self.options[step]
        choices = [f"{option or UNKNOWN}]" for option in options]
        # No token is shorter than a byte.
        longest = max(len(choice.encode()) for choice in choices) + 1
        if not self.generator.engine.continues:
            return Request(prompts.guided_chat(problem, instructions, step, before, options), longest + _CHATTER, n)
        prefill = prompts.GUIDED_PREFILL + "\n".join(problem.steps[: step + 1]) + prompts.guided_cue(before)
        turns = prompts.guided_turns(problem, instructions)
        return Request(turns, longest, n, prefill=prefill, stop=("]",), choices=choices)


class _Continuing(_Asker):
    def propose(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int]) -> list[Proposals]:
        sentence = self.problem.steps[len(traces[0])]
        turns = prompts.free_turns(self.problem, self.generator.instructions)
        cue = prompts.free_cue(len(traces[0]) + 1, sentence)
        requests = [
            Request(turns, STEP_TOKENS, count, prefill=prompts.free_trace(trace) + cue, stop=("]", NEXT_STEP))
            for trace, count in zip(traces, counts, strict=True)
        ]
        return [
            dict(Counter(parse_step(sentence, _closed(each)) for each in written)) for written in self.ask(requests)
        ]


class _Chatting(_Asker):
    def propose(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int]) -> list[Proposals]:
        number = len(traces[0]) + 1
        sentences = self.problem.steps[number - 1 : number]
        requests = [
            Request(prompts.free_chat(self.problem, self.generator.instructions, trace), _room(sentences), count)
            for trace, count in zip(traces, counts, strict=True)
        ]
        written = self.ask(requests)
        return [dict(Counter(parse_trace(sentences, each.text, number)[0] for each in replies)) for replies in written]

    def complete(self, count: int) -> Traces:
        """One reply per trace, so that the story is paid for once and not at each step."""
        turns = prompts.free_chat(self.problem, self.generator.instructions)
        (written,) = self.ask([Request(turns, _room(self.problem.steps), count)])
        return dict(Counter(parse_trace(self.problem.steps, each.text) for each in written))


def _closed(completion: Completion) -> str:
    """The stop string is not sent back, so a belief's closing bracket is missing."""
    return completion.text + "]" * (not completion.cut and "[" in completion.text)


def _room(sentences: Sequence[str]) -> int:
    return _CHATTER + sum(STEP_TOKENS + len(prompts.free_cue(0, sentence)) // 3 for sentence in sentences)
