"""Every question of a bench run, with the model's own answer beside the search's."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer, Input, Static

from doxa.analysis.bench.rows import FILTERS, Graded, graded_items, stored_answer, stored_exchange, stored_own_trace
from doxa.analysis.runs import Run
from doxa.simulator.support.errors import DoxaError
from doxa.tui.analyses.exchange import ExchangeScreen
from doxa.tui.analyses.views import answers_line, outcome_words
from doxa.tui.jobs import Job
from doxa.tui.traces.screen import TraceScreen
from doxa.tui.views import plain
from doxa.tui.widgets.menu import Menu
from doxa.tui.widgets.picker import Picker, columns

Stored = TypeVar("Stored")
_WIDE, _LONGEST_ID = 110, 12


@dataclass(frozen=True, slots=True)
class _Index:
    """Made in the background, so that a key has only to look through it."""

    items: list[Graded]
    texts: list[str]
    passing: dict[str, set[int]]
    """For each filter that can apply to this run, the places of its items."""
    kinds: Counter[str]
    ways: list[str]
    """Which of "alone" and "search" the run has."""
    id_width: int

    @classmethod
    def of(cls, items: list[Graded]) -> "_Index":
        ways = [way for way in ("alone", "search") if any(getattr(item, way) for item in items)]
        graded = any(item.gold is not None for item in items)
        applies = {"wrong alone": graded and "alone" in ways, "wrong with search": graded and "search" in ways}
        passing = {
            name: {at for at, item in enumerate(items) if passes(item)}
            for name, passes in FILTERS.items()
            if applies.get(name, True)
        }
        kinds = Counter(item.kind for item in items if item.kind)
        id_width = min(max([2, *(len(item.id) for item in items)]), _LONGEST_ID)
        return cls(items, [item.text.casefold() for item in items], passing, kinds, ways, id_width)


class ItemsScreen(Screen[None]):
    AUTO_FOCUS = "#items"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "Back"),
        Binding("left", "filter(-1)", show=False, priority=True),
        Binding("right", "filter(1)", "Filter", key_display="←→", priority=True),
        Binding("k", "kind", "Kind"),
        Binding("slash", "search", "Find"),
        Binding("down,up", "leave_search", show=False),
        Binding("p", "exchange", "Prompt, reply"),
        Binding("enter", "trace", "Trace"),
        Binding("enter", "exchange", show=False),
        Binding("o", "own_trace", "Own trace"),
    ]

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run = run
        self.index = _Index.of([])
        self.shown: list[Graded] = []
        self.filter = "all"
        self.kind: str | None = None
        self.picker = Picker("items", "Loading…")
        self.sought = Input(placeholder="Words of a story, question or answer", compact=True, id="sought")
        self.sought.display = False

    def compose(self) -> ComposeResult:
        yield Static(plain(f"{self.run.subject}  {self.run.model}  {self.run.headline}"), id="heading")
        yield Static(id="filters")
        yield self.sought
        yield Static(id="columns")
        yield self.picker
        yield Static(id="item")
        yield Footer(show_command_palette=False, compact=True)

    def on_mount(self) -> None:
        Job(self, lambda _: _Index.of(graded_items(self.run)), self._loaded, self._failed)

    def on_resize(self) -> None:
        self.call_after_refresh(self._name_columns)

    @property
    def current(self) -> Graded | None:
        return self.shown[self.picker.cursor] if self.shown else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        item = self.current
        needs = {
            "filter": self.focused is not self.sought,
            "kind": len(self.index.kinds) > 1,
            "exchange": item and item.alone,
            "trace": item and item.search,
            "own_trace": item and item.alone and item.search,
        }
        return bool(needs.get(action, True))

    def action_back(self) -> None:
        if self.sought.display:
            self.sought.value = ""
            self.action_leave_search()
        else:
            self.dismiss()

    def action_filter(self, by: int) -> None:
        names = list(self.index.passing)
        self.filter = names[(names.index(self.filter) + by) % len(names)]
        self._list()

    def action_kind(self) -> None:
        kinds = [None, *sorted(self.index.kinds)]
        counts = Counter(self.index.items[at].kind for at in self.index.passing[self.filter])
        entries = [(kind or "every kind", f"{counts[kind] if kind else counts.total():,}") for kind in kinds]

        def choose(index: int | None) -> None:
            if index is not None:
                self.kind = kinds[index]
                self._list()

        self.app.push_screen(Menu(f"Kind: {self.filter}", entries, kinds.index(self.kind)), choose)

    def action_search(self) -> None:
        self.sought.display = True
        self.set_focus(self.sought)

    @on(Input.Submitted)
    def action_leave_search(self) -> None:
        self.set_focus(self.picker)
        self.sought.display = bool(self.sought.value)

    def action_exchange(self) -> None:
        self._open(stored_exchange, ExchangeScreen)

    def action_trace(self) -> None:
        self._open(stored_answer, lambda item, record: TraceScreen(record, gold=item.gold))

    def action_own_trace(self) -> None:
        self._open(stored_own_trace, lambda item, record: TraceScreen(record, gold=item.gold, own=True))

    @on(Picker.Opened)
    def _double_clicked(self) -> None:
        (self.action_trace if self.check_action("trace", ()) else self.action_exchange)()

    def _open(self, fetch: Callable[[Run, Graded], Stored], screen: Callable[[Graded, Stored], Screen[Any]]) -> None:
        def show(stored: Stored) -> None:
            if item and self.is_active:
                self.app.push_screen(screen(item, stored))

        if item := self.current:
            Job(self, lambda _: fetch(self.run, item), show)

    def _loaded(self, index: _Index) -> None:
        self.index = index
        self.picker.empty = "No question matches." if index.items else "No question has been answered yet."
        self._name_columns()
        self._list()

    def _failed(self, error: DoxaError) -> None:
        self.picker.empty = "The questions cannot be read."
        self.picker.refresh()
        self.query_one("#item", Static).update(plain(str(error), "red"))

    @on(Input.Changed)
    def _list(self) -> None:
        index, words, before = self.index, self.sought.value.casefold().split(), self.current
        places = [at for at, item in enumerate(index.items) if self.kind in (None, item.kind)]
        for word in words:
            places = [at for at in places if word in index.texts[at]]
        tabs = (
            plain(f" {name} {len(passing.intersection(places)):,} ", "bold reverse" if name == self.filter else "dim")
            for name, passing in index.passing.items()
        )
        self.query_one("#filters", Static).update(Text(" ").join(tabs))
        self.shown = [index.items[at] for at in places if at in index.passing[self.filter]]
        kind = f", of kind {self.kind}" if self.kind else ""
        self.picker.border_subtitle = plain(f"{len(self.shown):,} of {len(index.items):,}{kind}")
        self.picker.show(len(self.shown), self._row, next((n for n, i in enumerate(self.shown) if i is before), 0))
        self._show_item()

    def _row(self, index: int, width: int) -> Text:
        item = self.shown[index]
        facts = {"id": plain(item.id, "dim"), "question": plain(item.question), "kind": plain(item.kind or "", "dim")}
        answers = {"alone": outcome_words(item.alone), "search": outcome_words(item.search)}
        return self._laid_out(facts | answers | {"gold": plain(item.gold or "")}, width)

    def _name_columns(self) -> None:
        names = {name: plain(name, "bold") for name in ("id", "question", "kind", "gold", "alone", "search")}
        # The scrollbar always has its gutter, so the names stay over their columns.
        self.query_one("#columns", Static).update(self._laid_out(names, self.picker.scrollable_content_region.width))

    def _laid_out(self, cells: dict[str, Text], width: int) -> Text:
        widths: dict[str, int | None] = {"id": self.index.id_width, "question": None}
        if width >= _WIDE:
            widths |= ({"kind": 20} if self.index.kinds else {}) | {"gold": width // 9}
        widths |= dict.fromkeys(self.index.ways, width // 7 + 2)
        return columns(width, *((cells[name], size) for name, size in widths.items()))

    @on(Picker.Moved)
    def _show_item(self) -> None:
        lines = []
        if item := self.current:
            reasons = [each.reason for each in item.outcomes if each.reason and not (each.parsed and each.answer)]
            lines = [plain(item.question, "bold"), answers_line(item), *(plain(why, "yellow") for why in reasons)]
            lines += [plain(f"Options: {' | '.join(item.choices)}")] * bool(item.choices)
            lines += [plain(" ".join(item.story.split()), "dim")]
        self.query_one("#item", Static).update(Text("\n").join(lines))
        self.refresh_bindings()
