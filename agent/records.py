"""An answer as it is stored, in a conversation or a run. It is written as plain JSON, and validated when read."""

from dataclasses import fields, is_dataclass
from typing import Annotated, Any

from pydantic import BaseModel, PlainSerializer, PlainValidator, field_validator

from doxa.simulator import query as q
from doxa.simulator.annotation import Annotation
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.reader import GrammarReader
from doxa.simulator.logic import formula as f
from doxa.simulator.problem import Problem
from doxa.simulator.reader import Reading
from doxa.simulator.result import Candidate, Exchange, Result, Status, TraceStep, Usage
from doxa.simulator.story import Fact, Span, Story
from doxa.simulator.support.errors import DoxaError

_QUERY_PARTS: dict[str, Any] = {
    "value of": q.ValueOf, "holds": q.Holds, "who": q.Who, "when": q.When, "before": q.Before, "after": q.After,
    "is": q.Is, "knows value": q.KnowsValue, "mistaken": q.Mistaken, "not": f.Not, "and": f.And, "or": f.Or,
    "believes": f.Believes, "knows": f.Knows, "common belief": f.CommonBelief, "common knowledge": f.CommonKnowledge,
    "fact": Fact, "span": Span, "group": lambda *people: frozenset(people),
}  # fmt: skip
"""Each part of a query is stored as `{name: arguments}`. The names are the stored format, so they never change."""
_NAMES = {part: name for name, part in _QUERY_PARTS.items()}


def _stored(part: Any) -> Any:
    if isinstance(part, frozenset):
        return {"group": sorted(part)}
    if type(part) in _NAMES:
        arguments = [getattr(part, each.name) for each in fields(part)] if is_dataclass(part) else part
        return {_NAMES[type(part)]: list(map(_stored, arguments))}
    return list(map(_stored, part)) if isinstance(part, tuple) else part


def _restored(stored: Any) -> Any:
    if isinstance(stored, dict):
        ((name, arguments),) = stored.items()
        try:
            return _QUERY_PARTS[name](*map(_restored, arguments))
        except (KeyError, TypeError):
            raise ValueError(f"{name!r} with these arguments is no part of a query") from None
    return tuple(map(_restored, stored)) if isinstance(stored, list) else stored


class _ReadingRecord(BaseModel):
    story: Story
    query: Annotated[Any, PlainValidator(_restored), PlainSerializer(_stored)]


def reading_to_json(reading: Reading) -> dict[str, Any]:
    record = _ReadingRecord.model_construct(story=reading.story, query=reading.query)
    return record.model_dump(mode="json", exclude_defaults=True)


def reading_from_json(stored: dict[str, Any]) -> Reading:
    try:
        record = _ReadingRecord.model_validate(stored)
    except ValueError:
        raise DoxaError("This answer's stored reading is damaged. Ask the question again.") from None
    return Reading(record.story, record.query)


class StepRecord(BaseModel):
    text: str = ""
    belief: str | None
    score: float | None = None
    remark: str | None = None
    parsed: bool = True

    def step(self, text: str) -> TraceStep:
        return TraceStep(text, self.belief, self.score, self.remark, self.parsed)


class CandidateRecord(BaseModel):
    count: int
    score: float | None
    steps: list[int]
    """Indices into the answer's `proposals`, since a thousand traces share a few dozen steps."""


class AnswerRecord(BaseModel):
    """An answer with its question. A row of a bench run is one too."""

    question: str
    answer: str
    status: Status
    convention: Convention
    steps: list[StepRecord]
    confidence: float | None = None
    reason: str | None = None
    details: list[str] = []
    taken_as: str | None = None
    search_answer: str | None = None
    simulated: list[str | None] | None = None
    traces: int = 0
    distinct: int = 0
    unparsed: int = 0
    tokens: Usage = Usage()
    cost: float | None = None
    lesion: str | None = None
    rejected: list[list[StepRecord]] = []
    proposals: list[StepRecord] = []
    candidates: list[CandidateRecord] = []
    estimate: dict[str, Any] | None = None
    evidence: list[int] = []
    exchange: Exchange | None = None
    reading: dict[str, Any] | None = None
    """Large for a long story, so only `read` validates it."""

    @field_validator("estimate")
    @classmethod
    def _is_an_estimate(cls, stored: dict[str, Any] | None) -> dict[str, Any] | None:
        return stored and Annotation.from_json(stored).to_json()

    @classmethod
    def of(cls, question: str, result: Result) -> "AnswerRecord":
        numbers: dict[TraceStep, int] = {}
        candidates = [
            CandidateRecord(count=c.count, score=c.score, steps=[numbers.setdefault(s, len(numbers)) for s in c.steps])
            for c in result.candidates
        ]
        proposals = [StepRecord(belief=s.belief, score=s.score, remark=s.remark, parsed=s.parsed) for s in numbers]
        reading = result.reading and reading_to_json(result.reading)
        return cls(question=question, proposals=proposals, candidates=candidates, reading=reading, **result.to_json())

    def problem(self) -> Problem:
        return Problem(tuple(step.text for step in self.steps), self.question, self.convention)

    def result(self) -> Result:
        """Without the candidates and the reading, which `candidate` and `read` build."""
        rejected = zip(self.steps, self.rejected, strict=False)
        return Result(
            **self.model_dump(include={"answer", "status", "convention", "confidence", "reason", "search_answer"}),
            steps=tuple(step.step(step.text) for step in self.steps),
            simulated=None if self.simulated is None else tuple(self.simulated),
            traces=self.traces,
            distinct=self.distinct,
            unparsed=self.unparsed,
            tokens=self.tokens,
            cost=self.cost,
            lesion=self.lesion,
            rejected=tuple(tuple(rival.step(step.text) for rival in rivals) for step, rivals in rejected),
            estimate=Annotation.from_json(self.estimate) if self.estimate else None,
            evidence=tuple(self.evidence),
            exchange=self.exchange,
            taken_as=self.taken_as,
            details=tuple(self.details),
        )

    def read(self) -> Reading | None:
        """The reading that the answer came with. Format 1 stored only the prose network's, as its `estimate`."""
        if self.reading:
            return reading_from_json(self.reading)
        steps = [step.text for step in self.steps]
        return Annotation.from_json(self.estimate).reading(steps, self.convention) if self.estimate else None

    def reference(self) -> Reading:
        """What to show the trace beside. If it came with no events, that is the grammar's reading, which may raise."""
        own = self.read()
        return own if own and own.query else GrammarReader().read(self.problem())

    def candidate(self, index: int) -> Candidate:
        stored = self.candidates[index]
        steps = (self.proposals[number].step(step.text) for number, step in zip(stored.steps, self.steps, strict=True))
        return Candidate(tuple(steps), stored.count, stored.score)
