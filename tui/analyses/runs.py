"""The runs tab: past runs, and the results of the one under the cursor."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.message import Message
from textual.widgets import Static
from textual_plotext import PlotextPlot

from doxa.agent.models.mask_card import MASK
from doxa.analysis.catalogue import command_of
from doxa.analysis.report.sections import ScoreRow, ScoreTable, score_tables, warnings
from doxa.analysis.runs import Run, stored_runs
from doxa.simulator.support.errors import DoxaError
from doxa.tui.analyses.items import ItemsScreen
from doxa.tui.analyses.views import run_view
from doxa.tui.jobs import Job
from doxa.tui.views import plain
from doxa.tui.widgets.picker import Picker, columns, fitted

_MOST_BARS, _FRAME_LINES, _WIDEST_RESULT = 16, 4, 32


class RunsPane(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Questions"),
        Binding("r", "resume", "Resume"),
        Binding("m", "lesion", "Chat with its mask"),
    ]

    @dataclass
    class Resumed(Message):
        run: Run

    @dataclass
    class MaskChosen(Message):
        mask: Path

    def __init__(self) -> None:
        super().__init__()
        self.runs: list[Run | DoxaError] = []
        self.picker = Picker("runs", "There are no runs yet. F3 starts one.")

    def compose(self) -> ComposeResult:
        self.picker.border_title = "Runs"
        yield self.picker
        yield Static(id="run-command")
        with Horizontal():
            yield VerticalScroll(Static(id="summary"), id="tables")
            yield PlotextPlot()

    @property
    def current(self) -> Run | None:
        run = self.runs[self.picker.cursor] if self.runs else None
        return run if isinstance(run, Run) else None

    def reload(self) -> None:
        Job(self, lambda _: stored_runs(), self._list)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        run = self.current
        needs = {"open": run and run.manifest.analysis == "bench", "resume": run and not run.finished}
        return bool(run and (run.folder / MASK).is_file() if action == "lesion" else needs.get(action, True))

    @on(Picker.Opened)
    def action_open(self) -> None:
        if self.current and self.check_action("open", ()):
            self.app.push_screen(ItemsScreen(self.current))

    def action_resume(self) -> None:
        if self.current:
            self.post_message(self.Resumed(self.current))

    def action_lesion(self) -> None:
        if self.current:
            self.post_message(self.MaskChosen(self.current.folder / MASK))

    def _list(self, runs: list[Run | DoxaError]) -> None:
        def row(index: int, width: int) -> Text:
            if not isinstance(run := runs[index], Run):
                return plain(str(run), "red")
            names = (plain(run.folder.name), min(30, width - result_width - 16)), (plain(run.subject), None)
            return columns(
                width,
                *names,
                (plain(run.headline, "yellow" * bool(warnings(run.manifest.summary or {}))), result_width),
            )

        result_width = min(max([16, *(len(run.headline) for run in runs if isinstance(run, Run))]), _WIDEST_RESULT)
        grown = len(runs) != len(self.runs)
        self.runs = runs
        self.picker.show(len(runs), row, 0 if grown else None)
        self._show_run()

    @on(Picker.Moved)
    def _show_run(self) -> None:
        run = self.current
        summary = (run.manifest.summary if run else None) or {}
        self.query_one("#run-command", Static).update(plain(command_of(run) if run else "", "dim"))
        unfinished = "This run is unfinished. Unless it is still running, r resumes it." if run else ""
        self.query_one("#summary", Static).update(run_view(run) if run and summary else unfinished)
        plot = self.query_one(PlotextPlot)
        tables = [table for table in score_tables(summary) if {r.accuracy is None for r in table.rows} == {False}]
        self.query_one("#tables").scroll_home(animate=False)
        plot.set_class(not tables, "empty").set_class(any(table.is_paired for table in tables), "crowded")
        if tables:
            table = max(
                tables,
                key=lambda table: (
                    table.is_paired or (table.title == "Overall" and "alone" in summary),
                    table.key == "by_order" and len(table.rows) > 1,
                    table.key != "published",
                    len(table.rows),
                ),
            )
            _draw_bars(plot, table)
        self.refresh_bindings()


def _bars(row: ScoreRow) -> list[tuple[ScoreRow, str]]:
    return [(row.alone, ",  alone"), (row, ", search")] if row.alone else [(row, "")]


def _draw_bars(plot: PlotextPlot, table: ScoreTable) -> None:
    """Each bar lies on a line of its own, since upright ones lose the labels that do not fit."""
    rows = [bar for row in table.rows for bar in _bars(row)][:_MOST_BARS][::-1]
    plot.styles.height = len(rows) + _FRAME_LINES
    plot.plt.clear_figure()
    plot.plt.bar([100 * (row.accuracy or 0) for row, _ in rows], orientation="horizontal", width=0.2)
    room = plot.app.size.width // 6 - 2
    labels = [fitted(plain(row.label), room - len(way)).plain.rstrip() + way for row, way in rows]
    plot.plt.yticks(list(range(1, len(rows) + 1)), labels)
    plot.plt.xlim(0, 100)
    plot.plt.xticks([0, 50, 100])
    plot.plt.title(f"{table.title}, % right")
    plot.refresh()
