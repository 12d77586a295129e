"""Small questions to the user."""

from collections.abc import Callable
from typing import ClassVar, TypeVar

from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalGroup
from textual.screen import ModalScreen
from textual.widgets import Button, Footer, Input, Static

from doxa.analysis.report.export import Writer, export
from doxa.simulator.support.controls import printable
from doxa.simulator.support.errors import DoxaError, explained
from doxa.tui.views import plain

Reply = TypeVar("Reply")


class Dialog(ModalScreen[Reply]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Close")]


class Prompt(Dialog[None]):
    """Asks for a line of text and hands it to `accept`. If that fails, it stays open and says why."""

    def __init__(self, question: str, value: str, accept: Callable[[str], object]) -> None:
        super().__init__()
        self.question, self.accept = question, accept
        self.input = Input(printable(value))
        self.input.border_subtitle = "Enter accepts"

    def compose(self) -> ComposeResult:
        with VerticalGroup(classes="dialog"):
            yield Static(plain(self.question))
            yield self.input
            yield Static(classes="problem")
        yield Footer()

    @on(Input.Submitted)
    def _submit(self) -> None:
        try:
            self.accept(self.input.value.strip())
        except (DoxaError, OSError, ValueError, RuntimeError) as error:
            self.query_one(".problem", Static).update(plain(str(explained(error))))
        else:
            self.dismiss()


class Confirm(Dialog[bool]):
    AUTO_FOCUS = "#no"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "dismiss(True)", "Yes"), Binding("n", "dismiss", "No")]

    def __init__(self, question: str) -> None:
        super().__init__()
        self.question = question

    def compose(self) -> ComposeResult:
        with VerticalGroup(classes="dialog"):
            yield Static(plain(self.question))
            with HorizontalGroup(classes="buttons"):
                yield Button("Yes", "error", id="yes", compact=True)
                yield Button("No", id="no", compact=True)
        yield Footer()

    @on(Button.Pressed)
    def _answered(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


def ask_to_export(app: App[None], what: str, name: str, formats: dict[str, Writer]) -> None:
    def save(typed: str) -> None:
        app.notify(printable(f"Saved {export(typed, formats)}"), markup=False)

    app.push_screen(Prompt(f"Export {what} as {' or '.join(formats)}", name + next(iter(formats)), save))
