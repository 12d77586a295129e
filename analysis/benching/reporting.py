"""A bench run's files for people: a CSV, plots and a page."""

from itertools import islice
from pathlib import Path
from typing import Any

from doxa.analysis.catalogue import command_of
from doxa.analysis.reports import plots
from doxa.analysis.reports.page import REPORT, SHEET, write_page
from doxa.analysis.reports.spreadsheet import write_csv
from doxa.analysis.runs import Row, Run
from doxa.analysis.tables import ScoreTable, plain_facts, score_tables
from doxa.analysis.user_files.tables import column_key

_WRONG_SHOWN = 200
_SHEET_COLUMNS = (
    *("id", "story", "question", "choices", "gold", "answer", "correct", "status", "confidence", "reason"),
    *("order", "kind", "length", "human", "seconds", "cost"),
)


def write_report(run: Run, summary: dict[str, Any]) -> None:
    write_csv(run.folder / SHEET, lambda: map(_flat, run.rows()))
    tables = score_tables(summary)
    sections = [(table, _plot(table, run.folder)) for table in tables if table.key not in ("", "baselines")]
    if "baselines" in summary:
        beside = ScoreTable(
            "Accuracy", [row for t in tables if t.key in ("", "baselines") for row in t.rows], "accuracy"
        )
        tables = [beside]
    curves = summary.get("scaling")
    graded = summary["accuracy"] is not None
    write_page(
        run.folder / REPORT,
        "run.html",
        title=run.subject,
        command=command_of(run),
        manifest=run.manifest,
        summary=summary,
        facts=plain_facts(summary),
        sections=[(tables[0], _plot(tables[0], run.folder)), *sections],
        scaling=curves and plots.scaling(curves["n"], curves["curves"], run.folder / "scaling.png"),
        graded=graded,
        items=islice((row for row in run.rows() if row["correct"] is False or not graded), _WRONG_SHOWN),
        most_items=_WRONG_SHOWN,
    )


def _plot(table: ScoreTable, folder: Path) -> Path | None:
    """Each plot takes a tenth of a second, so only the tables that a glance helps with get one."""
    if table.key.startswith(("by_", "accuracy")) and sum(row.accuracy is not None for row in table.rows) > 1:
        return plots.bars(table, folder / f"{column_key(table.key)[:80]}.png")
    return None


def _flat(row: Row) -> Row:
    cells = {name: row.get(name) for name in _SHEET_COLUMNS} | {"choices": " | ".join(row["choices"])}
    wrong = row.get("first_wrong") or {}
    cells |= {"first_wrong_step": wrong.get("step"), "first_wrong_event": wrong.get("event")}
    cells |= {f"{kind}_tokens": count for kind, count in row.get("tokens", {}).items()}
    cells |= {f"{column_key(name)}_correct": other["correct"] for name, other in row.get("baselines", {}).items()}
    return cells | {f"input_{name}" if name in cells else name: value for name, value in row["columns"].items()}
