"""Reading a bench run's rows back, without holding all their traces."""

from collections.abc import Callable
from dataclasses import dataclass

from doxa.agent.records import AnswerRecord
from doxa.analysis.runs import Row, Run
from doxa.simulator.result import FAILED, Exchange, Status
from doxa.simulator.support.errors import DoxaError

ALONE, OWN_TRACE, UNAIDED = "generator alone", "generator's own trace", "verifier over uniform proposals"
"""The baselines of a row."""


@dataclass(frozen=True, slots=True)
class Outcome:
    answer: str | None
    """None where the question failed."""
    correct: bool | None
    parsed: bool
    reason: str | None

    @classmethod
    def of(cls, stored: Row) -> "Outcome":
        fault = (stored.get("exchange") or {}).get("fault")
        reason = f"No answer could be read: {fault}." if fault else stored.get("reason")
        return cls(stored["answer"], stored["correct"], stored.get("answer_parsed", True), reason)

    @property
    def words(self) -> str:
        return "(failed)" if self.answer is None else self.answer if self.parsed else "(unparsed)"


@dataclass(frozen=True, slots=True)
class Graded:
    position: int
    id: str
    story: str
    question: str
    choices: tuple[str, ...]
    gold: str | None
    kind: str | None
    status: str
    alone: Outcome | None
    """None if no model was asked alone."""
    search: Outcome | None
    """None under `--generator direct`."""

    @classmethod
    def of(cls, position: int, row: Row, direct: bool) -> "Graded":
        alone = row if direct else migrated(row).get("baselines", {}).get(ALONE)
        facts = row["id"], row["story"], row["question"], tuple(row["choices"]), row["gold"], row["kind"], row["status"]
        return cls(position, *facts, Outcome.of(alone) if alone else None, None if direct else Outcome.of(row))

    @property
    def outcomes(self) -> list[Outcome]:
        return list(filter(None, [self.alone, self.search]))

    @property
    def text(self) -> str:
        """What a text search looks through."""
        said = (outcome.words for outcome in self.outcomes)
        return " ".join([self.id, self.story, self.question, *self.choices, self.gold or "", *said])


FILTERS: dict[str, Callable[[Graded], bool]] = {
    "all": lambda item: True,
    "wrong alone": lambda item: item.alone is not None and item.alone.correct is False,
    "wrong with search": lambda item: item.search is not None and item.search.correct is False,
    "unparsed": lambda item: not all(outcome.parsed for outcome in item.outcomes),
}


def migrated(row: Row) -> Row:
    """In a row of 1.0.0, "alone" was the generator's trace. It must not pass for a direct answer."""
    if "exchange" in row or row["status"] == FAILED or "baselines" not in row:
        return row
    return row | {"baselines": {OWN_TRACE if name == ALONE else name: each for name, each in row["baselines"].items()}}


def is_direct(run: Run) -> bool:
    return run.manifest.settings.get("generator") == "direct"


def graded_items(run: Run) -> list[Graded]:
    """The wrong ones first."""
    items = (Graded.of(position, row, is_direct(run)) for position, row in enumerate(run.rows()))
    return sorted(items, key=lambda item: all(outcome.correct is not False for outcome in item.outcomes))


def exchange_of(row: Row) -> Exchange | None:
    stored = row.get("exchange") or row.get("baselines", {}).get(ALONE, {}).get("exchange")
    return Exchange(**stored) if stored else None


def own_trace_of(row: Row) -> Row | None:
    """The baseline that holds the generator's trace without a verifier."""
    return next((other for other in row.get("baselines", {}).values() if "steps" in other), None)


def stored_answer(run: Run, item: Graded) -> AnswerRecord:
    row = _row(run, item)
    if item.status == FAILED:
        raise DoxaError(f"This question has no trace. {row['reason']}")
    return AnswerRecord.model_validate(row)


def stored_exchange(run: Run, item: Graded) -> Exchange:
    if exchange := exchange_of(_row(run, item)):
        return exchange
    why = item.alone.reason if item.alone else None
    raise DoxaError(f"This question has no prompt and reply. {why or 'This run did not ask a model directly.'}")


def stored_own_trace(run: Run, item: Graded) -> AnswerRecord:
    """With the search's reading, so that the trace can be shown beside it."""
    row = _row(run, item)
    if not (own := own_trace_of(row)):
        raise DoxaError("This run kept no separate trace of the model's own for this question.")
    steps = [step | {"text": searched["text"]} for step, searched in zip(own["steps"], row["steps"], strict=True)]
    shared = {name: row.get(name) for name in ("question", "convention", "simulated", "reading", "lesion")}
    reason = "This is the model's likeliest trace, with no verifier."
    return AnswerRecord(answer=own["answer"], status=Status.UNVERIFIED, steps=steps, reason=reason, **shared)


def _row(run: Run, item: Graded) -> Row:
    return next(run.rows(item.position))
