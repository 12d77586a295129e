"""A bench run's CSV, plots and page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from matplotlib.ticker import PercentFormatter

from doxa.analysis.bench.curves import CEILING, VOTE
from doxa.analysis.bench.rows import (
    ALONE,
    FILTERS,
    Graded,
    Outcome,
    exchange_of,
    graded_items,
    is_direct,
    migrated,
    own_trace_of,
)
from doxa.analysis.catalogue import command_of
from doxa.analysis.data.tables import column_key
from doxa.analysis.report.files import REPORT, SHEET, write_csv, write_page
from doxa.analysis.report.plots import LONGEST_LABEL, new_plot
from doxa.analysis.report.sections import ScoreTable, plain_facts, score_tables, warnings
from doxa.analysis.runs import Row, Run
from doxa.simulator.result import Exchange
from doxa.simulator.support.controls import printable

_SHEET_COLUMNS = (
    *("id", "story", "question", "choices", "gold", "answer", "correct", "status", "confidence", "reason"),
    *("order", "kind", "length", "human", "seconds", "cost"),
)

_MOST_BARS = 24
_COLOURS = {"alone": "#e4903b", "with search": "#4c78a8"}
_SHARED_CURVES = {VOTE: {"color": "0.45", "linestyle": "--"}, CEILING: {"color": "0.1", "linestyle": ":"}}


def write_report(run: Run, summary: dict[str, Any]) -> None:
    write_csv(run.folder / SHEET, lambda: map(_flat, map(migrated, run.rows())))
    tables = score_tables(summary)
    sections = [(table, _plot(table, run.folder)) for table in tables if table.key not in ("", "baselines")]
    if "baselines" in summary:
        beside = ScoreTable(
            "Accuracy", [row for t in tables if t.key in ("", "baselines") for row in t.rows], "accuracy"
        )
        tables = [beside]
    curves = summary.get("scaling")
    listed = graded_items(run)
    write_page(
        run.folder / REPORT,
        "run.html",
        title=run.subject,
        command=command_of(run),
        manifest=run.manifest,
        summary=summary,
        facts=plain_facts(summary),
        sections=[(tables[0], _plot(tables[0], run.folder)), *sections],
        scaling=curves and _draw_scaling(curves["n"], curves["curves"], run.folder / "scaling.png"),
        warnings=warnings(summary),
        counts={name: sum(map(passes, listed)) for name, passes in FILTERS.items()},
        kinds=sorted({item.kind for item in listed if item.kind}),
        items=_shown_items(run),
    )


def _shown_items(run: Run) -> Iterator[tuple[Graded, list[str], Row, Exchange | None, Row | None]]:
    """Each with the filters that it passes."""
    for position, row in enumerate(run.rows()):
        item = Graded.of(position, row, is_direct(run))
        yield item, [name for name, passes in FILTERS.items() if passes(item)], row, exchange_of(row), own_trace_of(row)


def _plot(table: ScoreTable, folder: Path) -> Path | None:
    """Each plot takes a tenth of a second, so only the tables that a glance helps with get one."""
    if table.key.startswith(("by_", "accuracy")) and sum(row.accuracy is not None for row in table.rows) > 1:
        return _draw_bars(table, folder / f"{column_key(table.key)[:80]}.png")
    return None


def _draw_bars(table: ScoreTable, path: Path) -> Path:
    rows = sorted((row for row in table.rows if row.accuracy is not None), key=lambda row: -(row.n or 0))[:_MOST_BARS]
    rows = [row for row in table.rows if row in rows]
    series = {"with search": rows}
    if table.is_paired:
        series = {"alone": [row.alone or replace(row, accuracy=None, interval=None) for row in rows]} | series
    with new_plot(path, (7, 1.1 + (0.2 + 0.12 * len(series)) * len(rows))) as (axes,):
        height = 0.7 / len(series)
        for at, (name, scores) in enumerate(series.items()):
            shares = [score.accuracy or 0 for score in scores]
            ends = [score.interval or (share, share) for score, share in zip(scores, shares, strict=True)]
            errors = [[abs(end[side] - share) for end, share in zip(ends, shares, strict=True)] for side in (0, 1)]
            places = [place + height * (at - (len(series) - 1) / 2) for place in range(len(rows))]
            axes.barh(places, shares, height, xerr=errors, color=_COLOURS[name], ecolor="0.2", label=name)
        if table.is_paired:
            axes.legend(frameon=False, fontsize=8, ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
        labels = [printable(row.label)[:LONGEST_LABEL] for row in rows]
        axes.set_yticks(range(len(rows)), labels, parse_math=False)
        axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_title(table.title, loc="left", parse_math=False)
    return path


def _draw_scaling(sizes: Sequence[int], curves: Mapping[str, Sequence[float]], path: Path) -> Path:
    families = [name for name in ("Best-of-N", "weighted") if any(method.startswith(name) for method in curves)]
    with new_plot(path, (4.8 * len(families or "."), 3.8), len(families or ".")) as panels:
        for axes, family in zip(panels, families or [VOTE], strict=True):
            for method, curve in curves.items():
                if method in _SHARED_CURVES or method.startswith(family):
                    style: Any = _SHARED_CURVES.get(method, {"marker": "o", "markersize": 3})
                    axes.plot(sizes, curve, label=method.rpartition(", ")[2], **style)
            axes.set_xscale("log", base=2)
            axes.set_xticks(sizes, map(str, sizes))
            axes.set(xlabel="N", ylim=(0, 1.03))
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.set_title({"weighted": "Weighted Best-of-N"}.get(family, family), loc="left")
            axes.legend(frameon=False, fontsize=8, ncols=2)
        panels[0].set_ylabel("accuracy")
    return path


def _flat(row: Row) -> Row:
    cells = {name: row.get(name) for name in _SHEET_COLUMNS} | {"choices": " | ".join(row["choices"])}
    wrong = row.get("first_wrong") or {}
    cells |= {"first_wrong_step": wrong.get("step"), "first_wrong_event": wrong.get("event")}
    cells |= {f"{kind}_tokens": count for kind, count in row.get("tokens", {}).items()}
    cells |= {f"{column_key(name)}_correct": other["correct"] for name, other in row.get("baselines", {}).items()}
    if exchange := exchange_of(row):
        alone = row["baselines"].get(ALONE, row)
        cells |= {"alone_answer": Outcome.of(alone).words, "prompt": exchange.prompt, "reply": exchange.reply}
    return cells | {f"input_{name}" if name in cells else name: value for name, value in row["columns"].items()}
