"""Finding a file or a folder: by walking to it, by typing part of its name, or by pasting its path."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Footer, Input, Static

from doxa.simulator.support.controls import printable
from doxa.simulator.support.errors import DoxaError, InputError, explained
from doxa.tui.views import plain
from doxa.tui.widgets.dialogs import Dialog
from doxa.tui.widgets.picker import Picker

Wanted = Literal["file", "folder", "file or folder"]


class _Entry(NamedTuple):
    label: str
    path: Path
    leads_on: bool


class Browser(Dialog[None]):
    """Hands the path to `accept`. If that fails, it stays open and says why."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "Open", priority=True),
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "move(-10)", show=False),
        Binding("pagedown", "move(10)", show=False),
        Binding("backspace", "leave", "Up", priority=True),
    ]

    def __init__(self, title: str, wanted: Wanted, accept: Callable[[Path], object], start: Path | None = None) -> None:
        """`start` is the entry to put the cursor on or, if it is a folder, the one to list."""
        super().__init__()
        self.heading, self.wanted, self.accept = title, wanted, accept
        self.start = Path(os.path.normpath((start or Path()).absolute()))
        self.folder = next(folder for folder in (self.start, *self.start.parents) if _is_folder(folder))
        self.entries: list[_Entry] = []
        self.listed = ""
        """The text that the entries are for."""
        self.input = Input(placeholder="Type part of a name, or a path", compact=True)
        self.picker = Picker("files", "Nothing here has that name.")
        self.picker.can_focus = False

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = plain(self.heading)
            yield self.input
            yield self.picker
            yield Static(classes="problem")
        yield Footer()

    def on_mount(self) -> None:
        self._list(self.start)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self.input.value if action == "leave" else True

    def action_move(self, rows: int) -> None:
        self.picker.action_move(rows)

    def action_leave(self) -> None:
        self._enter(self.folder.parent)

    @on(Picker.Opened)
    def action_choose(self) -> None:
        self._follow_typing()
        try:
            if not self.entries:
                raise InputError(f"There is no {self.wanted} {self.input.value.strip()}. Check the name.")
            if (entry := self.entries[self.picker.cursor]).leads_on:
                self._enter(entry.path)
                return
            self.accept(entry.path)
        except (DoxaError, OSError, ValueError, RuntimeError) as error:
            self._complain(str(explained(error)))
        else:
            self.dismiss()

    @on(Input.Changed)
    def _follow_typing(self) -> None:
        if self.input.value != self.listed:
            self._list()

    def _enter(self, folder: Path) -> None:
        left, self.folder, self.input.value = self.folder, folder, ""
        self._list(left)

    def _list(self, under_cursor: Path | None = None) -> None:
        self.listed, self.entries = self.input.value, []
        typed = bare_path(self.listed)
        part = "" if typed == "~" else os.path.split(typed)[1]
        folder = self.folder
        self._complain("")
        try:
            folder = Path(os.path.normpath(folder / Path(typed.removesuffix(part)).expanduser()))
            self.entries = self._entries(folder, part)
        except PermissionError:
            self._complain("You may not read this folder. Choose another.")
        except (OSError, ValueError, RuntimeError):
            pass
        places = [index for index, entry in enumerate(self.entries) if entry.path == under_cursor != folder.parent]
        first = next((index for index, entry in enumerate(self.entries) if entry.label != "../"), 0)
        # The end of a path says the most.
        room, where = min(self.app.size.width, 130) - 20, str(folder)
        self.picker.border_title = plain(where if len(where) <= room else f"…{where[-room:]}")
        self.picker.show(len(self.entries), self._row, places[0] if places else first)

    def _entries(self, folder: Path, part: str) -> list[_Entry]:
        sought = part.casefold()
        with os.scandir(folder) as found:
            kept = [
                (each.name, _is_folder(each))
                for each in found
                if sought in each.name.casefold() and (part.startswith(".") or not each.name.startswith("."))
            ]
        kept.sort(key=lambda e: (e[0] != part, not e[0].casefold().startswith(sought), not e[1], e[0].casefold()))
        here = [_Entry("Use this folder", folder, False)] * ("folder" in self.wanted and not part)
        up = [_Entry("../", folder.parent, True)] * (folder != folder.parent and part in ("", ".."))
        shown = ((name, leads_on) for name, leads_on in kept if leads_on or "file" in self.wanted)
        return [*here, *up, *(_Entry(name + "/" * leads_on, folder / name, leads_on) for name, leads_on in shown)]

    def _row(self, index: int, width: int) -> Text:
        entry = self.entries[index]
        return plain(entry.label, "bold" * entry.leads_on)

    def _complain(self, words: str) -> None:
        self.query_one(".problem", Static).update(plain(words))


def bare_path(typed: str) -> str:
    """Without the quotes, escapes or scheme that a terminal gives to a file that is dropped on it."""
    typed = typed.strip()
    if len(typed) > 1 and typed[0] == typed[-1] in "'\"":
        return typed[1:-1]
    if typed.startswith("file:///"):
        return url2pathname(urlsplit(typed).path)
    return typed if os.name == "nt" else typed.replace("\\ ", " ")


def short_path(path: Path) -> str:
    """From the current folder, if it lies there. It keeps a slash if its name might be taken for another thing's."""
    with suppress(ValueError):
        near = path.relative_to(Path.cwd())
        return printable(str(near) if near.suffix else f".{os.sep}{near}")
    return printable(str(path))


def _is_folder(path: "Path | os.DirEntry[str]") -> bool:
    try:
        return path.is_dir()
    except (OSError, ValueError):
        return False
