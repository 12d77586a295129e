"""Where the user types."""

from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import TextArea

from doxa.tui.rendering import printable


class Composer(TextArea):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "send", "Send", priority=True, show=False),
        Binding("ctrl+j", "new_line", "New line", show=False),
    ]

    @dataclass
    class Sent(Message):
        text: str

    @dataclass
    class Shortcut(Message):
        """A key that has a meaning of its own while nothing is typed."""

        key: str

    def __init__(self) -> None:
        super().__init__(placeholder="Type or paste a story, or ask a question", highlight_cursor_line=False)
        self.border_subtitle = "Enter sends · Ctrl+J new line"
        self.shortcuts = {"?"}
        self.last_sent = ""

    def action_send(self) -> None:
        if text := self.text.strip():
            self.last_sent = text
            self.clear()
            self.post_message(self.Sent(text))

    def action_new_line(self) -> None:
        self.insert("\n")

    def give_back(self, text: str) -> None:
        """Put text in front of whatever has been typed since."""
        self.insert(printable(text.replace("\r\n", "\n").replace("\r", "\n")) + "\n" * bool(self.text), (0, 0))

    def on_paste(self, event: events.Paste) -> None:
        event.text = printable(event.text.replace("\r\n", "\n").replace("\r", "\n"))

    def on_key(self, event: events.Key) -> None:
        if self.text or not (event.character in self.shortcuts or event.key == "up"):
            return
        event.prevent_default()
        event.stop()
        if event.key == "up":
            self.insert(self.last_sent)
        else:
            self.post_message(self.Shortcut(event.character or ""))
