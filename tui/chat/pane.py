"""The chat tab: the transcript, the story as it stands, and the composer."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.table import Table
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalGroup, VerticalScroll
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Button, Static

from doxa.agent.chat.calls import Analyse, Beliefs, Call, Export, Library, Request, Show, Undo
from doxa.agent.chat.context import Context
from doxa.agent.chat.library import CLASSICS, EXAMPLES
from doxa.agent.chat.turns import Turn
from doxa.agent.records import AnswerRecord
from doxa.agent.settings import Settings
from doxa.simulator.problem import check_story
from doxa.simulator.support.errors import Cancelled, DoxaError
from doxa.simulator.support.files import read_text
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.sentences import split_sentences
from doxa.tui.chat.composer import Composer
from doxa.tui.chat.knowledge import TableScreen, TableView, export_table
from doxa.tui.chat.library import LibraryScreen, export_chat, open_store
from doxa.tui.chat.transcript import AnswerView, Choice, TurnView, Welcome, Working, said_view
from doxa.tui.jobs import Job
from doxa.tui.traces.screen import TraceScreen
from doxa.tui.views import plain
from doxa.tui.widgets.browser import Browser

if TYPE_CHECKING:
    from doxa.agent.chat.store import Listing

_STORY_STEPS_SHOWN, _TURNS_SHOWN = 200, 25
_TABLE = "Step through who knows what."


class ChatPane(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Cancel"),
        Binding("ctrl+t", "trace", "Trace"),
        Binding("ctrl+g", "table", "Table"),
        Binding("ctrl+b", "undo", show=False),
        Binding("ctrl+n", "new", "New"),
        Binding("ctrl+l", "library", "Chats"),
        Binding("ctrl+o", "open_file", "Open"),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
    ]

    @dataclass
    class AnalysisWanted(Message):
        call: Analyse

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.mask: Path | None = None
        """Apart from the settings, since it is never saved."""
        self.chat: str | None = None
        self.turns: list[Turn] = []
        self.job: Job[tuple[str, list[Turn]]] | None = None
        self.unanswered: deque[Request] = deque()
        """The message being answered, then those sent meanwhile."""
        self.transcript = VerticalScroll(id="transcript", can_focus=False)
        self.composer = Composer()

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield self.transcript
            with VerticalScroll(id="story", can_focus=False):
                yield Static()
        yield self.composer

    def on_mount(self) -> None:
        self._show(None, [])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        needs = {
            "cancel": self.job,
            "trace": any(turn.answer for turn in self.turns),
            "table": self.turns and self.turns[-1].context.story,
            "undo": self.turns,
            "new": self.turns,
            "export": self.turns,
        }
        return bool(needs.get(action, True))

    @on(Composer.Sent)
    @on(Choice.Picked)
    def _sent(self, event: Composer.Sent | Choice.Picked) -> None:
        self.say(event.text)

    @on(Composer.Shortcut)
    async def _shortcut(self, event: Composer.Shortcut) -> None:
        if event.key == "?":
            await self.app.run_action("help")
        elif int(event.key) > len(EXAMPLES):
            self.say(CLASSICS, Library())
        else:
            self.say(list(EXAMPLES.values())[int(event.key) - 1])

    @on(AnswerView.Opened)
    def _answer_opened(self, event: AnswerView.Opened) -> None:
        self._open_trace(event.view.record)

    @on(TableView.Opened)
    def _table_opened(self, event: TableView.Opened) -> None:
        self.app.push_screen(TableScreen(event.view.table, event.view.story))

    @on(Button.Pressed, ".earlier")
    def _show_earlier(self, event: Button.Pressed) -> None:
        event.button.remove()
        hidden = self.turns[: len(self.turns) - len(self.transcript.query(TurnView))]
        self.transcript.mount(*self._earlier_button(len(hidden)), *map(TurnView, hidden[-_TURNS_SHOWN:]), before=0)

    def say(self, message: str, *calls: Call) -> None:
        self.composer.focus()
        self.unanswered.append(Request(message, calls))
        if self.job is None:
            self._answer_next()

    def action_table(self) -> None:
        now = self.turns[-1].context
        tables = (turn.table for turn in reversed(self.turns) if turn.table and turn.context.tells_the_same(now))
        if (table := next(tables, None)) and table.main_rows(len(now.story)):
            self.app.push_screen(TableScreen(table, now.story))
        else:
            self.say(_TABLE, Beliefs())

    def action_undo(self) -> None:
        self.say("undo", Undo())

    def action_cancel(self) -> None:
        if self.job:
            self.job.abandon()
            self._failed(Cancelled())

    def action_trace(self) -> None:
        self._open_trace(next(turn.answer for turn in reversed(self.turns) if turn.answer))

    def action_page(self, direction: int) -> None:
        self.transcript.scroll_relative(y=direction * (self.transcript.size.height - 2), animate=False)

    def action_new(self) -> None:
        self.action_cancel()
        self._show(None, [])

    def action_library(self) -> None:
        def reopen(listing: "Listing | None") -> None:
            if listing:
                self.action_cancel()
                Job(self, lambda _: open_store().turns(listing.id), lambda turns: self._show(listing.id, turns))

        self.app.push_screen(LibraryScreen(lambda chat: self.action_new() if chat == self.chat else None), reopen)

    def action_export(self) -> None:
        if self.chat:
            export_chat(self, self.chat)

    def action_open_file(self) -> None:
        def tell(path: Path) -> None:
            text = read_text(path)
            check_story(split_sentences(text))
            self.action_new()
            self.say(text.strip())

        self.app.push_screen(Browser("Open a story from a text file", "file", tell))

    def _open_trace(self, record: AnswerRecord) -> None:
        def closed(request: Request | None) -> None:
            if request:
                self.say(request.message, *request.calls)

        editable = [step.text for step in record.steps] == self.turns[-1].context.story
        self.app.push_screen(TraceScreen(record, editable), closed)

    def _open_for(self, turn: Turn) -> None:
        """What a new turn's last call asks of the app. None of it starts or saves anything without a key."""
        match turn.calls[-1:]:
            case [Show(what="trace" | "kripke")] if turn.context.question and self.check_action("trace", ()):
                asked = (each for own in reversed(self.turns) for each in own.answers[::-1])
                self._open_trace(next(each for each in asked if each.question == turn.context.question))
            case [Beliefs()] if turn.said == _TABLE and turn.table and turn.shows_table:
                self.app.push_screen(TableScreen(turn.table, turn.context.story))
            case [Export(what="table")] if turn.table:
                export_table(self.app, turn.table, len(turn.context.story) - 1)
            case [Export(what="conversation")]:
                self.action_export()
            case [Analyse() as call]:
                self.post_message(self.AnalysisWanted(call))

    def _answer_next(self) -> None:
        chat, (message, calls), settings, mask = self.chat, self.unanswered[0], self.settings, self.mask

        def work(monitor: Monitor) -> tuple[str, list[Turn]]:
            return open_store().say(chat, message, settings.with_mask(mask), monitor, calls)

        self.job = Job(self, work, lambda outcome: self._answered(*outcome), self._failed, urgent=True)
        self._add(VerticalGroup(said_view(message), Working(self.job), classes="passing"))

    def _answered(self, chat: str, turns: list[Turn]) -> None:
        self.job = None
        self.unanswered.popleft()
        self._show(chat, turns)
        if self.unanswered:
            self._answer_next()
        elif self.screen.is_current and self.region:
            self._open_for(turns[-1])

    def _failed(self, error: DoxaError) -> None:
        self.job = None
        self.composer.give_back("\n".join(request.message for request in self.unanswered))
        self.unanswered.clear()
        self._add(Static(plain(str(error)), classes="passing failure"))

    def _show(self, chat: str | None, turns: list[Turn]) -> None:
        shown = [turn.id for turn in self.turns]
        if not turns or shown != [turn.id for turn in turns[: len(shown)]]:
            self.transcript.remove_children()
            shown = []
        self.chat, self.turns = chat, turns
        views = [*self.transcript.query(TurnView)] if shown else []
        new = turns[len(shown) :][-_TURNS_SHOWN:]
        # A screen that holds every turn of a long conversation is slow to lay out.
        if len(turns) > _TURNS_SHOWN and len(views) + len(turns[len(shown) :]) > _TURNS_SHOWN:
            kept = _TURNS_SHOWN - len(new)
            self.transcript.remove_children([*self.transcript.query(".earlier"), *views[: len(views) - kept]])
            self.transcript.mount(*self._earlier_button(len(turns)), before=0 if self.transcript.children else None)
        self._add(*(map(TurnView, new) if turns else [Welcome(classes="passing")]))
        if not turns:
            self.composer.shortcuts |= {str(number) for number in range(1, len(EXAMPLES) + 2)}
        self._show_story(turns[-1].context if turns else Context())

    def _earlier_button(self, turns: int) -> list[Widget]:
        return [Button("Show earlier turns", classes="earlier", compact=True)] if turns > _TURNS_SHOWN else []

    def _add(self, *widgets: Widget) -> None:
        self.composer.shortcuts = {"?"}
        self.transcript.query(".passing").remove()
        self.transcript.mount(*widgets)
        self.transcript.anchor()
        self.refresh_bindings()

    def _show_story(self, context: Context) -> None:
        panel = self.query_one("#story")
        panel.border_title = "Story (a branch)" if context.original else "Story"
        panel.set_class(not context.story, "empty")
        panel.query_one(Static).update(_numbered(context.story[:_STORY_STEPS_SHOWN], len(context.story)))


def _numbered(steps: list[str], total: int) -> Table:
    table = Table.grid(padding=(0, 1))
    for number, text in enumerate(steps, 1):
        table.add_row(Text(str(number), "dim", justify="right"), plain(text))
    if total > len(steps):
        table.add_row("", Text(f"… and {total - len(steps):,} more", "dim"))
    return table
