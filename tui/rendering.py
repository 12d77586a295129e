"""Results as Rich renderables, shared by the command line and the app. Users' text is never markup."""

import re
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from doxa.analysis.auditing import Audit
from doxa.analysis.catalogue import sections_of
from doxa.analysis.runs import Run
from doxa.analysis.sections import Section
from doxa.analysis.tables import plain_facts, score_tables
from doxa.simulator.glosses import NO_NEWS, estimated_glosses
from doxa.simulator.trace import Result, Status, TraceStep
from doxa.simulator.usage import Usage
from doxa.verifier.marks import PASS_MARK, wrong_steps

STATUS_COLOURS = {Status.EXACT: "green", Status.VERIFIED: "cyan", Status.UNVERIFIED: "yellow"}
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_REJECTED_SHOWN, _UNREAD_SHOWN, _ROWS_SHOWN = 2, 5, 25


def printable(text: str) -> str:
    """With control characters made visible, so that none reaches the terminal."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def plain(text: str, style: str = "") -> Text:
    # As a span, the style does not spread to text that is added after it.
    return Text.assemble((printable(text), style))


def belief_words(step: TraceStep) -> str:
    return step.belief or ("null" if step.parsed else "(unparsed)")


def score_words(step: TraceStep) -> str:
    return "" if step.score is None else f"{step.score:.2f}"


def status_words(result: Result) -> str:
    if result.status is Status.EXACT or result.confidence is None:
        return result.status.value
    # Rounding up to 100% would claim what only `exact` may.
    return f"{result.status.value}, confidence {min(result.confidence, 0.999):.1%}"


def trace_table(result: Result) -> Table:
    steps = result.steps
    columns: dict[str, Sequence[Text]] = {
        "#": [plain(str(number), "dim") for number in range(1, len(steps) + 1)],
        "step": [
            plain(step.text) + plain(note, "dim italic") for step, note in zip(steps, _notes(result), strict=True)
        ],
        "belief": [plain(belief_words(step), "bold") for step in steps],
    }
    if steps[-1].score is not None:
        columns["score"] = [
            plain(score_words(step), "green" if (step.score or 0) >= PASS_MARK else "red") for step in steps
        ]
    if result.simulated and wrong_steps(steps, result.simulated):
        columns["simulator"] = [plain(belief or "null") for belief in result.simulated]
    if any(result.rejected):
        columns["rejected"] = [plain(_rivals(rivals), "dim") for rivals in result.rejected]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in table.columns:
        column.overflow = "fold"
    for row in zip(*columns.values(), strict=True):
        table.add_row(*row)
    return table


def _notes(result: Result) -> list[str]:
    """Under each step, the generator's remark or else how the PBM read it."""
    glosses = estimated_glosses(result.estimate) if result.estimate else [NO_NEWS] * len(result.steps)
    read = (f"read as: {gloss}" * (gloss != NO_NEWS) for gloss in glosses)
    notes = (step.remark or gloss for step, gloss in zip(result.steps, read, strict=True))
    return [note and f"\n{note}" for note in notes]


def _rivals(rivals: Sequence[TraceStep]) -> str:
    named = ", ".join(f"{belief_words(step)} {score_words(step)}".strip() for step in rivals[:_REJECTED_SHOWN])
    return named + (f", +{len(rivals) - _REJECTED_SHOWN}" if len(rivals) > _REJECTED_SHOWN else "")


def caveats(result: Result) -> list[str]:
    unparsed = result.unparsed and f"{result.unparsed} of the generator's attempts could not be parsed."
    lesion = result.lesion and f"A mask was on the model: {result.lesion}."
    return [caveat for caveat in (lesion, result.reason, unparsed) if caveat]


def answer_lines(result: Result) -> Text:
    answer = Text("Answer: ") + plain(result.answer, "bold") + _lesion_mark(result)
    status = Text("Status: ") + plain(status_words(result), STATUS_COLOURS[result.status])
    spent = [plain(f"Tokens: {result.tokens.words(result.cost)}", "dim")] if result.tokens != Usage() else []
    return Text("\n").join([answer, status, *map(plain, caveats(result)), *spent])


def verdict_line(result: Result) -> Text:
    status = plain(f"  [{status_words(result)}]", STATUS_COLOURS[result.status])
    return plain(result.answer, "bold") + status + _lesion_mark(result)


def _lesion_mark(result: Result) -> Text:
    return plain("  [LESIONED MODEL]" if result.lesion else "", "bold magenta")


def grid_view(rows: Sequence[Sequence[str]]) -> Table:
    """The first row is the header."""
    table = Table(box=None, pad_edge=False)
    for name in rows[0]:
        table.add_column(plain(name), overflow="fold")
    for row in rows[1:]:
        table.add_row(*map(plain, row))
    return table


def audit_view(audit: Audit) -> RenderableType:
    parts: list[RenderableType] = []
    for item, result in audit.disputed:
        verdict = plain(f"The label is {item.gold}, and the simulator says {result.answer}.\n", "yellow")
        parts += [plain(f"{item.id}: {item.question}", "bold"), trace_table(result), verdict]
    parts += [plain(f"{item.id} is unread. {reason}", "dim") for item, reason in audit.unread[:_UNREAD_SHOWN]]
    counts = audit.counts()
    orders = ", ".join(f"{count:,} of order {order}" for order, count in counts["disputed_by_order"].items())
    total = (
        f"Of {audit.n:,} items the simulator read {counts['read']:,}. It agrees with {counts['agree']:,} labels "
        f"and disputes {len(audit.disputed):,}{orders and f' ({orders})'}. It could not read {len(audit.unread):,}."
    )
    return Group(*parts, plain(total + (f" {audit.unlabelled:,} have no label." if audit.unlabelled else "")))


def run_view(run: Run) -> RenderableType:
    if (sections := sections_of(run)) is not None:
        return sections_view(sections)
    return _scores_view(run.manifest.summary or {"finished": False, "done": sum(1 for _ in run.rows())})


def sections_view(sections: Sequence[Section]) -> RenderableType:
    parts: list[RenderableType] = []
    for section in (section for section in sections if section.brief):
        body: list[RenderableType] = [grid_view(section.grid[:_ROWS_SHOWN])] if section.grid else []
        body += [plain("The rest are in the report.", "dim")] * (len(section.grid) > _ROWS_SHOWN)
        parts += [plain(section.title, "bold"), *body, *(plain(n, "dim" * bool(body)) for n in section.notes), ""]
    return Group(*parts)


def _scores_view(summary: dict[str, Any]) -> RenderableType:
    table = Table(box=None, show_header=False, pad_edge=False)
    for justify in ("left", "right", "right", "right"):
        table.add_column(justify=justify)
    for scores in score_tables(summary):
        table.add_row(*map(plain, scores.columns), style="bold")
        for row in scores.rows:
            table.add_row(*map(plain, row.cells))
        table.add_row()
    facts = (plain(f"{name}: {value}") for name, value in plain_facts(summary).items())
    return Group(*([table] if table.rows else []), *facts)
