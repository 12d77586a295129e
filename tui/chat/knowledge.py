"""Who knows what: the table in the transcript, and the screen that steps through it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich import box
from rich.console import RenderableType
from rich.table import Table as Grid
from rich.text import Text
from textual import events, on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.coordinate import Coordinate
from textual.message import Message
from textual.screen import Screen
from textual.widgets import DataTable, Footer, Static

from doxa.analysis.report.knowledge import table_formats
from doxa.simulator.belief.table import Cell, Table
from doxa.simulator.support.errors import DoxaError
from doxa.tui.jobs import report_failure
from doxa.tui.views import plain
from doxa.tui.widgets.dialogs import ask_to_export
from doxa.tui.widgets.picker import Picker, columns

_MARKS = {"knows": ("✓", "green"), "mistaken": ("✗", "red"), "unaware": ("?", "dim")}
_LEGEND = "✓ knows · ✗ is mistaken · ? is unaware"
_NARROWEST, _WORDY, _WIDEST, _WIDEST_FACT = 5, 9, 16, 60


def _widths(table: Table, step: int, room: int, gap: int) -> tuple[int, int]:
    """Of the facts, and of each person's column."""
    each = max(_NARROWEST, min(_WIDEST, int(0.66 * room) // max(1, len(table.people)) - gap))
    longest = max((len(row.title(step)) for row in table.main_rows(step)), default=0)
    return max(20, min(_WIDEST_FACT, longest, room - (each + gap) * len(table.people) - gap)), each


def _cell_view(cell: Cell, width: int) -> Text:
    mark, style = _MARKS[cell.state]
    words = cell.belief if cell.state == "mistaken" else cell.state
    view = plain(f"{mark} {words}" if width >= _WORDY else mark, style)
    view.truncate(2 * width - 4, overflow="ellipsis")
    return view


def _name_view(person: str, width: int) -> Text:
    """A narrow column has room for a last name only."""
    return plain(person if len(person) <= width else person.split()[-1], "bold")


class TableView(Static, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "open", "Step through")]

    @dataclass
    class Opened(Message):
        view: "TableView"

    def __init__(self, table: Table, story: Sequence[str]) -> None:
        super().__init__()
        self.table, self.story = table, story

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self.app.console.render_lines(self._grid(width), self.app.console.options.update_width(width)))

    def render(self) -> RenderableType:
        return self._grid(self.size.width)

    def _grid(self, room: int) -> Grid:
        table, last = self.table, len(self.story) - 1
        widest, each = _widths(table, last, room, 1)
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, padding=0, border_style="dim", caption_justify="left")
        grid.add_column(Text("Who knows what" + " (an estimate)" * table.is_estimate), width=widest)
        for person in table.people:
            grid.add_column(_name_view(person, each), width=each)
        for row in table.main_rows(last):
            grid.add_row(plain(row.title(last)), *(_cell_view(row.cell(who, last), each) for who in table.people))
        grid.caption = Text(f"{_LEGEND} · " * (each < _WORDY) + "Ctrl+G steps through it", "dim")
        return grid

    @on(events.Click)
    def action_open(self) -> None:
        self.post_message(self.Opened(self))


def export_table(app: App[None], table: Table, step: int) -> None:
    try:
        ask_to_export(app, "the table", "who-knows-what", table_formats(table, step))
    except DoxaError as error:
        report_failure(app, error)


class TableScreen(Screen[None]):
    AUTO_FOCUS = "DataTable"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back"),
        Binding("left", "step(-1)", show=False, priority=True),
        Binding("right", "step(1)", "Step", key_display="←→", priority=True),
        Binding("up", "move(-1, 0)", show=False, priority=True),
        Binding("down", "move(1, 0)", "Fact", key_display="↑↓", priority=True),
        Binding("shift+tab", "move(0, -1)", show=False, priority=True),
        Binding("tab", "move(0, 1)", "Person", priority=True),
        Binding("x", "export", "Export"),
    ]

    def __init__(self, table: Table, story: Sequence[str]) -> None:
        super().__init__()
        self.table, self.story = table, story
        self.steps = Picker("story-steps")
        self.cells = DataTable[Text](fixed_columns=1, cursor_foreground_priority="css")
        self.chosen = Coordinate(0, 1)

    def compose(self) -> ComposeResult:
        yield self.steps
        yield self.cells
        yield Static(id="reason")
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.steps.border_title = "Story"
        self.cells.border_subtitle = _LEGEND
        self.steps.show(len(self.story), self._step_row, len(self.story) - 1)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_cells)
        self.call_after_refresh(self.steps.action_jump, self.steps.cursor)

    def action_step(self, direction: int) -> None:
        self.steps.action_move(direction)

    def action_move(self, down: int, across: int) -> None:
        row, column = self.chosen
        self.cells.move_cursor(row=row + down, column=1 + (column - 1 + across) % max(1, len(self.table.people)))

    def action_export(self) -> None:
        export_table(self.app, self.table, self.steps.cursor)

    @on(Picker.Moved)
    def _show_cells(self) -> None:
        table, step, chosen = self.table, self.steps.cursor, self.chosen
        widest, each = _widths(table, len(self.story) - 1, self.cells.content_size.width - 1, 2)
        self.cells.border_title = f"Who knows what after step {step + 1}{' (an estimate)' * table.is_estimate}"
        with self.cells.prevent(DataTable.CellHighlighted):
            self.cells.clear(columns=True)
            self.cells.add_column("", width=widest)
            for person in table.people:
                self.cells.add_column(_name_view(person, each), width=each)
            for row in table.main_rows(step):
                cells = (_cell_view(row.cell(who, step), each) for who in table.people)
                self.cells.add_row(plain(row.title(step)), *cells, height=None)
            self.cells.move_cursor(row=chosen.row, column=chosen.column)
        self._show_reason()

    @on(DataTable.CellHighlighted)
    def _choose(self, event: DataTable.CellHighlighted) -> None:
        self.chosen = Coordinate(event.coordinate.row, max(1, event.coordinate.column))
        self._show_reason()

    def _show_reason(self) -> None:
        rows, step = self.table.main_rows(self.steps.cursor), self.steps.cursor
        lines = ["The story has not come to any main fact yet."]
        if rows and self.table.people:
            person = self.table.people[self.chosen.column - 1]
            lines = rows[min(self.chosen.row, len(rows) - 1)].reason(person, step, self.story)
        self.query_one("#reason", Static).update(plain("\n".join(lines)))

    def _step_row(self, index: int, width: int) -> Text:
        matters = any(index in row.steps for row in self.table.main_rows(index))
        number = Text(f"{index + 1:>{len(str(len(self.story)))}}", "dim")
        return columns(width, (number, len(number)), (Text("◆" * matters, "cyan"), 1), (plain(self.story[index]), None))
