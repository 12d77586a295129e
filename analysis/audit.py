"""`doxa audit`: the gold labels that the simulator contradicts."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from doxa.analysis.data.datasets import load_dataset
from doxa.analysis.data.items import Item
from doxa.analysis.data.settings import DataSettings
from doxa.simulator.convention import Convention
from doxa.simulator.grammar.choices import chosen_option
from doxa.simulator.result import Result
from doxa.simulator.solver import solve_problem
from doxa.simulator.support.errors import InputError, NotUnderstood
from doxa.simulator.support.progress import Monitor


class AuditSettings(DataSettings):
    convention: Convention | None = Field(None, description="What people perceive. Default: the set's own")


@dataclass(frozen=True, slots=True)
class Audit:
    n: int
    disputed: list[tuple[Item, Result]]
    unread: list[tuple[Item, str]]
    """With the reason. These are neither agreed nor disputed."""
    unlabelled: int

    def counts(self) -> dict[str, Any]:
        read = self.n - self.unlabelled - len(self.unread)
        orders = Counter(item.order for item, _ in self.disputed if item.order is not None)
        by_order = {str(order): orders[order] for order in sorted(orders)}
        counts = {"n": self.n, "read": read, "agree": read - len(self.disputed), "unlabelled": self.unlabelled}
        return counts | {"disputed_by_order": by_order}

    def to_json(self) -> dict[str, Any]:
        disputed = [
            {"id": item.id, "question": item.question, "gold": item.gold, "answer": result.answer, "order": item.order}
            | {"steps": [{"text": step.text, "belief": step.belief} for step in result.steps]}
            for item, result in self.disputed
        ]
        return self.counts() | {"disputed": disputed, "unread": [{"id": i.id, "reason": why} for i, why in self.unread]}


def run_audit(settings: AuditSettings, monitor: Monitor) -> Audit:
    items = load_dataset(
        settings.data, settings.limit, monitor, column=settings.column, answer_as=settings.answer_as
    ).items
    labelled = [item for item in items if item.gold is not None]
    if not labelled:
        raise InputError(f'{settings.data} has no labels to audit. Add a column "answer".')
    disputed, unread = [], []
    for item in monitor.track("Auditing", labelled):
        try:
            result = solve_problem(item.problem(settings.convention))
        except InputError as error:
            unread.append((item, error.cause if isinstance(error, NotUnderstood) else str(error)))
        else:
            if not _agrees(item, result):
                disputed.append((item, result))
    return Audit(len(items), disputed, unread, len(items) - len(labelled))


def _agrees(item: Item, result: Result) -> bool:
    """The simulator answers "bed", and its reading knows whether a label's "on the bed" is so."""
    if item.choices or not item.is_right(result.answer):
        return item.is_right(result.answer)
    assert result.reading and item.gold
    return any(chosen_option(result.reading, [label]) for label in (item.gold, *item.aliases))
