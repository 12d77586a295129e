"""Engine work on a thread. The screen reads its progress when it likes, so no flood of reports can slow it."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from textual.app import App
from textual.dom import DOMNode

from doxa.simulator.support.controls import printable
from doxa.simulator.support.errors import Cancelled, DoxaError, explained
from doxa.simulator.support.progress import Monitor, Notice, Progress, Report, StepChosen

Outcome = TypeVar("Outcome")
_live: set["Job[Any]"] = set()


class Job(Generic[Outcome]):
    def __init__(
        self,
        owner: DOMNode,
        work: Callable[[Monitor], Outcome],
        done: Callable[[Outcome], object],
        failed: Callable[[DoxaError], object] | None = None,
        urgent: bool = False,
    ) -> None:
        """`done` or `failed` is called on the app's thread, unless the job is abandoned or its owner is gone."""
        self.app = owner.app
        self.owner = owner
        self.monitor = Monitor(self._note, urgent=urgent)
        self.progress = Progress("Starting")
        self.steps: list[StepChosen] = []
        self.abandoned = False
        self._since = time.monotonic(), self.progress

        def run() -> None:
            try:
                outcome = work(self.monitor)
            except Exception as error:
                self._finish(failed or (lambda failure: report_failure(self.app, failure)), explained(error))
            else:
                self._finish(done, outcome)

        _live.add(self)
        self.app.run_worker(run, thread=True)

    def cancel(self) -> None:
        self.monitor.stop.set()

    def abandon(self) -> None:
        self.abandoned = True
        self.cancel()

    @property
    def seconds_left(self) -> float | None:
        (began, first), now = self._since, self.progress
        if now.task != first.task or not now.total or now.done <= first.done:
            return None
        return (time.monotonic() - began) * (now.total - now.done) / (now.done - first.done)

    def _note(self, report: Report) -> None:
        if isinstance(report, StepChosen):
            self.steps.append(report)
        elif isinstance(report, Notice):
            self.app.notify(printable(report.message), severity="warning", markup=False)
        elif isinstance(report, Progress):
            # A wait for the model interrupts a task without restarting its clock.
            if report.total and report.task != self._since[1].task:
                self._since = time.monotonic(), report
            self.progress = report

    def _finish(self, callback: Callable[..., object], argument: object) -> None:
        def call() -> None:
            if not self.abandoned and self.owner.is_attached:
                callback(argument)

        _live.discard(self)
        if not self.abandoned:
            with suppress(RuntimeError):
                self.app.call_from_thread(self.app.call_next, call)


def abandon_all() -> None:
    for job in list(_live):
        job.abandon()


def report_failure(app: App[None], error: DoxaError) -> None:
    severe = not isinstance(error, Cancelled)
    app.notify(printable(str(error)), severity="error" if severe else "information", timeout=12, markup=False)
