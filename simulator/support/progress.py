"""How long work reports to whoever displays it, and learns that it should stop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import TypeVar

from doxa.simulator.result import TraceStep
from doxa.simulator.support.errors import Cancelled

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Report:
    """Base of everything that the engine tells a display."""


@dataclass(frozen=True, slots=True)
class Progress(Report):
    task: str
    done: int = 0
    total: int | None = None


@dataclass(frozen=True, slots=True)
class StepChosen(Report):
    """The leading beam's newest step. A later step may still overturn it."""

    number: int
    total: int
    step: TraceStep


@dataclass(frozen=True, slots=True)
class Notice(Report):
    message: str


@dataclass(frozen=True, slots=True)
class Monitor:
    """One job's link to its display. Set `stop` from any thread to cancel the job."""

    listener: Callable[[Report], None] | None = None
    stop: Event = field(default_factory=Event)
    urgent: bool = False
    """Somebody is waiting for this job, so it gets a model before background work does."""

    def check(self) -> None:
        if self.stop.is_set():
            raise Cancelled

    def emit(self, report: Report) -> None:
        self.check()
        if self.listener:
            self.listener(report)

    def track(self, task: str, items: Sequence[T]) -> Iterator[T]:
        for done, item in enumerate(items):
            self.emit(Progress(task, done, len(items)))
            yield item

    def notices_only(self) -> "Monitor":
        """For a part of a larger job, whose own progress would be noise."""
        return Monitor(lambda report: self.emit(report) if isinstance(report, Notice) else None, self.stop, self.urgent)
