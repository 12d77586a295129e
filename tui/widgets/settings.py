"""A form made from a settings class, and the screen on which it edits the user's defaults."""

from collections.abc import Collection, Iterator, Mapping
from enum import Enum
from typing import Any, ClassVar, Literal, get_args, get_origin

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, Vertical, VerticalScroll
from textual.message import Message
from textual.widgets import Button, Footer, Input, Label, Select, Static

from doxa.agent.settings import Settings, save_defaults
from doxa.simulator.support.errors import DoxaError, explained
from doxa.simulator.support.options import Options
from doxa.tui.views import plain
from doxa.tui.widgets.dialogs import Dialog


class SettingsForm(Vertical):
    class Changed(Message):
        pass

    def __init__(self, settings: type[Options], values: Mapping[str, Any], hidden: Collection[str] = ()) -> None:
        super().__init__()
        self.settings = settings
        self.fields = {name: field for name, field in settings.ordered_fields().items() if name not in hidden}
        self.controls = {name: self._control(name, values.get(name)) for name in self.fields}

    def compose(self) -> ComposeResult:
        with VerticalScroll(can_focus=False):
            for name, field in self.fields.items():
                with HorizontalGroup(classes="field"):
                    yield Label(name.replace("_", " "), classes="name")
                    yield self.controls[name]
                    yield Label(field.description or "", classes="hint", markup=False)
        yield Label(id="field-hint", markup=False)

    def values(self) -> dict[str, Any]:
        """What is filled in, unchecked. A field that is empty or shows its default is left out, for a preset to set."""
        values = {name: control.value for name, control in self.controls.items()}
        values = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
        unset = {name: ("", Select.NULL, field.default) for name, field in self.fields.items()}
        return {name: value for name, value in values.items() if value not in unset[name]}

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """A narrow screen has room for one description only."""
        for name, control in self.controls.items():
            if control is event.widget:
                self.query_one("#field-hint", Label).update(self.fields[name].description or "")

    @on(Input.Changed)
    @on(Select.Changed)
    def _changed(self, event: Message) -> None:
        event.stop()
        self.post_message(self.Changed())

    def _control(self, name: str, value: Any) -> Input | Select[Any]:
        field, id = self.fields[name], f"field-{name}"
        default = None if field.is_required() or field.default == [] else field.default
        if field.annotation is bool:
            chosen = bool(default if value is None else value)
            return Select([("no", False), ("yes", True)], value=chosen, allow_blank=False, compact=True, id=id)
        if field.annotation == bool | None:
            answers = [("no", False), ("yes", True)]
            return Select(answers, value=Select.NULL if value is None else value, prompt="default", compact=True, id=id)
        if choices := list(_choices(field.annotation)):
            picked = Select.NULL if (value or default) is None else str(value or default)
            options = [(choice, choice) for choice in choices]
            return Select(options, value=picked, prompt="default", allow_blank=default is None, compact=True, id=id)
        shown = next(v for v in (value, *(field.examples or ()), "") if v is not None)
        return Input(str(shown), placeholder="default" if default is None else str(default), compact=True, id=id)


def _choices(annotation: Any) -> Iterator[str]:
    if get_origin(annotation) is Literal:
        yield from map(str, get_args(annotation))
    elif isinstance(annotation, type) and issubclass(annotation, Enum):
        yield from (str(member.value) for member in annotation)
    else:
        for part in get_args(annotation):
            yield from _choices(part)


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
