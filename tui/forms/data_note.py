"""Under the choice of data: what a named set is, or how a file would be read."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from rich.text import Text
from textual.timer import Timer
from textual.widgets import Static

from doxa.analysis.data.datasets import load_dataset
from doxa.analysis.data.named import NAMED_SETS
from doxa.analysis.data.settings import DataSettings
from doxa.simulator.support.progress import Monitor
from doxa.tui.jobs import Job
from doxa.tui.views import plain

_PAUSE_IN_TYPING = 0.3


class DataNote(Static):
    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, Any] | None = None
        self.timer: Timer | None = None
        self.job: Job[Text] | None = None

    def describe(self, values: Mapping[str, Any]) -> None:
        values = {name: values[name] for name in ("data", "column", "answer_as") if name in values}
        if values != self.values:
            self.values = values
            self.reread()

    def reread(self) -> None:
        if self.timer:
            self.timer.stop()
        if self.job:
            self.job.abandon()
        if not self.values or "data" not in self.values:
            self.update("")
        elif named := NAMED_SETS.get(self.values["data"]):
            self.update(plain(f"{named.about}. {named.citation[0].upper()}{named.citation[1:]}", "dim"))
        else:
            self.update(plain("Reading…", "dim"))
            self.timer = self.set_timer(_PAUSE_IN_TYPING, partial(self._read, self.values))

    def _read(self, values: dict[str, Any]) -> None:
        self.job = Job(self, partial(_found, values), self.update, lambda error: self.update(plain(str(error), "red")))


def _found(values: dict[str, Any], monitor: Monitor) -> Text:
    settings = DataSettings.checked(values)
    # The run gives the file's notices. Here they would come again with every key.
    quiet = replace(monitor, listener=None)
    dataset = load_dataset(settings.data, None, quiet, column=settings.column, answer_as=settings.answer_as)
    count, labelled = len(dataset.items), sum(item.gold is not None for item in dataset.items)
    used = ", ".join(role if name == role else f"{role}={name}" for role, name in dataset.columns.items())
    found = plain(f"{count:,} question{'s' * (count != 1)}. Columns: {used}.", "green")
    unscored = f" {count - labelled:,} without a gold answer will not be scored." * (labelled < count)
    return found + plain(unscored, "yellow")
