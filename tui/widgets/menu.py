"""A short list to pick from, with a description beside each entry."""

from collections.abc import Sequence
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer

from doxa.tui.views import plain
from doxa.tui.widgets.dialogs import Dialog
from doxa.tui.widgets.picker import Picker, columns

_FRAME, _NARROWEST = 5, 30


class Menu(Dialog[int]):
    """Closes with the index of the entry."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "choose", "Choose")]

    def __init__(self, title: str, entries: Sequence[tuple[str, str]], cursor: int = 0) -> None:
        super().__init__()
        self.entries, self.start = entries, cursor
        self.names_width, about_width = (max(map(cell_len, column)) for column in zip(*entries, strict=True))
        self.picker = Picker("menu")
        self.picker.add_class("dialog").border_title = plain(title)
        self.picker.styles.height = len(entries) + 2
        self.picker.styles.width = max(self.names_width + 1 + about_width + _FRAME, _NARROWEST)

    def compose(self) -> ComposeResult:
        yield self.picker
        yield Footer()

    def on_mount(self) -> None:
        self.picker.show(len(self.entries), self._row, self.start)

    def on_key(self, event: events.Key) -> None:
        """A letter goes to the next entry that starts with it."""
        count = len(self.entries)
        for index in range(self.picker.cursor + 1, self.picker.cursor + count) if event.is_printable else ():
            if self.entries[index % count][0][:1].casefold() == (event.character or "").casefold():
                self.picker.action_jump(index % count)
                return

    @on(Picker.Opened)
    def action_choose(self) -> None:
        self.dismiss(self.picker.cursor)

    def _row(self, index: int, width: int) -> Text:
        name, about = self.entries[index]
        return columns(width, (plain(name), self.names_width + 1), (plain(about, "dim"), None))
