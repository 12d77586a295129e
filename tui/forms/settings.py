"""The screen on which the user's defaults are edited."""

from contextlib import suppress
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, Vertical
from textual.widgets import Button, Footer, Input, Static

from doxa.agent.settings import Settings, save_defaults, saved_defaults
from doxa.simulator.support.errors import DoxaError, explained
from doxa.tui.forms.form import ARROWS, SettingsForm
from doxa.tui.views import plain
from doxa.tui.widgets.dialogs import Dialog


class SettingsScreen(Dialog[Settings]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "save", "Save"), *ARROWS]

    def __init__(self) -> None:
        super().__init__()
        self.saved: dict[str, Any] = {}
        with suppress(DoxaError):
            self.saved = saved_defaults()
        self.form = SettingsForm(Settings, self.saved)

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
            settings = Settings.checked(values := self._values()).anchored()
            # `direct` sets these aside, which must not outlast it.
            aside = {name: values.get(name, getattr(Settings(), name)) for name in ("reader", "verifier", "search")}
            save_defaults(settings.model_copy(update=aside) if settings.generator == "direct" else settings)
        except (DoxaError, OSError) as error:
            self.query_one(".problem", Static).update(plain(str(explained(error))))
        else:
            self.dismiss(settings)

    def _values(self) -> dict[str, Any]:
        """What was saved before and is now hidden is kept where it can be, since commands and analyses use it too."""
        draft = self.form.draft()
        values = draft.values
        for name in sorted(draft.hidden & set(self.saved)):
            with suppress(DoxaError):
                Settings.checked(more := values | {name: self.saved[name]})
                values = more
        return values
