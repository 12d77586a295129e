"""What a conversation stores. It is written as plain JSON values, and validated when read."""

from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field, field_validator

from doxa.simulator.amending import Amendment
from doxa.simulator.convention import Convention
from doxa.simulator.estimates import Estimate
from doxa.simulator.problem import Problem
from doxa.simulator.result import Candidate, Result, Status, TraceStep, Usage

FORMAT = 1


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

    @field_validator("estimate")
    @classmethod
    def _is_an_estimate(cls, stored: dict[str, Any] | None) -> dict[str, Any] | None:
        return stored and Estimate.from_json(stored).to_json()

    @classmethod
    def of(cls, question: str, result: Result) -> "AnswerRecord":
        numbers: dict[TraceStep, int] = {}
        candidates = [
            CandidateRecord(count=c.count, score=c.score, steps=[numbers.setdefault(s, len(numbers)) for s in c.steps])
            for c in result.candidates
        ]
        proposals = [StepRecord(belief=s.belief, score=s.score, remark=s.remark, parsed=s.parsed) for s in numbers]
        return cls(question=question, proposals=proposals, candidates=candidates, **result.to_json())

    def problem(self) -> Problem:
        return Problem(tuple(step.text for step in self.steps), self.question, self.convention)

    def result(self) -> Result:
        """Without the candidates, which `candidate` builds one at a time."""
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
            estimate=Estimate.from_json(self.estimate) if self.estimate else None,
        )

    def candidate(self, index: int) -> Candidate:
        stored = self.candidates[index]
        steps = (self.proposals[number].step(step.text) for number, step in zip(stored.steps, self.steps, strict=True))
        return Candidate(tuple(steps), stored.count, stored.score)


class Context(BaseModel):
    """What the next message builds on."""

    story: list[str] = []
    question: str | None = None
    original: list[str] | None = None
    """The story that this one branched from."""
    supposing: bool = False
    """The branch is a bare what-if, which the next what-if replaces rather than adds to."""
    amendments: list[Amendment] = []
    """Corrections and what-ifs on a story that the simulator declines. They change its reading, not its text."""


class Plan(BaseModel):
    """What a message was taken to mean."""

    action: Literal["tell", "ask", "explain", "branch", "amend"]
    context: Context
    label: str = ""
    earlier_questions: list[str] = []
    """Asked in the same message, before the context's."""


class Change(BaseModel):
    whose: str
    before: str
    after: str


class Turn(BaseModel):
    id: str = Field(default_factory=lambda: uuid4().hex)
    said: str
    context: Context
    reply: str = ""
    answers: list[AnswerRecord] = []
    changes: list[Change] = []
    options: list[Plan] = []
    """What the message might have meant. The next message can pick one by its number."""

    @property
    def answer(self) -> AnswerRecord | None:
        """To the last question of the message."""
        return self.answers[-1] if self.answers else None

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
