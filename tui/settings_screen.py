"""Edits the user's defaults."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, Vertical
from textual.widgets import Button, Footer, Input, Static

from doxa.agent.settings import Settings, save_defaults
from doxa.simulator.support.errors import DoxaError, explained
from doxa.tui.rendering import plain
from doxa.tui.widgets.dialogs import Dialog
from doxa.tui.widgets.form import SettingsForm


class SettingsScreen(Dialog[Settings]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "save", "Save")]

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.form = SettingsForm(Settings, settings.model_dump(mode="json", exclude_defaults=True), hidden=["mask"])

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Settings"
            yield self.form
            with HorizontalGroup(id="launch"):
                yield Static(classes="problem")
                yield Button("Save", "primary", compact=True)
        yield Footer()

    @on(Button.Pressed)
    @on(Input.Submitted)
    def action_save(self) -> None:
        try:
            save_defaults(settings := Settings.checked(self.form.values()).anchored())
        except (DoxaError, OSError) as error:
            self.query_one(".problem", Static).update(plain(str(explained(error))))
        else:
            self.dismiss(settings)
