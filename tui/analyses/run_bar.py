"""The line that follows the run in the background."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.message import Message
from textual.widgets import Button, ProgressBar, Static

from doxa.simulator.support.controls import printable
from doxa.simulator.support.errors import Cancelled, DoxaError
from doxa.simulator.support.progress import Monitor
from doxa.tui.jobs import Job, report_failure
from doxa.tui.views import plain


class RunBar(HorizontalGroup):
    class Changed(Message):
        """A run has started or ended."""

    def __init__(self) -> None:
        super().__init__()
        self.job: Job[dict[str, Any]] | None = None
        self.title = ""
        self.display = False

    def compose(self) -> ComposeResult:
        yield Static(id="task")
        yield ProgressBar(show_eta=False, show_percentage=False)
        stop = Button("F8 Stop", "error", compact=True)
        stop.can_focus = False
        yield stop

    def on_mount(self) -> None:
        self.set_interval(0.25, self._tick)

    def start(self, title: str, work: Callable[[Monitor], dict[str, Any]]) -> None:
        if self.job:
            self.notify(f"{self.title} is still running. Wait for it, or stop it with F8.", severity="warning")
            return
        self.title, self.display = title, True
        self.job = Job(self, work, self._finished, self._failed)
        self._tick()
        self.post_message(self.Changed())

    @on(Button.Pressed)
    def stop(self) -> None:
        if self.job:
            self.job.cancel()

    def _tick(self) -> None:
        if job := self.job:
            progress, left = job.progress, job.seconds_left
            words = f"{self.title}: {'Stopping' if job.monitor.stop.is_set() else progress.task}"
            words += f" {progress.done:,}/{progress.total:,}" if progress.total else ""
            words += "" if left is None else f", {timedelta(seconds=round(left))} left"
            self.query_one("#task", Static).update(plain(words))
            self.query_one(ProgressBar).update(total=progress.total or 1, progress=progress.done)

    def _finished(self, outcome: dict[str, Any]) -> None:
        self.notify(printable(f"{Path(outcome['run']).name} is finished. F4 shows it."), markup=False)
        self._ended()

    def _failed(self, error: DoxaError) -> None:
        stopped = isinstance(error, Cancelled)
        report_failure(self.app, Cancelled("What was finished is kept: resume it under Runs.") if stopped else error)
        self._ended()

    def _ended(self) -> None:
        self.job, self.display = None, False
        self.post_message(self.Changed())
