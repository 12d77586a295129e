"""How bench runs are compared."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from matplotlib.ticker import NullLocator
from statsmodels.stats.contingency_tables import mcnemar

from doxa.analysis.bench.rows import ALONE, exchange_of, is_direct
from doxa.analysis.bench.settings import BenchSettings
from doxa.analysis.report.comparison import Comparer, Pairing, changes_grid, shared_rows
from doxa.analysis.report.plots import in_percent, new_plot
from doxa.analysis.report.sections import Section, percent
from doxa.analysis.runs import Row, Run
from doxa.analysis.statistics import Clusters
from doxa.simulator.text.answers import meaning, same_answer

_SIZE = re.compile(r"(?i)(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z])")
_KEPT = ("id", "question", "gold", "answer", "correct", "story_id")


def _run_figures(run: Run) -> dict[str, Any]:
    summary, settings = run.manifest.summary or {}, BenchSettings.model_construct(**run.manifest.settings)
    generator, verifier = (run.manifest.sources.get(part, {}) for part in ("generator", "verifier"))
    name = run.model or "uniform"
    named = _SIZE.search(name)
    size = float(named[1]) * (1e9 if named[2] in "bB" else 1e6) if named else None
    return {
        "model": name,
        "parameters": generator.get("parameters", size),
        "verifier": verifier.get("name") or Path(settings.verifier).name if settings.reader != "model" else "reading",
        "search": "direct"
        if is_direct(run)
        else settings.strategy + ("" if settings.strategy == "greedy" else f" {settings.n}"),
        "data": run.subject,
        "alone": summary.get("alone", summary if is_direct(run) else {}).get("accuracy"),
        "by_order": {order: score["accuracy"] for order, score in summary.get("by_order", {}).items()},
    } | {key: summary[key] for key in ("n", "accuracy", "interval", "tokens", "cost")}


def _runs_table(runs: Sequence[Run], figures: Sequence[Row], folder: Path) -> Section:
    """Model by verifier by order."""
    orders = sorted({order for each in figures for order in each["by_order"]}, key=int)
    named = ["model", "verifier", "search", "data"]
    alone = ["alone"] * any(each["alone"] is not None for each in figures)
    grid = [[*named, *alone, *orders, "all"]]
    for each in figures:
        accuracies = [*map(each.get, alone), *map(each["by_order"].get, orders), each["accuracy"]]
        grid.append([*(each[name] for name in named), *map(percent, accuracies)])
    data = {(run.manifest.sources["data"]["sha256"], run.outcome()["n"]) for run in runs}
    notes = ["The table's rows are not all on the same questions."] if len(data) > 1 else []
    return Section("Accuracy by order, %", grid, notes, [path.name for path in _draw_runs(figures, folder)])


def _pair(first: Run, second: Run) -> Pairing:
    """Questions are matched by their text and gold answer, so the runs may be of different files or samples."""
    shared = list(shared_rows(_answers(first), _answers(second), itemgetter("text")))
    changed = [
        {name: after[name] for name in ("id", "question", "gold")}
        | {"first": before["answer"], "second": after["answer"], "correct": [before["correct"], after["correct"]]}
        for before, after in shared
        if not same_answer(before["answer"], after["answer"]) or before["correct"] != after["correct"]
    ]
    listed = changes_grid(changed, ["id", "question", "gold", "first", "second"])
    sections = [Section(f"{len(changed):,} answers changed", listed, brief=True)] if changed else []
    if not (paired := _paired_test(shared, "correct")):
        return Pairing(None, changed, sections, ["The two runs share no graded question."])
    notes = [_in_words(paired, "the second run")]
    # The verifier can lift two models to the same score.
    if not (is_direct(first) and is_direct(second)) and (alone := _paired_test(shared, "alone")):
        paired["alone"] = alone
        notes.insert(0, _in_words(alone, "the second model alone"))
    return Pairing(paired, changed, sections, notes)


def _answers(run: Run) -> Iterator[Row]:
    """Without their traces, which can be many GB."""
    for row in run.rows():
        asked = ascii((row["story"].split(), row["question"].split(), sorted(row["choices"]), meaning(row["gold"])))
        alone = row.get("baselines", {}).get(ALONE, row)["correct"] if exchange_of(row) else None
        yield {name: row[name] for name in _KEPT} | {"alone": alone, "text": hashlib.sha256(asked.encode()).digest()}


def _paired_test(shared: Sequence[tuple[Row, Row]], grade: str) -> dict[str, Any] | None:
    if not (graded := [(a, b) for a, b in shared if None not in (a[grade], b[grade])]):
        return None
    grades, stories = [(a[grade], b[grade]) for a, b in graded], Clusters([b["story_id"] for _, b in graded])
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


def _in_words(paired: dict[str, Any], second: str) -> str:
    spread = " to ".join(f"{100 * end:+.1f}" for end in paired["interval"] or ())
    difference = f"{100 * paired['difference']:+.1f} points" + (spread and f" (95%, by story: {spread})")
    return (
        f"On {paired['n']:,} shared questions, {second} differs by {difference}. "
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
