"""One answer's trace, step by step, beside the story as it was read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, Static

from doxa.agent.chat.calls import Correct, Edit, Request
from doxa.agent.records import AnswerRecord
from doxa.analysis.report.export import as_text, trace_formats
from doxa.simulator.belief.diagram import Diagram, diagrams, pictured_fact
from doxa.simulator.belief.explanation import BeliefGrid, fact_words, paraphrases
from doxa.simulator.reader import Reading
from doxa.simulator.support.controls import printable
from doxa.simulator.support.errors import DoxaError, InputError, NotUnderstood
from doxa.tui.jobs import Job
from doxa.tui.traces.pictures import beliefs_view, worlds_view
from doxa.tui.views import belief_words, plain, score_words, verdict_line
from doxa.tui.widgets.dialogs import Prompt, ask_to_export
from doxa.tui.widgets.picker import Picker, columns
from doxa.verifier.protocol import wrong_steps


@dataclass(frozen=True, slots=True)
class _Inspection:
    """What is shown beside the trace. A long story takes a while, so this is made in the background."""

    reading: Reading
    grid: BeliefGrid
    diagrams: list[Diagram]
    paraphrases: Sequence[str]
    simulated: Sequence[str | None] | None
    """The beliefs to hold the trace to. An estimate gives none."""

    @classmethod
    def of(cls, reading: Reading) -> "_Inspection":
        simulated = None if reading.is_estimate else reading.beliefs
        return cls(reading, BeliefGrid(reading), diagrams(reading), paraphrases(reading.story), simulated)


class TraceScreen(Screen[Request]):
    """Closes with a call for the chat if the user edits a step or corrects its reading."""

    AUTO_FOCUS = "#steps"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back"),
        Binding("left", "step(-1)", show=False, priority=True),
        Binding("right", "step(1)", "Step", key_display="←→", priority=True),
        Binding("w", "first_wrong", "Wrong"),
        Binding("c", "candidates", "Others"),
        Binding("g", "widen_grid", show=False),
        Binding("e", "edit", "Edit"),
        Binding("f", "fix", "Fix"),
        Binding("s", "status", "Status"),
        Binding("x", "export", "Export"),
        Binding("k", "export_worlds", "Kripke"),
    ]

    def __init__(
        self, record: AnswerRecord, editable: bool = False, gold: str | None = None, own: bool = False
    ) -> None:
        """`own` marks a trace that the model wrote with no verifier."""
        super().__init__()
        self.trace_title = "The model's own trace" if own else "Chosen trace"
        self.record, self.editable, self.gold = record, editable, gold
        self.result = record.result()
        self.trace = self.result.steps
        self.wrong: list[int] = []
        self.inspection: _Inspection | None = None
        self.steps = Picker("steps")
        self.candidates = Picker("candidates")

    def compose(self) -> ComposeResult:
        gold = plain(f"  gold answer: {self.gold}" if self.gold else "")
        yield Static(plain(self.record.question + "  ") + verdict_line(self.result) + gold, id="heading")
        with Horizontal(id="lists"):
            yield self.steps
            yield self.candidates
        yield Static(id="detail")
        with Horizontal(id="pictures"):
            yield VerticalScroll(Static(), id="grid")
            yield VerticalScroll(Static(), id="worlds")
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.query_one("#grid").border_title = "Who believes what"
        self.query_one("#worlds").border_title = "Kripke model"
        self.candidates.border_title = f"{len(self.record.candidates):,} traces: score, draws, beliefs"
        self.candidates.display = bool(self.record.candidates)
        chosen = (i for i in range(len(self.record.candidates)) if self.record.candidate(i).steps == self.trace)
        self.candidates.show(len(self.record.candidates), self._candidate_row, next(chosen, 0))
        self._show_trace()
        Job(self, lambda _: _Inspection.of(self.record.reference()), self._inspected, self._declined)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_step)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        needs = {"edit": self.editable, "export_worlds": self.inspection, "candidates": self.record.candidates}
        return bool(
            (needs | {"fix": self.editable and self.inspection and self.inspection.reading.is_estimate}).get(
                action, True
            )
        )

    def action_step(self, direction: int) -> None:
        self.steps.action_move(direction)

    def action_first_wrong(self) -> None:
        if self.wrong:
            self.steps.action_jump(self.wrong[0])
        else:
            self.notify("No step of this trace is known to be wrong.")

    def action_candidates(self) -> None:
        self.set_class(browsing := not self.candidates.has_focus, "browsing")
        (self.candidates if browsing else self.steps).focus()

    def action_widen_grid(self) -> None:
        self.toggle_class("wide-grid")
        self.call_after_refresh(self._show_step)

    def action_edit(self) -> None:
        number = self.steps.cursor + 1
        self._ask_and_leave(
            f"Edit step {number}. The story branches",
            self.trace[number - 1].text,
            lambda text: Request(f"edit {number}: {text}", [Edit(step=number, text=text)]),
        )

    def action_fix(self) -> None:
        def fix(words: str) -> Request:
            if not words:
                raise InputError("Type what the step means, or press Esc.")
            return Request(f"fix {number}: {words}", [Correct(what=words, step=number)])

        number = self.steps.cursor + 1
        title = f'What does step {number} mean? Such as "Ann saw it", "Ann missed it", "no change", or a place'
        self._ask_and_leave(title, "", fix)

    def _ask_and_leave(self, title: str, start: str, request: Callable[[str], Request]) -> None:
        made: list[Request] = []
        self.app.push_screen(
            Prompt(title, start, lambda typed: made.append(request(typed))),
            lambda _: self.call_next(self._leave_with, made[0]) if made else None,
        )

    def action_status(self) -> None:
        notes = [self.result.taken_as and f"Taken as: {self.result.taken_as}.", self.result.reason]
        text = "\n\n".join(filter(None, [*notes, *self.result.details])) or "Nothing more is on record."
        self.notify(printable(text), title=f"Why it is {self.result.status}", timeout=20, markup=False)

    def action_export(self) -> None:
        ask_to_export(self.app, "the chosen trace", "trace", trace_formats([self.record]))

    def action_export_worlds(self) -> None:
        assert self.inspection
        worlds = self.inspection.diagrams[self.steps.cursor]
        formats = {".svg": as_text(worlds.to_svg), ".dot": as_text(worlds.to_dot)}
        ask_to_export(self.app, "this step's Kripke model", f"kripke-step-{self.steps.cursor + 1}", formats)

    def _leave_with(self, request: Request) -> None:
        self.dismiss(request)

    def _inspected(self, inspection: _Inspection) -> None:
        self.inspection, reading = inspection, inspection.reading
        titles = f"Beliefs on {fact_words(inspection.grid.fact)}", f"Kripke model: {pictured_fact(reading).subject}"
        if reading.is_estimate:
            titles = "Beliefs (an estimate)", "Kripke model (an estimate)"
        self.query_one("#grid").border_title, self.query_one("#worlds").border_title = map(plain, titles)
        self._show_trace()
        self.refresh_bindings()

    def _declined(self, error: DoxaError) -> None:
        self.query_one("#worlds").display = False
        why = error.cause if isinstance(error, NotUnderstood) else str(error)
        self.query_one("#grid Static", Static).update(plain(f"There is no grid or Kripke model. {why}", "dim"))

    @on(Picker.Moved, "#candidates")
    def _browse(self) -> None:
        self.trace = self.record.candidate(self.candidates.cursor).steps
        self._show_trace()

    def _show_trace(self) -> None:
        self.wrong = wrong_steps(self.trace, self.inspection.simulated if self.inspection else None)
        self.steps.border_title = self.trace_title if self.trace == self.result.steps else "Rejected trace"
        self.steps.show(len(self.trace), self._step_row)
        self._show_step()

    @on(Picker.Moved, "#steps")
    def _show_step(self) -> None:
        at, inspection = self.steps.cursor, self.inspection
        step = self.trace[at]
        claim = Text("Claimed: ") + plain(belief_words(step), "bold")
        claim += Text(f"   Score: {score_words(step)}" if step.score is not None else "")
        if inspection and inspection.simulated:
            verdict = Text(" (differs)", "red") if at in self.wrong else Text(" (agrees)", "green")
            claim += Text("   Simulator: ") + plain(inspection.simulated[at] or "null", "bold") + verdict
        proposed = [self.result.steps[at], *(self.result.rejected[at] if self.result.rejected else ())]
        rivals = ", ".join(f"{belief_words(s)} {score_words(s)}".strip() for s in proposed if s.belief != step.belief)
        lines = [plain(f"{at + 1}. {step.text}") + plain(f"  {step.remark}" if step.remark else "", "italic"), claim]
        if inspection:
            reading, panel = inspection.reading, self.query_one("#grid Static", Static)
            panel.update(beliefs_view(inspection.grid, at, panel.content_size.width))
            self.query_one("#worlds Static", Static).update(worlds_view(inspection.diagrams[at]))
            if at in reading.evidence:
                claim.append("   ◆ evidence", "dim")
            lines.insert(
                1, plain(f"Read as{' (an estimate)' * reading.is_estimate}: {inspection.paraphrases[at]}", "italic")
            )
        self.query_one("#detail", Static).update(
            Text("\n").join([*lines, plain(f"Also proposed: {rivals or 'nothing else'}", "dim")])
        )

    def _step_row(self, index: int, width: int) -> Text:
        step = self.trace[index]
        style = "red" if index in self.wrong else ""
        belief = plain(("✗" if style else "") + belief_words(step), style or "bold")
        number = Text(f"{index + 1:>{len(str(len(self.trace)))}}", "dim")
        return columns(
            width,
            (number, len(number)),
            (plain(step.text), None),
            (belief, min(20, width // 4)),
            (Text(score_words(step), style), 4),
        )

    def _candidate_row(self, index: int, width: int) -> Text:
        candidate = self.record.candidate(index)
        score = "" if candidate.score is None else f"{candidate.score:#.2g}"
        path = " → ".join(belief for belief, _ in groupby(map(belief_words, candidate.steps)))
        mark = Text("★" if candidate.steps == self.result.steps else "")
        return columns(width, (mark, 1), (Text(score), 7), (Text(f"×{candidate.count}", "dim"), 5), (plain(path), None))
