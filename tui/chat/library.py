"""The list of stored conversations."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.widgets import Footer

from doxa.agent.chat.exports import to_json, to_markdown
from doxa.agent.chat.turns import Turn
from doxa.analysis.report.export import as_text
from doxa.simulator.support.errors import quoted
from doxa.simulator.support.progress import Monitor
from doxa.tui.jobs import Job
from doxa.tui.views import plain
from doxa.tui.widgets.dialogs import Confirm, Dialog, Prompt, ask_to_export
from doxa.tui.widgets.picker import Picker, columns

if TYPE_CHECKING:
    from doxa.agent.chat.store import ChatStore, Listing


def open_store() -> "ChatStore":
    """Call it in a job: the first call imports LangGraph, which takes seconds."""
    from doxa.agent.chat.store import ChatStore

    return ChatStore()


def export_chat(owner: DOMNode, chat: str) -> None:
    def load(monitor: Monitor) -> tuple[str, list[Turn]]:
        store = open_store()
        return next((listing.title for listing in store.listings() if listing.id == chat), "Doxa"), store.turns(chat)

    def offer(loaded: tuple[str, list[Turn]]) -> None:
        name = "-".join(re.findall(r"\w+", loaded[0].lower())[:4]) or "chat"
        formats = {".md": as_text(lambda: to_markdown(*loaded)), ".json": as_text(lambda: to_json(*loaded))}
        ask_to_export(owner.app, "the conversation", name, formats)

    Job(owner, load, offer)


class LibraryScreen(Dialog["Listing"]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Open"),
        Binding("r", "rename", "Rename"),
        Binding("d", "delete", "Delete"),
        Binding("x", "export", "Export"),
    ]

    def __init__(self, deleted: Callable[[str], None]) -> None:
        super().__init__()
        self.deleted = deleted
        self.listings: list[Listing] = []
        self.picker = Picker("chats", "Loading…")

    def compose(self) -> ComposeResult:
        self.picker.border_title = "Conversations"
        yield self.picker.add_class("dialog")
        yield Footer()

    def on_mount(self) -> None:
        self._change(lambda store: None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.listings) or action not in ("open", "rename", "delete", "export")

    @on(Picker.Opened)
    def action_open(self) -> None:
        self.dismiss(self.listings[self.picker.cursor])

    def action_rename(self) -> None:
        listing = self.listings[self.picker.cursor]

        def rename(title: str) -> None:
            self._change(lambda store: store.rename(listing.id, title))

        self.app.push_screen(Prompt("Rename the conversation", listing.title, rename))

    def action_delete(self) -> None:
        listing = self.listings[self.picker.cursor]

        def delete(sure: bool | None) -> None:
            if sure:
                self.deleted(listing.id)
                self._change(lambda store: store.delete(listing.id))

        self.app.push_screen(Confirm(f"Delete {quoted(listing.title)}? This cannot be undone."), delete)

    def action_export(self) -> None:
        export_chat(self, self.listings[self.picker.cursor].id)

    def _change(self, change: Callable[["ChatStore"], None]) -> None:
        def work(monitor: Monitor) -> list["Listing"]:
            change(store := open_store())
            return store.listings()

        Job(self, work, self._list)

    def _list(self, listings: list["Listing"]) -> None:
        def row(index: int, width: int) -> Text:
            listing = listings[index]
            return columns(width, (plain(listing.title), None), (Text(f"{listing.updated:%Y-%m-%d %H:%M}", "dim"), 16))

        self.listings = listings
        self.picker.empty = "There are no conversations yet."
        self.picker.show(len(listings), row, cursor=0)
        self.refresh_bindings()
