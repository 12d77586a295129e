"""The app: three tabs, the background run, and the commands that apply everywhere."""

import gc
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual import on
from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen, Screen
from textual.theme import Theme
from textual.widgets import Footer, Static, TabbedContent, TabPane, Tabs

from doxa.agent.api import loaded_models
from doxa.agent.models.mask_card import mask_card
from doxa.agent.settings import DEFAULT_MODEL, LARGER_MODEL, Settings, save_theme, saved_defaults, saved_theme
from doxa.analysis.catalogue import resume
from doxa.analysis.runs import newest_mask
from doxa.simulator.support.controls import printable
from doxa.simulator.support.errors import DoxaError, InputError
from doxa.tui.analyses.launcher import LauncherPane
from doxa.tui.analyses.run_bar import RunBar
from doxa.tui.analyses.runs import RunsPane
from doxa.tui.chat.knowledge import TableScreen
from doxa.tui.chat.larger_model import NAME, LargerModelOffer, with_larger_model
from doxa.tui.chat.pane import ChatPane
from doxa.tui.forms.settings import SettingsScreen
from doxa.tui.jobs import abandon_all, report_failure
from doxa.tui.traces.screen import TraceScreen
from doxa.tui.views import plain
from doxa.tui.widgets.browser import Browser
from doxa.tui.widgets.help import HelpScreen

_CHAT_COMMANDS = {
    "trace": ("Trace", "Step through the last answer"),
    "table": ("Who knows what", "Step through the table of facts by people"),
    "undo": ("Undo", "Take back the last change to the story"),
    "new": ("New conversation", "Start afresh. This one is kept"),
    "library": ("Conversations", "Reopen, rename, delete or export one"),
    "export": ("Export conversation", "Save it as Markdown or JSON"),
    "open_file": ("Open file", "Read a story from a text file"),
    "cancel": ("Cancel search", "Stop answering this message"),
}


class DoxaApp(App[None]):
    TITLE = "Doxa"
    CSS_PATH = "doxa.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f2", "tab('chat')", show=False),
        Binding("f3", "tab('analyses')", show=False),
        Binding("f4", "tab('runs')", show=False),
        Binding("f6", "mask", show=False, priority=True),
        Binding("f7", "larger_model", show=False, priority=True),
        Binding("f8", "stop_run", show=False),
        Binding("ctrl+s", "settings", "Settings"),
        Binding("f1", "help", "Help"),
        Binding("question_mark", "help", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.trouble: DoxaError | None = None
        self.last_mask: Path | None = None
        self.before_larger: Settings | None = None
        try:
            settings = Settings.checked(saved_defaults())
            if (theme := saved_theme()) in self.available_themes:
                self.theme = theme
        except DoxaError as error:
            settings, self.trouble = Settings(), error
        self.chat, self.launcher, self.runs, self.run_bar = ChatPane(settings), LauncherPane(), RunsPane(), RunBar()
        self.tabs = TabbedContent()
        self.summary = Static(id="settings-summary")

    def compose(self) -> ComposeResult:
        with self.tabs:
            yield TabPane("[dim]F2[/] Chat", self.chat, id="chat")
            yield TabPane("[dim]F3[/] Analyses", self.launcher, id="analyses")
            yield TabPane("[dim]F4[/] Runs", self.runs, id="runs-tab")
        yield self.summary
        yield self.run_bar
        yield Footer()

    def on_mount(self) -> None:
        self.query_one(Tabs).can_focus = False
        self.chat.composer.focus()
        self._use(self.chat.settings)
        self.theme_changed_signal.subscribe(self, self._keep_theme)
        if self.trouble:
            report_failure(self, self.trouble)

    def on_unmount(self) -> None:
        abandon_all()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return len(self.screen_stack) == 1 if action in ("settings", "mask", "larger_model") else True

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if len(self.screen_stack) <= 2 and screen is self.screen_stack[0]:
            for action, (title, purpose) in _CHAT_COMMANDS.items():
                if self.chat.check_action(action, ()):
                    yield SystemCommand(title, purpose, partial(self._in_chat, action))
            yield SystemCommand("Settings", "Model, server, search, N and verifier", self.action_settings)
            switch = "Switch the mask off" if self.chat.mask else "Switch a mask on"
            yield SystemCommand(switch, "Chat with the model lesioned, or intact", self.action_mask)
            size = "Back to the earlier model" if self.before_larger else "A larger model"
            yield SystemCommand(size, f"Chat with {NAME} in 8 bits, or without it", self.action_larger_model)
        for tab, purpose in {"chat": "Ask about a story", "analyses": "Launch one", "runs": "See past runs"}.items():
            yield SystemCommand(tab.title(), purpose, partial(self.action_tab, tab))
        if self.run_bar.job:
            yield SystemCommand("Stop run", "It can be resumed later", self.run_bar.stop)
        yield SystemCommand("Loaded models", "What is in memory, and where", self.action_models)
        yield SystemCommand("Light or dark", "Switch the theme", self.action_toggle_dark)
        yield SystemCommand("Help", "What to say, and the keys", self.action_help)
        yield from (command for command in super().get_system_commands(screen) if command.title in ("Theme", "Quit"))

    def action_tab(self, name: str) -> None:
        if len(self.screen_stack) > 1:
            while len(self.screen_stack) > 1:
                self.pop_screen()
            # The main screen takes its focus back as it resumes, which must come first.
            self.screen.call_after_refresh(self.action_tab, name)
            return
        # A focused widget would pull its own tab back to the front.
        if self.tabs.active != (tab := "runs-tab" if name == "runs" else name):
            self.screen.set_focus(None)
            self.tabs.active = tab

    def action_stop_run(self) -> None:
        self.run_bar.stop()

    def action_models(self) -> None:
        held = printable("\n".join(loaded_models()) or "None yet.")
        self.notify(held, title="Loaded models", timeout=15, markup=False)

    def action_help(self) -> None:
        if not isinstance(self.screen, ModalScreen):
            tab = {"chat": "Say", "analyses": "Forms"}.get(self.tabs.active, "A run's questions")
            screens: dict[type, str] = {TraceScreen: "Trace", TableScreen: "Who knows what"}
            self.push_screen(HelpScreen(screens.get(type(self.screen), tab)))

    def action_settings(self) -> None:
        def saved(settings: Settings | None) -> None:
            self.before_larger = None if settings else self.before_larger
            self._use(settings)

        self.push_screen(SettingsScreen(), saved)

    def action_larger_model(self) -> None:
        """For the chat alone, and until the app closes. Saved, its 8 bits would stop `sparsity`."""

        def answered(is_wanted: bool | None) -> None:
            if is_wanted:
                self.before_larger = self.chat.settings
                self._use(with_larger_model(self.chat.settings))
                self.notify(f"{NAME} loads with the next question. F7 switches back.")

        if self.chat.mask:
            self.notify("A mask belongs to one model. F6 switches it off.")
        elif earlier := self.before_larger:
            self.before_larger = None
            self._use(earlier)
        elif self.chat.settings.model == LARGER_MODEL:
            self.notify(f"The model is {NAME} already.")
        else:
            self.push_screen(LargerModelOffer(), answered)

    def action_mask(self) -> None:
        if self.chat.mask:
            self._lesion(None)
            return
        question = "Lesion the model with a mask file, or the folder of a sparsity run"
        self.push_screen(Browser(question, "file or folder", self._lesion, self.last_mask or newest_mask()))

    @on(ChatPane.AnalysisWanted)
    async def _offer_analysis(self, event: ChatPane.AnalysisWanted) -> None:
        name, data = event.call.name, event.call.data
        await self.launcher.fill_in(name, {"data": data} if data and name == "bench" else {})
        self.action_tab("analyses")

    @on(RunsPane.MaskChosen)
    def _chat_with_mask(self, event: RunsPane.MaskChosen) -> None:
        try:
            self._lesion(event.mask)
        except DoxaError as error:
            report_failure(self, error)
        else:
            self.action_tab("chat")

    def _lesion(self, mask: Path | None) -> None:
        if self.before_larger:
            raise InputError("A mask needs the weights in floating point. F7 switches back to the earlier model.")
        self.chat.mask = self.chat.settings.with_mask(mask).anchored().mask
        self.last_mask = self.chat.mask or self.last_mask
        self._use(self.chat.settings)
        state = (
            f"The mask is on: {mask_card(self.chat.mask)}. F6 switches it off."
            if self.chat.mask
            else "The mask is off."
        )
        self.notify(f'{state} Say "again" to repeat the last question.')

    @on(TabbedContent.TabActivated)
    async def _enter_tab(self) -> None:
        if self.tabs.active == "chat":
            self.chat.composer.focus()
        elif self.tabs.active == "analyses":
            await self.launcher.activate()
        else:
            self.runs.reload()
            self.runs.picker.focus()

    @on(LauncherPane.Launched)
    def _launch(self, event: LauncherPane.Launched) -> None:
        self.run_bar.start(event.analysis.name, partial(event.analysis.run, event.values, None))

    @on(RunsPane.Resumed)
    def _resume(self, event: RunsPane.Resumed) -> None:
        self.run_bar.start(event.run.manifest.analysis, partial(resume, event.run))

    @on(RunBar.Changed)
    def _runs_changed(self) -> None:
        self.runs.reload()

    async def _in_chat(self, action: str) -> None:
        self.action_tab("chat")
        await self.chat.run_action(action)

    def _use(self, settings: Settings | None) -> None:
        if settings:
            self.chat.settings, self.launcher.mask = settings, self.chat.mask
            if self.tabs.active == "analyses":
                self.call_next(self.launcher.activate)
            with suppress(DoxaError):
                settings = settings.with_mask(self.chat.mask)
            model = "uniform" if settings.generator == "uniform" else settings.model.rsplit("/", 1)[-1]
            if settings.server and settings.model == DEFAULT_MODEL:
                model = settings.server.split("/")[2]
            search = settings.strategy + ("" if settings.strategy == "greedy" else f" {settings.n}")
            method = ["direct"] if settings.generator == "direct" else [search, settings.verifier[-12:]]
            facts = model.removesuffix("-Instruct"), *method, settings.convention or "everyday"
            mark = plain("LESIONED " if self.chat.mask else "", "bold magenta")
            self.summary.update(mark + plain(" · ".join(facts[: 1 if self.chat.mask else None])))

    def _keep_theme(self, theme: Theme) -> None:
        with suppress(DoxaError, OSError):
            if theme.name != (saved_theme() or "textual-dark"):
                save_theme(theme.name)


def run_app() -> None:
    # Keys must not wait on a search: hand over the interpreter sooner, and keep the collector from
    # walking the millions of objects that torch and transformers import.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(5_000, 20, 1_000)
    DoxaApp().run()
