"""Runs and audits as Rich renderables, shared by the command line and the app."""

from collections.abc import Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from doxa.analysis.audit import Audit
from doxa.analysis.bench.rows import Graded, Outcome
from doxa.analysis.catalogue import sections_of
from doxa.analysis.report.sections import Section, plain_facts, score_tables, warnings
from doxa.analysis.runs import Run
from doxa.tui.views import plain, trace_table

_UNREAD_SHOWN, _ROWS_SHOWN, _WIDEST_LABEL, _ONE_LINE = 5, 25, 22, 72
_MARKS = {True: ("✓", "green"), False: ("✗", "red"), None: ("·", "dim")}


def _grid(rows: Sequence[Sequence[str]]) -> Table:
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
        body: list[RenderableType] = [_grid(section.grid[:_ROWS_SHOWN])] if section.grid else []
        body += [plain("The rest are in the report.", "dim")] * (len(section.grid) > _ROWS_SHOWN)
        parts += [plain(section.title, "bold"), *body, *(plain(n, "dim" * bool(body)) for n in section.notes), ""]
    return Group(*parts)


def _scores_view(summary: dict[str, Any]) -> RenderableType:
    tables = score_tables(summary)
    labels = (label for scores in tables for label in (scores.title, *(row.label for row in scores.rows)))
    label_width = min(max(map(len, labels), default=0), _WIDEST_LABEL)
    parts: list[RenderableType] = [plain(f"{warning}\n", "bold yellow") for warning in warnings(summary)]
    for scores in tables:
        table = Table(box=None, pad_edge=False)
        table.add_column(plain(scores.title.ljust(label_width)), overflow="fold")
        for name in scores.columns[1:]:
            table.add_column(name, justify="right", no_wrap=True)
        for cells in scores.cells:
            table.add_row(*map(plain, cells))
        parts += [table, ""]
    return Group(*parts, *(plain(f"{name}: {value}") for name, value in plain_facts(summary).items()))


def outcome_words(outcome: Outcome | None) -> Text:
    return plain(*_MARKS[outcome.correct]) + plain(f" {outcome.words}") if outcome else Text()


def answers_line(item: Graded) -> Text:
    outcomes = {"Model alone": item.alone, "With search": item.search}
    said = [Text(f"{name}: ") + outcome_words(outcome) for name, outcome in outcomes.items() if outcome]
    status = plain(f" [{item.status}]" if item.search and item.search.answer else "", "dim")
    parts = [plain(f"Gold: {'none' if item.gold is None else item.gold}"), *said]
    return Text("   " if sum(map(len, [*parts, status])) <= _ONE_LINE else "\n").join(parts) + status
