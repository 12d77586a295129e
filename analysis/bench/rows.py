"""Reading a bench run's rows back, without holding all their traces."""

from dataclasses import dataclass
from itertools import islice

from doxa.agent.records import AnswerRecord
from doxa.analysis.runs import Run
from doxa.simulator.result import FAILED
from doxa.simulator.support.errors import DoxaError


@dataclass(frozen=True, slots=True)
class Graded:
    position: int
    id: str
    question: str
    answer: str | None
    gold: str | None
    status: str
    correct: bool | None
    reason: str | None


def graded_items(run: Run) -> list[Graded]:
    """The wrong ones first."""
    items = (Graded(position, *(row[name] for name in Graded.__slots__[1:])) for position, row in enumerate(run.rows()))
    return sorted(items, key=lambda item: item.correct is not False)


def stored_answer(run: Run, item: Graded) -> AnswerRecord:
    if item.status == FAILED:
        raise DoxaError(f"This question has no trace. {item.reason}")
    return AnswerRecord.model_validate(next(islice(run.rows(), item.position, None)))
