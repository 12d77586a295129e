"""The offer of a larger model for the chat, with what it would take on this machine."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup
from textual.widgets import Footer, Static

from doxa.agent.settings import LARGER_GIGABYTES, LARGER_MODEL, Settings
from doxa.simulator.support.errors import DoxaError
from doxa.simulator.support.progress import Monitor
from doxa.tui.jobs import Job
from doxa.tui.views import plain
from doxa.tui.widgets.dialogs import Dialog

NAME = LARGER_MODEL.rpartition("/")[2]
_WEIGHTS = LARGER_GIGABYTES * 1e9 / 2
_ABOUT = f"""{NAME} gives opinions on motives, feelings and irony, which the default model is too small for. \
Questions about beliefs take longer with it.

It is a download of {LARGER_GIGABYTES} GB. Doxa runs it in 8 bits, which takes 4 GB of memory and 3.3 GB more of disk.
"""


def with_larger_model(settings: Settings) -> Settings:
    here = {"model": LARGER_MODEL, "dtype": "int8", "device": "cpu", "backend": "transformers", "tensor_parallel": 1}
    asks = {"generator": "guided"} if settings.generator == "uniform" else {}
    return Settings.checked(settings.chosen(but="server") | here | asks)


class LargerModelOffer(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,f7", "dismiss(True)", "Use it")]

    def __init__(self) -> None:
        super().__init__()
        self.speed = Static("Timing this machine…")
        self.can_run = True

    def compose(self) -> ComposeResult:
        with VerticalGroup(classes="dialog") as dialog:
            dialog.border_title = "A larger model"
            yield Static(_ABOUT)
            yield self.speed
        yield Footer()

    def on_mount(self) -> None:
        Job(self, _speed_in_words, self.speed.update, self._refuse)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.can_run or not parameters

    def _refuse(self, error: DoxaError) -> None:
        self.can_run = False
        self.speed.update(plain(str(error), "red"))
        self.refresh_bindings()


def _speed_in_words(monitor: Monitor) -> str:
    from doxa.agent.models.int8_speed import expected_speed

    reading, writing = expected_speed(_WEIGHTS)
    return f"On this machine it should read about {reading:.0f} tokens a second, and write about {writing:.0f}."
