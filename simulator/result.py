"""Belief traces, and the answer that is made from one."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from enum import StrEnum
from typing import Any

from doxa.simulator.annotation import Annotation
from doxa.simulator.belief.wording import taken_as
from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem
from doxa.simulator.reader import Reading
from doxa.simulator.text.answers import UNKNOWN


@dataclass(frozen=True, slots=True)
class Usage:
    prompt: int = 0
    """Given to the generator."""
    cached: int = 0
    """The part of `prompt` that a server says it had cached."""
    generated: int = 0
    """Written by the generator, over all samples."""
    scored: int = 0
    """Read by the verifier."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def words(self, cost: float | None = None) -> str:
        cached = f" ({self.cached:,} cached)" if self.cached else ""
        price = "" if cost is None else f"; cost {cost:,.2f}" if cost >= 1 else f"; cost {cost:.6f}"
        return f"{self.prompt:,} prompt{cached}, {self.generated:,} generated, {self.scored:,} scored{price}"


def usage_of(worker: object) -> Usage:
    """A proposer or scorer may count its tokens in an attribute `usage`."""
    return getattr(worker, "usage", Usage())


FAILED = "failed"
"""In place of a status, in a run's row for a question that got no answer."""


class Status(StrEnum):
    EXACT = "exact"
    """The simulator read the whole story and question, and this is its answer."""
    VERIFIED = "verified"
    """A learned reading passed checks that are calibrated on text that it was not built for."""
    UNVERIFIED = "unverified"
    """The best guess. `reason` says why it could not be checked."""


@dataclass(frozen=True, slots=True)
class TraceStep:
    text: str
    belief: str | None
    """None until there is one."""
    score: float | None = None
    remark: str | None = None
    parsed: bool = True
    """False where the generator wrote no belief that could be read."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A distinct trace that the search finished, with how often it was drawn."""

    steps: tuple[TraceStep, ...]
    count: int
    score: float | None


@dataclass(frozen=True, slots=True)
class Exchange:
    """What a model was asked directly, and what came back."""

    prompt: str
    reply: str | None = None
    fault: str | None = None
    """Why no answer could be read from the reply."""
    likelihoods: dict[str, float] | None = None
    """In place of a reply, each option's log-likelihood."""
    stated: str | None = None
    """The words of the reply that an open answer is the gist of."""


@dataclass(frozen=True, slots=True)
class Result:
    answer: str
    status: Status
    convention: Convention
    steps: tuple[TraceStep, ...]
    confidence: float | None = None
    reason: str | None = None
    search_answer: str | None = None
    simulated: tuple[str | None, ...] | None = None
    """The simulator's belief after each step, where it was consulted and could read the story."""
    traces: int = 0
    unparsed: int = 0
    candidates: tuple[Candidate, ...] = field(default=(), repr=False)
    """Every distinct trace, best first. Left out of the JSON, which it would swamp."""
    rejected: tuple[tuple[TraceStep, ...], ...] = field(default=(), repr=False)
    """For each step, the other beliefs that were proposed for it, best first."""
    estimate: Annotation | None = field(default=None, repr=False)
    """A network's labels on the text, where one was the reader."""
    further: tuple[tuple[str, "Result"], ...] = ()
    """The text's other questions, if it held several, each with its answer."""
    distinct: int = 0
    """How many of the `traces` differ."""
    tokens: Usage = field(default_factory=Usage)
    cost: float | None = None
    """None unless prices were given."""
    lesion: str | None = None
    """The mask that was on the model, in words."""
    reading: Reading | None = field(default=None, repr=False)
    """The story and the question as they were read. Explanations, pictures and what-ifs start from this."""
    evidence: tuple[int, ...] = ()
    """The steps that the reading's answer rests on, counted from 0."""
    exchange: Exchange | None = field(default=None, repr=False)
    taken_as: str | None = None
    """What the question was taken to ask."""
    details: tuple[str, ...] = ()
    """Behind the reason: why the simulator declined, and the verifier's scores and thresholds."""

    def with_reading(self, reading: Reading | None, question: str) -> "Result":
        if reading is None:
            return self
        return replace(self, reading=reading, evidence=tuple(reading.evidence), taken_as=taken_as(reading, question))

    def to_json(self) -> dict[str, Any]:
        return {
            "answer": self.answer,
            "status": self.status.value,
            "confidence": self.confidence,
            "reason": self.reason,
            "details": list(self.details),
            "taken_as": self.taken_as,
            "search_answer": self.search_answer,
            "convention": self.convention.value,
            "steps": [asdict(step) for step in self.steps],
            "simulated": None if self.simulated is None else list(self.simulated),
            "evidence": list(self.evidence),
            "rejected": [[{"belief": s.belief, "score": s.score} for s in rivals] for rivals in self.rejected],
            "traces": self.traces,
            "distinct": self.distinct,
            "unparsed": self.unparsed,
            "tokens": asdict(self.tokens),
            "cost": self.cost,
            "lesion": self.lesion,
            "estimate": self.estimate.to_json() if self.estimate else None,
            "exchange": asdict(self.exchange) if self.exchange else None,
            "further": [{"question": question} | result.to_json() for question, result in self.further],
        }


def untraced_answer(problem: Problem, answer: str | None, remark: str | None, reason: str) -> Result:
    """A model's answer to the whole story, which stands at its last step. None is one that could not be read."""
    *earlier, last = problem.steps
    final = TraceStep(last, answer, remark=remark, parsed=answer is not None)
    steps, words = (*(TraceStep(text, None) for text in earlier), final), answer or UNKNOWN
    return Result(
        words, Status.UNVERIFIED, problem.convention, steps, None, reason, words, unparsed=int(answer is None)
    )


def answer_each(problems: Sequence[Problem], answer: Callable[[Problem], Result]) -> Result:
    """The first question's result, with the others in `further`."""

    def labelled(problem: Problem) -> Result:
        result = answer(problem)
        searched = result.search_answer and problem.as_offered(result.search_answer)
        return replace(result, answer=problem.as_offered(result.answer), search_answer=searched)

    first, *rest = problems
    return replace(labelled(first), further=tuple((problem.question, labelled(problem)) for problem in rest))
