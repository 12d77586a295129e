"""A list that draws only the rows in view. Textual's own take a second to fill with 10,000."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

RowMaker = Callable[[int, int], Text]
"""Makes a row from its index and the width."""


class Picker(ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"picker--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "move(-10)", show=False),
        Binding("pagedown", "move(10)", show=False),
        Binding("home", "jump(0)", show=False),
        Binding("end", "jump(-1)", show=False),
    ]

    @dataclass
    class Moved(Message):
        picker: "Picker"

        @property
        def control(self) -> "Picker":
            return self.picker

    class Opened(Moved):
        """A double click."""

    def __init__(self, id: str, empty: str = "") -> None:
        super().__init__(id=id)
        self.empty = empty
        self.count = 0
        self.cursor = 0
        self._make_row: RowMaker = lambda index, width: Text()

    def show(self, count: int, make_row: RowMaker, cursor: int | None = None) -> None:
        self.count, self._make_row = count, make_row
        self.virtual_size = Size(1, count)
        self._place(self.cursor if cursor is None else cursor)

    def action_move(self, rows: int) -> None:
        self.action_jump(max(0, self.cursor + rows))

    def action_jump(self, index: int) -> None:
        self._place(self.count - 1 if index < 0 else index)
        self.post_message(self.Moved(self))

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and (index := offset.y + self.scroll_offset.y) < self.count:
            self.action_jump(index)
            if event.chain > 1:
                self.post_message(self.Opened(self))

    def on_resize(self) -> None:
        self._place(self.cursor)

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        text = self._make_row(index, width) if index < self.count else Text(self.empty if index == 0 else "", "dim")
        text = fitted(text, width)
        if self.count and index == self.cursor:
            cursor = self.get_component_rich_style("picker--cursor")
            text.stylize(Style(color=cursor.color, bgcolor=cursor.bgcolor, dim=False))
        text.stylize_before(text.style)
        return Strip(text.render(self.app.console)).apply_style(self.rich_style).crop_extend(0, width, self.rich_style)

    def _place(self, index: int) -> None:
        self.cursor = max(0, min(index, self.count - 1))
        self.scroll_to_region(Region(0, self.cursor, 1, 1), animate=False, immediate=True)
        self.refresh()


def fitted(text: Text, width: int) -> Text:
    """On one line of just that width."""
    text = Text(" ").join(text.split("\n"))
    text.expand_tabs(1)
    text.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return text


def columns(width: int, *cells: tuple[Text, int | None]) -> Text:
    """A row of cells. Those without a width share what is left."""
    fixed = sum(size for _, size in cells if size) + len(cells) - 1
    share = (width - fixed) // max(1, sum(size is None for _, size in cells))
    return Text(" ").join(fitted(text, size or share) for text, size in cells)
