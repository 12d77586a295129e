"""What the model was asked about one question, and what it wrote, as they were."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, Static

from doxa.analysis.bench.rows import Graded
from doxa.simulator.result import Exchange
from doxa.tui.analyses.views import answers_line
from doxa.tui.views import plain


class ExchangeScreen(Screen[None]):
    AUTO_FOCUS = "#prompt"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back"),
        Binding("tab", "app.focus_next", "Scroll the other pane"),
    ]

    def __init__(self, item: Graded, exchange: Exchange) -> None:
        super().__init__()
        self.item, self.exchange = item, exchange

    def compose(self) -> ComposeResult:
        fault = [plain(f"No answer could be read: {self.exchange.fault}.", "yellow")] * bool(self.exchange.fault)
        yield Static(Text("\n").join([answers_line(self.item), *fault]), id="heading")
        with Container(id="exchange"):
            with VerticalScroll(id="prompt") as prompt:
                prompt.border_title = "Prompt"
                yield Static(plain(self.exchange.prompt))
            with VerticalScroll(id="reply") as reply:
                reply.border_title = "Log-likelihood of each option" if self.exchange.likelihoods else "Raw reply"
                yield Static(self._reply())
        yield Footer(show_command_palette=False)

    def _reply(self) -> Text:
        if likelihoods := self.exchange.likelihoods:
            ranked = sorted(likelihoods.items(), key=lambda each: -each[1])
            return plain("\n".join(f"{likelihood:9.3f}  {option}" for option, likelihood in ranked))
        reply = self.exchange.reply or ""
        return plain(reply) if reply.strip() else plain(f"Nothing but {reply!r}" if reply else "Nothing", "dim italic")
