"""Where the user types."""

from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widgets import TextArea

from doxa.simulator.support.controls import printable


class Composer(TextArea):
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

    def give_back(self, text: str) -> None:
        """Put text in front of whatever has been typed since."""
        self.insert(_typeable(text) + "\n" * bool(self.text), (0, 0))

    def on_paste(self, event: events.Paste) -> None:
        event.text = _typeable(event.text)

    def on_key(self, event: events.Key) -> None:
        # A binding would overtake the paste or the letters that came just before it.
        if event.key == "enter":
            self._send()
        elif event.key == "ctrl+j":
            self.insert("\n")
        elif event.key == "up" and not self.text:
            self.insert(self.last_sent)
        elif event.character in self.shortcuts and not self.text:
            self.post_message(self.Shortcut(event.character))
        else:
            return
        event.prevent_default()
        event.stop()

    def _send(self) -> None:
        if text := self.text.strip():
            self.last_sent = text
            self.clear()
            self.post_message(self.Sent(text))


def _typeable(text: str) -> str:
    return printable(text.replace("\r\n", "\n").replace("\r", "\n"))
