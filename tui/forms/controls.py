"""The two kinds of field: a choice among fixed values, and a text that may be picked or browsed for."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input

from doxa.simulator.support.controls import printable
from doxa.simulator.support.files import runs_home
from doxa.tui.forms.offers import Offer
from doxa.tui.views import plain
from doxa.tui.widgets.browser import Browser, bare_path, short_path
from doxa.tui.widgets.menu import Menu
from doxa.tui.widgets.picker import columns


def words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(words, value))
    return "" if value is None else printable(str(value))


class Selector(Widget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,space", "open", "Choose"),
        Binding("left", "turn(-1)", show=False),
        Binding("right", "turn(1)", show=False),
    ]

    @dataclass
    class Changed(Message):
        selector: "Selector"

        @property
        def control(self) -> "Selector":
            return self.selector

    def __init__(self, title: str, meanings: Mapping[Any, str], id: str) -> None:
        super().__init__(id=id)
        self.title, self.meanings = title, meanings
        self.entered: Any = None
        """None while it follows the default."""
        self.default: Any = None

    @property
    def shown(self) -> Any:
        return self.default if self.entered is None else self.entered

    def enter(self, value: Any) -> None:
        self.entered = value
        self.refresh()

    def show_default(self, default: Any) -> None:
        self.default = default
        self.refresh()

    def render(self) -> Text:
        value = plain(words(self.shown), "dim" * (self.entered is None))
        return columns(self.size.width, (value, None), (Text("▾", "dim"), 2))

    def on_click(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        values = self._values()
        entries = [(words(value), self.meanings.get(value, "")) for value in values]
        self.app.push_screen(Menu(self.title, entries, values.index(self.shown)), self._choose)

    def action_turn(self, by: int) -> None:
        values = self._values()
        self._choose((values.index(self.shown) + by) % len(values))

    def _values(self) -> list[Any]:
        """A default such as "both" is no value, and has an entry of its own."""
        return list(self.meanings if self.default in self.meanings else [self.default, *self.meanings])

    def _choose(self, index: int | None) -> None:
        if index is not None:
            value = self._values()[index]
            self.enter(None if value == self.default else value)
            self.post_message(self.Changed(self))


class Entry(Input):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+o", "offer", "Browse")]

    def __init__(self, title: str, offer: Offer, listed: bool, id: str) -> None:
        super().__init__(compact=True, id=id)
        self.title, self.offer, self.listed = title, offer, listed
        self._settled = ""
        """The text as it was before any typing."""

    @property
    def entered(self) -> str | None:
        return (bare_path(self.value) if self.offer.wanted else self.value.strip()) or None

    def enter(self, value: Any) -> None:
        self.value = self._settled = words(value)
        self.cursor_position = len(self.value)

    def show_default(self, default: Any) -> None:
        self.placeholder = words(default)

    def on_focus(self) -> None:
        self._settled = self.value

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.offer.wanted) if action == "offer" else True

    async def action_submit(self) -> None:
        """Enter opens what the field offers, unless it ends some typing."""
        if self.offer.wanted and self.value == self._settled:
            self.action_offer()
        else:
            self._settled = self.value
            await super().action_submit()

    def action_offer(self) -> None:
        if not (values := list(self.offer.values)):
            self._browse()
            return

        def choose(index: int | None) -> None:
            if index == 0:
                self._browse()
            elif index:
                self._take(values[index - 1])

        entries = [(f"Your {self.offer.wanted}…", "Browse for it"), *self.offer.values.items()]
        shown = self.entered or self.placeholder
        self.app.push_screen(Menu(self.title, entries, values.index(shown) + 1 if shown in values else 0), choose)

    def _browse(self) -> None:
        assert self.offer.wanted
        runs = runs_home()
        start = runs if self.offer.among_runs and runs.is_dir() else None
        with suppress(OSError, ValueError, RuntimeError):
            if self.entered and (path := Path(self.entered).expanduser()).exists():
                start = path
        title = f"{self.title}: choose a {self.offer.wanted}"
        self.app.push_screen(Browser(title, self.offer.wanted, lambda path: self._take(short_path(path)), start))

    def _take(self, value: str) -> None:
        self.enter([self.entered, value] if self.listed and self.entered else value)
