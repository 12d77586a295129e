"""The questions of a bench run, wrong ones first."""

from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer, Static

from doxa.analysis.bench.rows import Graded, graded_items, stored_answer
from doxa.analysis.runs import Run
from doxa.tui.jobs import Job
from doxa.tui.traces.screen import TraceScreen
from doxa.tui.views import plain
from doxa.tui.widgets.picker import Picker, columns

_MARKS = {True: ("✓", "green"), False: ("✗", "red"), None: ("·", "dim")}


class ItemsScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Back"), Binding("enter", "open", "Trace")]

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run = run
        self.items: list[Graded] = []
        self.picker = Picker("items", "Loading…")

    def compose(self) -> ComposeResult:
        yield Static(plain(f"{self.run.folder.name}  {self.run.subject}  {self.run.headline}"), id="heading")
        yield self.picker
        yield Static(id="detail")
        yield Footer()

    def on_mount(self) -> None:
        Job(self, lambda _: graded_items(self.run), self._list)

    @on(Picker.Opened)
    def action_open(self) -> None:
        if self.items:
            item = self.items[self.picker.cursor]
            Job(
                self,
                lambda _: stored_answer(self.run, item),
                lambda record: self._trace(TraceScreen(record, gold=item.gold)),
            )

    def _trace(self, screen: TraceScreen) -> None:
        if self.is_active:
            self.app.push_screen(screen)

    def _list(self, items: list[Graded]) -> None:
        def row(index: int, width: int) -> Text:
            item = items[index]
            cells = (plain(item.id, "dim"), 5), (plain(item.question), None), (plain(item.answer or ""), 16)
            return columns(width, (Text(*_MARKS[item.correct]), 1), *cells, (plain(item.status, "dim"), 10))

        self.items = items
        self.picker.empty = "No question has been answered yet."
        self.picker.border_title = f"{sum(item.correct is False for item in items):,} wrong of {len(items):,}"
        self.picker.show(len(items), row)
        self._show_item()

    @on(Picker.Moved)
    def _show_item(self) -> None:
        if self.items:
            item = self.items[self.picker.cursor]
            lines = [item.question, f"Answer: {item.answer or 'none'}   Gold: {item.gold or 'none'}", item.reason or ""]
            self.query_one("#detail", Static).update(plain("\n".join(lines).strip()))
