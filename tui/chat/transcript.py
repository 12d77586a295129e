"""What has been said."""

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

from doxa.agent.chat.examples import EXAMPLES
from doxa.agent.chat.turns import Turn
from doxa.agent.records import AnswerRecord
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
        yield Static("Paste a story and ask about it. Doxa traces the belief step by step and checks every step.")
        yield Static("Or press a number to try one:", classes="lead")
        for number, (title, text) in enumerate(EXAMPLES.items(), 1):
            yield Choice(number, title, text)
        yield Static('Then try "And Anne?", "Why?" or "What if Sally had stayed?"', classes="lead")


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
        lines = [] if record.question in turn.said and len(turn.answers) == 1 else [plain(record.question, "dim")]
        lines += [verdict_line(result), *(plain(caveat, "dim") for caveat in caveats(result))]
        lines += [] if result.cost is None else [plain(f"Tokens: {result.tokens.words(result.cost)}", "dim")]
        super().__init__(Text("\n").join(lines), classes=result.status.value)
        self.record = record
        self.tooltip = f"Click to step through the trace\nTokens: {result.tokens.words(result.cost)}"

    @on(events.Click)
    def action_open(self) -> None:
        self.post_message(self.Opened(self))


class TurnView(VerticalGroup):
    def __init__(self, turn: Turn) -> None:
        super().__init__()
        self.turn = turn

    def compose(self) -> ComposeResult:
        turn = self.turn
        yield said_view(turn.said)
        if turn.reply or turn.changes:
            yield Static(_reply(turn), classes="reply")
        for number, plan in enumerate(turn.options, 1):
            yield Choice(number, plan.label, str(number))
        for record in turn.answers:
            yield AnswerView(turn, record)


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
