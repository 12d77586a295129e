"""The analyses tab: a form for each entry of the catalogue."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, HorizontalGroup, Vertical
from textual.message import Message
from textual.widgets import Button, Input, Label, Static

from doxa.analysis.catalogue import ANALYSES, Analysis
from doxa.simulator.support.errors import DoxaError
from doxa.simulator.support.options import command_line
from doxa.tui.forms.controls import Selector
from doxa.tui.forms.form import ARROWS, SettingsForm
from doxa.tui.jobs import report_failure
from doxa.tui.views import plain


class LauncherPane(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+r", "run", "Run"), *ARROWS]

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
        self.chooser = Selector("analysis", {name: each.summary for name, each in ANALYSES.items()}, "analysis")
        self.chooser.enter(self.analysis.name)
        self.chooser.show_default(self.analysis.name)

    def compose(self) -> ComposeResult:
        with HorizontalGroup(id="chooser"):
            yield Label("analysis", classes="name")
            yield self.chooser
            yield Label(id="purpose", markup=False)
        yield Container(id="form")
        with HorizontalGroup(id="launch"):
            yield Static(id="command")
            yield Button("Run", "primary", compact=True)

    async def activate(self) -> None:
        """The form is built when it is first wanted, which keeps the app's start quick, and follows the settings."""
        if self._defaults() != self._built_from:
            await self._build_form()
        elif self.form and self.form.note:
            self.form.note.reread()
        self.chooser.focus()

    async def fill_in(self, name: str, values: dict[str, Any]) -> None:
        """Nothing starts until the user presses the key."""
        self.analysis = ANALYSES[name]
        self.chooser.enter(name)
        await self._build_form(values)

    @on(Selector.Changed, "#analysis")
    async def _choose(self) -> None:
        if self.chooser.shown != self.analysis.name:
            self.analysis = ANALYSES[self.chooser.shown]
            await self._build_form()

    @on(SettingsForm.Changed)
    def _show_command(self) -> None:
        assert self.form
        try:
            draft = self.form.draft()
            settings = self.analysis.settings.checked(draft.values)
            # The command would inherit a saved default that the form has set back.
            undone = [name for name in self._built_from or () if name not in draft.hidden]
            undone = [name for name in undone if getattr(settings, name) or name == "server"]
            line = plain(command_line(self.analysis.name, settings, always=undone), "bold")
        except DoxaError as error:
            line = plain(str(error), "red")
        self.query_one("#command", Static).update(line)

    @on(Input.Submitted)
    def _move_on(self) -> None:
        self.screen.focus_next()

    @on(Button.Pressed)
    def action_run(self) -> None:
        assert self.form
        try:
            self.analysis.settings.checked(values := self.form.draft().values)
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

    async def _build_form(self, values: dict[str, Any] | None = None) -> None:
        self._built_from = defaults = self._defaults()
        self.query_one("#purpose", Label).update(self.analysis.summary)
        holder = self.query_one("#form")
        await holder.remove_children()
        self.form = SettingsForm(self.analysis.settings, defaults | (values or {}))
        await holder.mount(self.form)
        self._show_command()
