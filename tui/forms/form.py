"""A form made from a settings class: the fields that matter most, then the rest in folded groups."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic.fields import FieldInfo
from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, Vertical, VerticalGroup, VerticalScroll
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input, Label, Static

from doxa.simulator.support.options import Options
from doxa.tui.forms.controls import Entry, Selector, words
from doxa.tui.forms.data_note import DataNote
from doxa.tui.forms.draft import Draft, groups_of
from doxa.tui.forms.offers import is_listed, offer_of
from doxa.tui.views import plain
from doxa.tui.widgets.picker import columns

ARROWS: list[BindingType] = [
    Binding("up", "app.focus_previous", show=False, priority=True),
    Binding("down", "app.focus_next", show=False, priority=True),
]
"""For whatever holds a form."""
_FOR_COMMAND_LINES = re.compile(r"\. (Default:|Repeat it|It may be repeated).*")


class Fold(Widget, can_focus=True):
    """The heading of a group. While it is shut, it says what is inside."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,space", "turn", "Fold or unfold"),
        Binding("right", "open(True)", show=False),
        Binding("left", "open(False)", show=False),
    ]

    def __init__(self, title: str, body: Widget) -> None:
        super().__init__()
        self.title, self.body, self.inside = title, body, Text()
        body.display = False

    def render(self) -> Text:
        title = plain(f"{'▾' if self.body.display else '▸'} {self.title}", "bold")
        return columns(self.size.width, (title, 18), (Text() if self.body.display else self.inside, None))

    def on_click(self) -> None:
        self.action_turn()

    def action_turn(self) -> None:
        self.action_open(not self.body.display)

    def action_open(self, opened: bool) -> None:
        self.body.display = opened
        self.refresh()
        if isinstance(group := self.parent, Widget):
            self.call_after_refresh(group.scroll_visible, animate=False)


class SettingsForm(Vertical):
    class Changed(Message):
        pass

    def __init__(self, settings: type[Options], values: Mapping[str, Any]) -> None:
        super().__init__()
        self.settings, self.groups, fields = settings, groups_of(settings), settings.model_fields
        self.controls = {name: _control(name, fields[name]) for names in self.groups.values() for name in names}
        self.initial = {name: field.examples[0] for name, field in fields.items() if field.examples} | dict(values)
        self.rows: dict[str, Widget] = {}
        self.folds: dict[str, Fold] = {}
        self.note = DataNote() if "column" in fields else None
        self._implied: set[str] = set()

    def compose(self) -> ComposeResult:
        with VerticalScroll(can_focus=False):
            for name in self.groups[""]:
                yield self._row(name)
                yield from [self.note] if self.note and name == "data" else []
            for title, names in list(self.groups.items())[1:]:
                body = VerticalGroup(*map(self._row, names))
                self.folds[title] = Fold(title, body)
                yield VerticalGroup(self.folds[title], body, classes="group")
        yield Static(id="field-hint")

    def on_mount(self) -> None:
        for name, control in self.controls.items():
            control.enter(self.initial.get(name))
        self._follow()

    def draft(self) -> Draft:
        """A field that is left alone is left out, for a preset to set."""
        entered = {name: control.entered for name, control in self.controls.items() if control.entered is not None}
        return Draft(self.settings, entered)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """A narrow screen has room for one description only."""
        names = (name for name, control in self.controls.items() if control is event.widget)
        self.query_one("#field-hint", Static).update(plain(next(map(self._hint, names), "")))

    def on_descendant_blur(self) -> None:
        if not self.has_focus_within:
            self.query_one("#field-hint", Static).update("")

    @on(Input.Changed)
    @on(Selector.Changed)
    def _changed(self, event: Message) -> None:
        event.stop()
        self._follow()
        self.post_message(self.Changed())

    def _follow(self) -> None:
        self._yield_to_preset()
        draft = self.draft()
        for name, control in self.controls.items():
            self.rows[name].display = name not in draft.hidden
            control.show_default(draft.default(name))
        for title, fold in self.folds.items():
            shown = [name for name in self.groups[title] if name not in draft.hidden]
            changed = ", ".join(
                f"{_label(name)} = {words(draft.values[name])}" for name in shown if draft.differs(name)
            )
            fold.inside = plain(changed, "yellow") if changed else plain(", ".join(map(_label, shown)), "dim")
            fold.refresh()
            assert fold.parent
            fold.parent.display = bool(shown)
        if self.note:
            self.note.describe(draft.values)

    def _yield_to_preset(self) -> None:
        """As on the command line, a preset outranks the user's saved defaults."""
        implied = set(self.settings.implied(self.draft().values))
        for name in (implied ^ self._implied) & set(self.initial) & set(self.controls):
            before, after = (self.initial[name], None) if name in implied else (None, self.initial[name])
            if words(self.controls[name].entered) == words(before):
                self.controls[name].enter(after)
        self._implied = implied

    def _row(self, name: str) -> Widget:
        control = self.controls[name]
        opener = [_Opener(control)] if isinstance(control, Entry) and control.offer.wanted else []
        self.rows[name] = HorizontalGroup(
            Label(_label(name), classes="name"),
            HorizontalGroup(control, *opener, classes="control"),
            Label(plain(self._hint(name)), classes="hint"),
            classes="field",
        )
        return self.rows[name]

    def _hint(self, name: str) -> str:
        field, control = self.settings.model_fields[name], self.controls[name]
        hint = _FOR_COMMAND_LINES.sub("", field.description or "")
        if name == "data" and isinstance(control, Entry) and control.offer.values:
            return hint.partition(", or one of")[0] + ", or a named set. Enter lists them"
        return f"{hint}. Put commas between several" if is_listed(field) else hint


class _Opener(Static):
    """Shows that a field has more to offer, and opens that for the mouse."""

    def __init__(self, entry: Entry) -> None:
        super().__init__(" ▾" if entry.offer.values else " …", classes="opener")
        self.entry = entry

    def on_click(self) -> None:
        self.entry.focus().action_offer()


def _control(name: str, field: FieldInfo) -> Selector | Entry:
    offer, id = offer_of(name, field), f"field-{name}"
    return (
        Selector(_label(name), offer.values, id) if offer.closed else Entry(_label(name), offer, is_listed(field), id)
    )


def _label(name: str) -> str:
    return name.replace("_", " ")
