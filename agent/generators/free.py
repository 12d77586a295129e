"""The free generator: the model writes each step's remark and belief, as in the DEL-ToM paper."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from doxa.agent.engines.protocol import ChainWriter, Completion, Engine, Request, Session
from doxa.agent.generators import prompts
from doxa.agent.generators.parser import NEXT_STEP, parse_step, parse_trace
from doxa.agent.generators.protocol import CHATTER_TOKENS, STEP_TOKENS, Proposals, Proposer, Sampling, Traces
from doxa.simulator.problem import Problem
from doxa.simulator.result import TraceStep, Usage
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor


@dataclass(frozen=True, slots=True)
class FreeGenerator:
    engine: Engine
    monitor: Monitor
    instructions: str | None = None

    def proposer(self, problem: Problem, sampling: Sampling) -> Proposer:
        session = self.engine.session(self.monitor, sampling.seed, sampling.temperature)
        if not self.engine.continues:
            return _ChatProposer(session, problem, self.instructions)
        if isinstance(session, ChainWriter):
            return _ChainProposer(session, problem, self.instructions)
        return _StepProposer(session, problem, self.instructions)


class _StepProposer:
    """Begins each step for the model, so that a small one does not lose its place."""

    def __init__(self, session: Session, problem: Problem, instructions: str | None) -> None:
        self.session, self.problem, self.instructions = session, problem, instructions
        self.turns = prompts.free_turns(problem, instructions)

    @property
    def usage(self) -> Usage:
        return self.session.usage

    def propose(self, traces: Sequence[Sequence[TraceStep]], counts: Sequence[int]) -> list[Proposals]:
        requests = [self.request(trace, count) for trace, count in zip(traces, counts, strict=True)]
        step = len(traces[0])
        return [dict(Counter(self.read(step, each) for each in written)) for written in self.session.write(requests)]

    def request(self, trace: Sequence[TraceStep], n: int = 1) -> Request:
        """For the step after these."""
        parts = (*prompts.free_parts(trace), prompts.free_cue(len(trace) + 1, self.problem.steps[len(trace)]))
        return Request(self.turns, STEP_TOKENS, n, parts=parts, stop=("]\n", NEXT_STEP))

    def read(self, step: int, completion: Completion) -> TraceStep:
        text = completion.text + completion.ending.partition("\n")[0]
        return parse_step(self.problem.steps[step], replace(completion, text=text), self.problem.question)


class _ChainProposer(_StepProposer):
    """Also draws whole traces, in which none waits for the others to finish a step. So the batch stays full."""

    def __init__(self, session: Session, problem: Problem, instructions: str | None) -> None:
        super().__init__(session, problem, instructions)
        assert isinstance(session, ChainWriter)
        self._writer = session
        # Doxa closes a step that the model has left open.
        blank = prompts.free_parts([TraceStep(sentence, None) for sentence in problem.steps])
        self._longest = replace(self.request(()), parts=blank, max_tokens=STEP_TOKENS * len(problem.steps))
        try:
            session.refuse_too_long(self._longest)
        except InputError:
            # A short context, such as GPT-2's, is better spent on the story than on a second example.
            self.turns = prompts.free_turns(problem, instructions, is_brief=True)
            self._longest = replace(self._longest, turns=self.turns)
            session.refuse_too_long(self._longest)

    def complete(self, count: int) -> Traces:
        drawn = self._writer.write_chains(_Trace(self), count, self._longest)
        return {trace.steps: draws for trace, draws in drawn.items()}


@dataclass(frozen=True, slots=True)
class _Trace:
    """A trace as a `Chain`, with a request for each step."""

    proposer: _StepProposer
    steps: tuple[TraceStep, ...] = ()

    @property
    def request(self) -> Request:
        return self.proposer.request(self.steps)

    @property
    def progress(self) -> float:
        return len(self.steps) / len(self.proposer.problem.steps)

    def after(self, completion: Completion) -> Self:
        return replace(self, steps=(*self.steps, self.proposer.read(len(self.steps), completion)))


class _ChatProposer(_StepProposer):
    """For a model whose reply cannot be begun for it."""

    def request(self, trace: Sequence[TraceStep], n: int = 1) -> Request:
        turns = prompts.free_chat(self.problem, self.instructions, trace)
        return Request(turns, _room([self.problem.steps[len(trace)]]), n)

    def read(self, step: int, completion: Completion) -> TraceStep:
        return parse_trace([self.problem.steps[step]], completion, step + 1, self.problem.question)[0]

    def complete(self, count: int) -> Traces:
        """One reply per trace, so that the story is paid for once and not at each step."""
        turns = prompts.free_chat(self.problem, self.instructions)
        (written,) = self.session.write([Request(turns, _room(self.problem.steps), count)])
        return dict(Counter(parse_trace(self.problem.steps, each, 1, self.problem.question) for each in written))


def _room(sentences: Sequence[str]) -> int:
    return CHATTER_TOKENS + sum(STEP_TOKENS + len(prompts.free_cue(0, sentence)) // 3 for sentence in sentences)
