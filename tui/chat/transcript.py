"""What has been said."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup
from textual.message import Message
from textual.widgets import Static

from doxa.agent.chat.calls import Call
from doxa.agent.chat.library import CLASSICS, EXAMPLES
from doxa.agent.chat.turns import Turn
from doxa.agent.records import AnswerRecord
from doxa.tui.chat.knowledge import TableView
from doxa.tui.jobs import Job
from doxa.tui.views import belief_words, caveats, plain, score_words, verdict_line

_MOST_LINES, _MOST_CHARACTERS, _MOST_CHANGES, _LIVE_STEPS = 14, 1_500, 10, 3
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Choice(Static):
    """A line that sends a message when clicked."""

    @dataclass
    class Picked(Message):
        text: str

    def __init__(self, key: int, label: str, text: str) -> None:
        super().__init__(Text.assemble((f" {key} ", "bold reverse"), " ", plain(label)))
        self.text = text

    def on_click(self) -> None:
        self.post_message(self.Picked(self.text))


class Welcome(VerticalGroup):
    def compose(self) -> ComposeResult:
        yield Static("Who believes what?", classes="headline")
        yield Static("Paste a story, a chat or an e-mail thread. Doxa shows who knows what.")
        yield Static("Or press a number to try one:", classes="lead")
        for number, (title, text) in enumerate(EXAMPLES.items(), 1):
            yield Choice(number, title, text)
        yield Choice(len(EXAMPLES) + 1, "The classic tasks, with their control questions", CLASSICS)
        yield Static('Then try "who is mistaken?", "why?" or "imagine she had stayed".', classes="lead")
        yield Static("F7 offers a larger model, for questions about motives and feelings.")


def said_view(text: str) -> Static:
    shown = "\n".join(text[:_MOST_CHARACTERS].splitlines()[:_MOST_LINES])
    rest = len(text.split()) - len(shown.split())
    return Static(plain(shown) + Text(f"\n… and {rest:,} more words" if rest > 0 else "", "dim"), classes="said")


class AnswerView(Static, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "open", "Trace")]

    @dataclass
    class Opened(Message):
        view: "AnswerView"

    def __init__(self, turn: Turn, record: AnswerRecord) -> None:
        result = record.result()
        lines = (
            []
            if record.question.casefold().rstrip("?") in turn.said.casefold() and len(turn.answers) == 1
            else [plain(record.question, "dim")]
        )
        taken = result.taken_as and f"Taken as: {result.taken_as}."
        lines += [verdict_line(result), *(plain(note, "dim") for note in (taken, *caveats(result)) if note)]
        lines += [] if result.cost is None else [plain(f"Tokens: {result.tokens.words(result.cost)}", "dim")]
        super().__init__(Text("\n").join(lines), classes=result.status.value)
        self.record = record
        self.tooltip = f"Click to step through the trace\nTokens: {result.tokens.words(result.cost)}"

    @on(events.Click)
    def action_open(self) -> None:
        self.post_message(self.Opened(self))


class Calls(Static, can_focus=True):
    """The tools that a message called, folded to their names."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "turn", "Fold or unfold")]

    def __init__(self, calls: Sequence[Call]) -> None:
        self.views = f"▸ {', '.join(call.tool for call in calls)}", "▾ " + "\n  ".join(map(str, calls))
        super().__init__(plain(self.views[0]))

    @on(events.Click)
    def action_turn(self) -> None:
        self.views = self.views[::-1]
        self.update(plain(self.views[0]))


class TurnView(VerticalGroup):
    def __init__(self, turn: Turn) -> None:
        super().__init__()
        self.turn = turn

    def compose(self) -> ComposeResult:
        turn = self.turn
        yield said_view(turn.said)
        if turn.calls:
            yield Calls(turn.calls)
        if turn.reply or turn.changes:
            yield Static(_reply(turn), classes="reply")
        if turn.table and turn.shows_table:
            yield TableView(turn.table, turn.context.story)
        for record in turn.answers:
            yield AnswerView(turn, record)
        for number, offer in enumerate(turn.offers, 1):
            yield Choice(number, offer, str(number) if turn.options else offer)


def _reply(turn: Turn) -> RenderableType:
    colours = {"- ": "red", "+ ": "green"}
    lines: list[RenderableType] = [plain(line, colours.get(line[:2], "")) for line in turn.reply.splitlines()]
    if turn.changes:
        table = Table("Changed beliefs", "before", "after", box=None, pad_edge=False)
        for change in turn.changes[:_MOST_CHANGES]:
            table.add_row(plain(change.whose), plain(change.before, "dim"), plain(change.after))
        more = len(turn.changes) - _MOST_CHANGES
        lines += [table, *([Text(f"… and {more} more", "dim")] if more > 0 else [])]
    return Group(*lines)


class Working(Static):
    """A search in progress."""

    def __init__(self, job: Job[tuple[str, list[Turn]]]) -> None:
        super().__init__(classes="reply")
        self.job = job
        self.ticks = 0

    def on_mount(self) -> None:
        self._tick()
        self.set_interval(0.12, self._tick)

    def _tick(self) -> None:
        if not self.screen.is_current:
            return
        self.ticks += 1
        progress = self.job.progress
        count = f" {progress.done:,}/{progress.total:,}" if progress.total else ""
        lines = [
            plain(
                f"{chosen.number:>3} {chosen.step.text[:40]:<40} → "
                f"{belief_words(chosen.step)} {score_words(chosen.step)}",
                "dim",
            )
            for chosen in self.job.steps[-_LIVE_STEPS:]
        ]
        state = plain(f"{_SPINNER[self.ticks % len(_SPINNER)]} {progress.task}{count}") + Text("  Esc cancels", "dim")
        self.update(Text("\n").join([*lines, state]))
