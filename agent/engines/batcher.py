"""Joins the calls of several threads into one, so that questions answered side by side share a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Condition
from typing import Generic, TypeVar

from doxa.simulator.support.progress import Monitor

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_LINGER = 0.02
_CANCEL_CHECK = 0.1


@dataclass(slots=True, eq=False)
class _Call(Generic[Task, Outcome]):
    tasks: Sequence[Task]
    outcomes: list[Outcome] | None = None


class Batcher(Generic[Task, Outcome]):
    """Whichever caller finds no batch running runs one, for all who are waiting."""

    def __init__(self, run: Callable[[list[Task], Monitor], list[Outcome]]) -> None:
        self._run = run
        self._changed = Condition()
        self._waiting: list[_Call[Task, Outcome]] = []
        self._running = False

    def __call__(self, tasks: Sequence[Task], monitor: Monitor) -> list[Outcome]:
        call: _Call[Task, Outcome] = _Call(tasks)
        with self._changed:
            self._waiting.append(call)
        try:
            with self._changed:
                while not self._changed.wait_for(lambda: call.outcomes is not None or not self._running, _CANCEL_CHECK):
                    monitor.check()
                if call.outcomes is not None:
                    return call.outcomes
                self._running = True
            return self._lead(call, monitor)
        finally:
            with self._changed:
                self._waiting.remove(call)

    def _lead(self, own: _Call[Task, Outcome], monitor: Monitor) -> list[Outcome]:
        """If this fails or is cancelled, the others' calls are still waiting, and one of them leads."""
        try:
            with self._changed:
                calls: list[_Call[Task, Outcome]] = []
                while calls != (calls := [call for call in self._waiting if call.outcomes is None]):
                    self._changed.wait(_LINGER)
            outcomes = iter(self._run([task for call in calls for task in call.tasks], monitor))
            for call in calls:
                call.outcomes = [next(outcomes) for _ in call.tasks]
            assert own.outcomes is not None
            return own.outcomes
        finally:
            with self._changed:
                self._running = False
                self._changed.notify_all()
