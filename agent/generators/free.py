"""The free generator: the model writes each step's remark and belief, as in the DEL-ToM paper."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import cast

import torch

from doxa.agent.batching import Batcher
from doxa.agent.decoding import Drafts, Job, decode
from doxa.agent.generators import prompts
from doxa.agent.generators.parsing import NEXT_STEP, parse_step
from doxa.agent.generators.protocol import STEP_TOKENS, Proposals, Sampling, Traces
from doxa.agent.models.pool import PooledModel
from doxa.agent.token_tree import TokenTree
from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep, Usage
from doxa.simulator.support.progress import Monitor


class FreeGenerator:
    def __init__(self, lm: PooledModel, monitor: Monitor, instructions: str | None = None) -> None:
        self.lm, self.monitor, self.instructions = lm, monitor, instructions
        self.decode: Batcher[Job, Drafts] = Batcher(partial(decode, lm))

    def proposer(self, problem: Problem, sampling: Sampling) -> "Writer":
        return Writer(self, problem, sampling)


class Writer:
    def __init__(self, generator: FreeGenerator, problem: Problem, sampling: Sampling) -> None:
        self.generator, self.problem, self.temperature = generator, problem, sampling.temperature
        self.lm = lm = generator.lm
        self.rng = torch.Generator().manual_seed(sampling.seed)
        self.tree = TokenTree(lm.model)
        self.opening = lm.encode_opening(prompts.free_turns(problem, generator.instructions))
        self.cues = [lm.encode(prompts.free_cue(number, text)) for number, text in enumerate(problem.steps, 1)]
        self.endings = lm.ending_tokens
        self.usage = Usage(prompt=len(self.opening))
        # Doxa closes a step that the model has left open.
        closing = len(lm.encode(prompts.free_reply(TraceStep("", None))))
        self.longest_trace = sum(len(cue) + STEP_TOKENS + closing for cue in self.cues)
        lm.refuse_too_long(len(self.opening) + self.longest_trace)

    def propose(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int]) -> list[Proposals]:
        written = self._write(traces, counts, len(traces[0]) + 1, STEP_TOKENS)
        return [{steps[-1]: draws for steps, draws in each.items()} for each in written]

    def complete(self, count: int) -> Traces:
        """No trace waits for the others to finish a step, so the batch stays full."""
        return self._write([()], [count], len(self.cues), self.longest_trace)[0]

    def context(self, trace: Sequence[TraceStep]) -> tuple[int, ...]:
        """All that the model reads before it writes the step after these."""
        steps = (self.reply(step) + cue for step, cue in zip(trace, self.cues[1:], strict=False))
        return tuple(chain(self.opening, self.cues[0], *steps))

    def reply(self, step: TraceStep) -> list[int]:
        return self.lm.encode(prompts.free_reply(step))

    def step(self, number: int, written: Sequence[int]) -> TraceStep | None:
        """None while the model is still writing it."""
        text = str(self.lm.tokenizer.decode(list(written), skip_special_tokens=True))
        text, next_step, _ = text.partition(NEXT_STEP)
        ended = "]" in text or next_step or written[-1] in self.endings or len(written) == STEP_TOKENS
        return parse_step(self.problem.steps[number], text) if ended else None

    def _write(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int], end: int, room: int) -> list[Traces]:
        drafts = (_Draft(self, tuple(trace), len(trace), end, self.context(trace)) for trace in traces)
        jobs = [Job(d, n, room, self.temperature, self.rng, self.tree) for d, n in zip(drafts, counts, strict=True)]
        scaffold = sum(map(len, self.cues[len(traces[0]) : end]))
        written: list[Traces] = []
        for finished in self.generator.decode(jobs, self.generator.monitor):
            drawn: Counter[tuple[TraceStep, ...]] = Counter()
            for draft, draws in cast(list[tuple[_Draft, int]], finished):
                drawn[draft.steps] += draws
                self.usage += Usage(generated=draws * draft.generated)
            self.usage += Usage(prompt=scaffold * (len(drawn) if end - len(traces[0]) > 1 else 1))
            written.append(dict(drawn))
        return written


@dataclass(frozen=True, slots=True)
class _Draft:
    writer: Writer
    steps: tuple[TraceStep, ...]
    start: int
    end: int
    context: tuple[int, ...]
    written: tuple[int, ...] = ()
    generated: int = 0

    @property
    def tokens(self) -> tuple[int, ...]:
        return self.context + self.written

    @property
    def progress(self) -> float:
        return (len(self.steps) - self.start) / (self.end - self.start)

    def after(self, token: int) -> "_Draft":
        written, number = (*self.written, token), len(self.steps)
        if (step := self.writer.step(number, written)) is None:
            return replace(self, written=written, generated=self.generated + 1)
        cue = self.writer.cues[number + 1] if number + 1 < self.end else []
        context = (*self.context, *self.writer.reply(step), *cue)
        return replace(self, steps=(*self.steps, step), context=context, written=(), generated=self.generated + 1)
