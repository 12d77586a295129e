"""The help screen."""

from typing import ClassVar

from rich.table import Table
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Footer, Static

from doxa.tui.widgets.dialogs import Dialog

_TOPICS = {
    "Say": {
        "a story": "Type or paste it. A new sentence continues it.",
        "a question": 'In your own words. Then "and Anne?", "why?", "are you sure?"',
        "who knows what": 'A table. Also "who is mistaken?", "when did she find out?"',
        "a what-if": '"Imagine Sally had stayed." Then "back" returns to the story.',
        "a change": '"It was the jar, not the box", "edit 2: …", "delete 2", "undo".',
        "fix 2: …": 'Corrects an estimated reading: "Sally saw it", "no change", a place.',
        "help": "Suggests questions about this story.",
    },
    "Statuses": {
        "exact": "The simulator read everything, and this is its answer.",
        "verified": "A learned reading passed every check.",
        "unverified": "A best guess, with the reason why it was not checked.",
    },
    "Everywhere": {
        "F2, F3, F4": "Chat, analyses, runs.",
        "Ctrl+P": "The command palette, with themes.",
        "Ctrl+S, Ctrl+Q": "Settings. Quit.",
        "F6": "Switches a sparsity mask on or off for chat.",
        "F7": "Offers a larger model for chat, with its size and its speed here.",
        "F8": "Stops the background run. It can be resumed.",
    },
    "Chat": {
        "Enter, Ctrl+J": "Send. New line.",
        "↑, PgUp, PgDn": "Recall the last message. Scroll.",
        "Esc": "Cancels the search, and gives the message back.",
        "Ctrl+T": "The last answer's trace. For another, click it or Shift+Tab to it.",
        "Ctrl+G, Ctrl+B": "Step through who knows what. Undo the last change to the story.",
        "Ctrl+N, L, O": "New conversation. Stored conversations. Open a file.",
    },
    "Who knows what": {
        "← →": "Step through the story, and watch the table change.",
        "↑ ↓, Tab": "Choose a fact and a person, to see the reason. Or click a cell.",
        "x": "Export the table as Markdown, CSV or a picture.",
    },
    "Forms": {
        "↑ ↓, Tab": "Move between the fields. A dim value is the default.",
        "Enter": "Opens a field's list or browser, or unfolds a group.",
        "← →": "Change a choice. Fold and unfold a group.",
        "Ctrl+O, Ctrl+R": "Browse for a file or folder. Run the analysis.",
    },
    "A run's questions": {
        "← →, k, /": "Filter by result. Filter by kind. Find words.",
        "p": "The prompt that the model alone was given, and its raw reply.",
        "Enter, o": "The search's trace. The model's own trace.",
    },
    "Trace": {
        "← →": "Step back and forth.",
        "c, w": "Browse the other traces. Jump to the first wrong step.",
        "e, f": "Edit the step. Correct how the PBM read it.",
        "s": "Why the answer has its status, with the verifier's scores.",
        "x, k": "Export the trace as a picture or Markdown. Export the Kripke model.",
        "the grid": 'Row A, column "of B" is what A thinks B thinks. g widens it.',
        "the arrows": "From a world to the one that a person believes in there.",
    },
}


class HelpScreen(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,f1,q", "dismiss", show=False)]

    def __init__(self, first: str) -> None:
        super().__init__()
        self.first = first

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True)
        for topic in sorted(_TOPICS, key=lambda topic: topic != self.first):
            table.add_row(topic, style="bold underline")
            for keys, meaning in _TOPICS[topic].items():
                table.add_row(f"[cyan]{keys}", meaning)
            table.add_row()
        with VerticalScroll(classes="dialog") as dialog:
            dialog.border_title = "Help"
            yield Static(table)
        yield Footer()
