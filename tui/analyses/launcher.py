"""The analyses tab: a form for each entry of the catalogue."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, HorizontalGroup, Vertical
from textual.message import Message
from textual.widgets import Button, Input, Label, Select, Static

from doxa.analysis.catalogue import ANALYSES, Analysis
from doxa.simulator.support.errors import DoxaError
from doxa.simulator.support.options import command_line
from doxa.tui.jobs import report_failure
from doxa.tui.views import plain
from doxa.tui.widgets.settings import SettingsForm


class LauncherPane(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+r", "run", "Run")]

    @dataclass
    class Launched(Message):
        analysis: Analysis
        values: dict[str, Any]

    def __init__(self) -> None:
        super().__init__()
        self.analysis = next(iter(ANALYSES.values()))
        self.form: SettingsForm | None = None
        self.mask: Path | None = None
        """The one that is on in chat."""
        self._built_from: dict[str, Any] | None = None

    def compose(self) -> ComposeResult:
        with HorizontalGroup(id="chooser"):
            yield Label("analysis", classes="name")
            yield Select([(name, name) for name in ANALYSES], allow_blank=False, compact=True, id="analysis")
            yield Label(id="purpose", markup=False)
        yield Container(id="form")
        with HorizontalGroup(id="launch"):
            yield Static(id="command")
            yield Button("Run", "primary", compact=True)

    async def activate(self) -> None:
        """The form is built when it is first wanted, which keeps the app's start quick, and follows the settings."""
        if self._defaults() != self._built_from:
            await self._build_form()
        self.query_one(Select).focus()

    @on(Select.Changed, "#analysis")
    async def _choose(self, event: Select.Changed) -> None:
        if event.value != self.analysis.name:
            self.analysis = ANALYSES[str(event.value)]
            await self._build_form()

    @on(SettingsForm.Changed)
    def _show_command(self) -> None:
        assert self.form
        try:
            line = plain(command_line(self.analysis.name, self.analysis.settings.checked(self.form.values())), "bold")
        except DoxaError as error:
            line = plain(str(error), "red")
        self.query_one("#command", Static).update(line)

    @on(Button.Pressed)
    @on(Input.Submitted)
    def action_run(self) -> None:
        assert self.form
        try:
            self.analysis.settings.checked(values := self.form.values())
        except DoxaError as error:
            report_failure(self.app, error)
        else:
            self.post_message(self.Launched(self.analysis, values))

    def _defaults(self) -> dict[str, Any]:
        try:
            defaults = self.analysis.defaults()
        except DoxaError as error:
            report_failure(self.app, error)
            defaults = {}
        lesioned = self.mask and "mask" in self.analysis.settings.model_fields
        return defaults | ({"mask": self.mask, "server": None} if lesioned else {})

    async def _build_form(self) -> None:
        self._built_from = defaults = self._defaults()
        self.query_one("#purpose", Label).update(self.analysis.summary)
        holder = self.query_one("#form")
        await holder.remove_children()
        self.form = SettingsForm(self.analysis.settings, defaults)
        await holder.mount(self.form)
        self._show_command()
