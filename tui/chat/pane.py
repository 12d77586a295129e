"""The chat tab: the transcript, the story as it stands, and the composer."""

from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.table import Table
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalGroup, VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from doxa.agent.chat.examples import EXAMPLES
from doxa.agent.chat.turns import Context, Turn
from doxa.agent.settings import Settings
from doxa.simulator.problem import check_story
from doxa.simulator.support.errors import Cancelled, DoxaError
from doxa.simulator.support.files import read_text
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.sentences import split_sentences
from doxa.tui.chat.composer import Composer
from doxa.tui.chat.library import LibraryScreen, export_chat, open_store
from doxa.tui.chat.transcript import AnswerView, Choice, TurnView, Welcome, Working, said_view
from doxa.tui.jobs import Job
from doxa.tui.traces.screen import TraceScreen
from doxa.tui.views import plain
from doxa.tui.widgets.browser import Browser

if TYPE_CHECKING:
    from doxa.agent.chat.store import Listing

_STORY_STEPS_SHOWN = 200


class ChatPane(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Cancel"),
        Binding("ctrl+t", "trace", "Trace"),
        Binding("ctrl+n", "new", "New"),
        Binding("ctrl+l", "library", "Chats"),
        Binding("ctrl+o", "open_file", "Open file"),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
    ]

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.mask: Path | None = None
        """Apart from the settings, since it is never saved."""
        self.chat: str | None = None
        self.turns: list[Turn] = []
        self.job: Job[tuple[str, list[Turn]]] | None = None
        self.unanswered: deque[str] = deque()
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
        else:
            self.say(list(EXAMPLES.values())[int(event.key) - 1])

    @on(AnswerView.Opened)
    def _open_trace(self, event: AnswerView.Opened) -> None:
        record = event.view.record
        editable = [step.text for step in record.steps] == self.turns[-1].context.story
        self.app.push_screen(TraceScreen(record, editable), lambda message: self.say(message) if message else None)

    def say(self, message: str) -> None:
        self.composer.focus()
        self.unanswered.append(message)
        if self.job is None:
            self._answer_next()

    def action_cancel(self) -> None:
        if self.job:
            self.job.abandon()
            self._failed(Cancelled())

    def action_trace(self) -> None:
        self.query(AnswerView).last().action_open()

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

    def _answer_next(self) -> None:
        chat, message, settings, mask = self.chat, self.unanswered[0], self.settings, self.mask

        def work(monitor: Monitor) -> tuple[str, list[Turn]]:
            return open_store().say(chat, message, settings.with_mask(mask), monitor)

        self.job = Job(self, work, lambda outcome: self._answered(*outcome), self._failed, urgent=True)
        self._add(VerticalGroup(said_view(message), Working(self.job), classes="passing"))

    def _answered(self, chat: str, turns: list[Turn]) -> None:
        self.job = None
        self.unanswered.popleft()
        self._show(chat, turns)
        if self.unanswered:
            self._answer_next()

    def _failed(self, error: DoxaError) -> None:
        self.job = None
        self.composer.give_back("\n".join(self.unanswered))
        self.unanswered.clear()
        self._add(Static(plain(str(error)), classes="passing failure"))

    def _show(self, chat: str | None, turns: list[Turn]) -> None:
        shown = [turn.id for turn in self.turns]
        if not turns or shown != [turn.id for turn in turns[: len(shown)]]:
            self.transcript.remove_children()
            shown = []
        self.chat, self.turns = chat, turns
        self._add(*([TurnView(turn) for turn in turns[len(shown) :]] if turns else [Welcome(classes="passing")]))
        if not turns:
            self.composer.shortcuts |= {str(number) for number in range(1, len(EXAMPLES) + 1)}
        self._show_story(turns[-1].context if turns else Context())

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
