"""A bench run's CSV, plots and page, and how bench runs are compared."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from matplotlib.ticker import NullLocator, PercentFormatter
from statsmodels.stats.contingency_tables import mcnemar

from doxa.analysis.bench.curves import CEILING, VOTE
from doxa.analysis.bench.settings import BenchSettings
from doxa.analysis.catalogue import command_of
from doxa.analysis.data.tables import column_key
from doxa.analysis.report.comparison import Comparer, Pairing, changes_grid, shared_rows
from doxa.analysis.report.files import REPORT, SHEET, write_csv, write_page
from doxa.analysis.report.plots import LONGEST_LABEL, in_percent, new_plot
from doxa.analysis.report.sections import ScoreTable, Section, percent, plain_facts, score_tables
from doxa.analysis.runs import Row, Run
from doxa.analysis.statistics import Clusters
from doxa.simulator.text.answers import answer_key

_WRONG_SHOWN = 200
_SHEET_COLUMNS = (
    *("id", "story", "question", "choices", "gold", "answer", "correct", "status", "confidence", "reason"),
    *("order", "kind", "length", "human", "seconds", "cost"),
)

_MOST_BARS = 24
_SHARED_CURVES = {VOTE: {"color": "0.45", "linestyle": "--"}, CEILING: {"color": "0.1", "linestyle": ":"}}

_SIZE = re.compile(r"(?i)(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z])")
_KEPT = ("id", "question", "gold", "answer", "correct", "story_id")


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
        scaling=curves and _draw_scaling(curves["n"], curves["curves"], run.folder / "scaling.png"),
        graded=graded,
        items=islice((row for row in run.rows() if row["correct"] is False or not graded), _WRONG_SHOWN),
        most_items=_WRONG_SHOWN,
    )


def _plot(table: ScoreTable, folder: Path) -> Path | None:
    """Each plot takes a tenth of a second, so only the tables that a glance helps with get one."""
    if table.key.startswith(("by_", "accuracy")) and sum(row.accuracy is not None for row in table.rows) > 1:
        return _draw_bars(table, folder / f"{column_key(table.key)[:80]}.png")
    return None


def _draw_bars(table: ScoreTable, path: Path) -> Path:
    rows = sorted((row for row in table.rows if row.accuracy is not None), key=lambda row: -(row.n or 0))[:_MOST_BARS]
    rows = [row for row in table.rows if row in rows]
    with new_plot(path, (7, 1.1 + 0.32 * len(rows))) as (axes,):
        shares = [row.accuracy or 0 for row in rows]
        ends = [row.interval or (share, share) for row, share in zip(rows, shares, strict=True)]
        errors = [[abs(end[side] - share) for end, share in zip(ends, shares, strict=True)] for side in (0, 1)]
        axes.barh(range(len(rows)), shares, xerr=errors, height=0.6, color="#4c78a8", ecolor="0.2")
        axes.set_yticks(range(len(rows)), [row.label[:LONGEST_LABEL] for row in rows], parse_math=False)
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
    return cells | {f"input_{name}" if name in cells else name: value for name, value in row["columns"].items()}


def _run_figures(run: Run) -> dict[str, Any]:
    summary, settings = run.manifest.summary or {}, BenchSettings.model_construct(**run.manifest.settings)
    generator, verifier = (run.manifest.sources.get(part, {}) for part in ("generator", "verifier"))
    name = run.model or "uniform"
    named = _SIZE.search(name)
    size = float(named[1]) * (1e9 if named[2] in "bB" else 1e6) if named else None
    return {
        "model": name,
        "parameters": generator.get("parameters", size),
        "verifier": verifier.get("name") or Path(settings.verifier).name,
        "search": settings.strategy + ("" if settings.strategy == "greedy" else f" {settings.n}"),
        "data": run.subject,
        "by_order": {order: score["accuracy"] for order, score in summary.get("by_order", {}).items()},
    } | {key: summary[key] for key in ("n", "accuracy", "interval", "tokens", "cost")}


def _runs_table(runs: Sequence[Run], figures: Sequence[Row], folder: Path) -> Section:
    """Model by verifier by order."""
    orders = sorted({order for each in figures for order in each["by_order"]}, key=int)
    named = ["model", "verifier", "search", "data"]
    grid = [[*named, *orders, "all"]]
    for each in figures:
        accuracies = [*map(each["by_order"].get, orders), each["accuracy"]]
        grid.append([*(each[name] for name in named), *map(percent, accuracies)])
    data = {(run.manifest.sources["data"]["sha256"], run.outcome()["n"]) for run in runs}
    notes = ["The table's rows are not all on the same questions."] if len(data) > 1 else []
    return Section("Accuracy by order, %", grid, notes, [path.name for path in _draw_runs(figures, folder)])


def _pair(first: Run, second: Run) -> Pairing:
    """Questions are matched by their text, so the runs may be of different files or samples."""
    shared = list(shared_rows(_answers(first), _answers(second), itemgetter("text")))
    changed = [
        {name: after[name] for name in ("id", "question", "gold")}
        | {"first": before["answer"], "second": after["answer"], "correct": [before["correct"], after["correct"]]}
        for before, after in shared
        if answer_key(before["answer"]) != answer_key(after["answer"]) or before["correct"] != after["correct"]
    ]
    listed = changes_grid(changed, ["id", "question", "gold", "first", "second"])
    sections = [Section(f"{len(changed):,} answers changed", listed, brief=True)] if changed else []
    if not (graded := [(a, b) for a, b in shared if None not in (a["correct"], b["correct"])]):
        return Pairing(None, changed, sections, ["The two runs share no graded question."])
    paired = _paired_test(
        [(a["correct"], b["correct"]) for a, b in graded], Clusters([b["story_id"] for _, b in graded])
    )
    return Pairing(paired, changed, sections, [_in_words(paired)])


def _answers(run: Run) -> Iterator[Row]:
    """Without their traces, which can be many GB."""
    for row in run.rows():
        asked = ascii((row["story"].split(), row["question"].split(), sorted(row["choices"])))
        yield {name: row[name] for name in _KEPT} | {"text": hashlib.sha256(asked.encode()).digest()}


def _paired_test(grades: Sequence[tuple[bool, bool]], stories: Clusters) -> dict[str, Any]:
    counts, differences = Counter(grades), [after - before for before, after in grades]
    difference, interval = sum(differences) / len(grades), None
    if stories.count > 1 and len(set(differences)) > 1:
        error = 1.96 * stories.standard_error(differences)
        interval = [round(max(-1, difference - error), 4), round(min(1, difference + error), 4)]
    test = mcnemar([[counts[before, after] for after in (True, False)] for before in (True, False)], exact=True)
    return {
        "n": len(grades),
        "only_first": counts[True, False],
        "only_second": counts[False, True],
        "difference": difference,
        "interval": interval,
        "p": float(test.pvalue),
    }


def _in_words(paired: dict[str, Any]) -> str:
    spread = " to ".join(f"{100 * end:+.1f}" for end in paired["interval"] or ())
    difference = f"{100 * paired['difference']:+.1f} points" + (spread and f" (95%, by story: {spread})")
    return (
        f"On {paired['n']:,} shared questions, the second run differs by {difference}. "
        f"Only the first is right on {paired['only_first']:,}, and only the second on {paired['only_second']:,}: "
        f"McNemar's exact p = {paired['p']:.2g}."
    )


def _draw_runs(figures: Sequence[dict[str, Any]], folder: Path) -> list[Path]:
    """Without prices for every run, tokens stand for cost."""
    graded = [run for run in figures if run["accuracy"] is not None]
    priced = all(run["cost"] for run in graded)
    sizes: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    costs: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    for run in graded:
        if run["parameters"]:
            sizes[f"{run['verifier']}, {run['search']}, {run['data']}"].append(
                (run["parameters"] / 1e9, run["accuracy"])
            )
        if spent := run["cost"] if priced else sum(run["tokens"][kind] for kind in ("prompt", "generated", "scored")):
            costs[f"{run['model']}, {run['verifier']}, {run['data']}"].append((spent / run["n"], run["accuracy"]))
    measures = (
        (sizes, "billions of parameters", "accuracy_by_size.png"),
        (costs, f"{'cost' if priced else 'tokens'} per question", "accuracy_by_cost.png"),
    )
    return [_draw_against(series, measure, folder / name) for series, measure, name in measures if series]


def _draw_against(series: Mapping[str, Sequence[tuple[float, float]]], measure: str, path: Path) -> Path:
    """Accuracy against a positive measure, with a line for each series."""
    with new_plot(path, (7, 4)) as (axes,):
        lines = [axes.plot(*zip(*sorted(points), strict=True), marker="o")[0] for points in series.values()]
        ticks = sorted({x for points in series.values() for x, _ in points})
        axes.set(xscale="log", xlabel=measure)
        if ticks[-1] < 10 * ticks[0]:
            axes.set_xticks(ticks, [f"{tick:.3g}" if tick < 1000 else f"{tick:,.0f}" for tick in ticks])
            axes.xaxis.set_minor_locator(NullLocator())
        in_percent(axes, "accuracy")
        for text in axes.legend(lines, list(series), frameon=False, fontsize=8).get_texts():
            text.set_parse_math(False)
    return path


COMPARER = Comparer(_run_figures, _runs_table, _pair)
