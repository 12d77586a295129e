"""What differs between bench runs: a table of any number and, for two, a paired test."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from statsmodels.stats.contingency_tables import mcnemar

from doxa.analysis.reports import plots
from doxa.analysis.runs import Row, Run
from doxa.analysis.scores import clustered_mean
from doxa.analysis.sections import Section, percent
from doxa.analysis.settings import BenchSettings
from doxa.simulator.text.answers import answer_key

_SIZE = re.compile(r"(?i)(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z])")
_KEPT = ("id", "question", "gold", "answer", "correct", "story_id")


def changes(runs: Sequence[Run], folder: Path) -> tuple[dict[str, Any], list[Section]]:
    facts = [_facts(run) for run in runs]
    paired, changed = _paired(*runs) if len(runs) == 2 else (None, [])
    notes = [] if len(runs) != 2 else [_in_words(paired) if paired else "The two runs share no graded question."]
    if len({(run.manifest.sources["data"]["sha256"], each["n"]) for run, each in zip(runs, facts, strict=True)}) > 1:
        notes.append("The table's rows are not all on the same questions.")
    plotted = [path.name for path in _plots(facts, folder)]
    sections = [Section("Accuracy by order, %", _table(facts), notes, plotted, brief=True)]
    if changed:
        columns = ["id", "question", "gold", "first", "second"]
        listed = [columns, *([str(change[name] or "") for name in columns] for change in changed)]
        sections.append(Section(f"{len(changed):,} answers changed", listed, brief=True))
    return {"runs": facts, "paired": paired, "changed": changed}, sections


def _table(facts: Sequence[dict[str, Any]]) -> list[list[str]]:
    """Model by verifier by order."""
    orders, named = (
        sorted({order for run in facts for order in run["by_order"]}, key=int),
        ["model", "verifier", "search", "data"],
    )
    rows = (
        [*map(run.__getitem__, named), *map(percent, [*map(run["by_order"].get, orders), run["accuracy"]])]
        for run in facts
    )
    return [[*named, *orders, "all"], *rows]


def _facts(run: Run) -> dict[str, Any]:
    summary, settings = run.manifest.summary or {}, BenchSettings.model_construct(**run.manifest.settings)
    generator, verifier = (run.manifest.sources.get(part, {}) for part in ("generator", "verifier"))
    name = run.model or "uniform"
    named = _SIZE.search(name)
    size = float(named[1]) * (1e9 if named[2] in "bB" else 1e6) if named else None
    return {
        "run": str(run.folder),
        "model": name,
        "parameters": generator.get("parameters", size),
        "verifier": verifier.get("name") or Path(settings.verifier).name,
        "search": settings.strategy + ("" if settings.strategy == "greedy" else f" {settings.n}"),
        "data": run.subject,
        "by_order": {order: score["accuracy"] for order, score in summary.get("by_order", {}).items()},
    } | {key: summary[key] for key in ("n", "accuracy", "interval", "tokens", "cost")}


def _paired(first: Run, second: Run) -> tuple[dict[str, Any] | None, list[dict[str, Any]]]:
    """Questions are matched by their text, so the runs may be of different files or samples."""
    earlier: defaultdict[bytes, list[Row]] = defaultdict(list)
    for row in first.rows():
        earlier[_identity(row)].append({name: row[name] for name in _KEPT})
    changed, grades, stories = [], [], []
    for row in second.rows():
        if twins := earlier.get(_identity(row)):
            twin = twins.pop(0)
            if answer_key(twin["answer"]) != answer_key(row["answer"]) or twin["correct"] != row["correct"]:
                answers = {
                    "first": twin["answer"],
                    "second": row["answer"],
                    "correct": [twin["correct"], row["correct"]],
                }
                changed.append({name: row[name] for name in ("id", "question", "gold")} | answers)
            if None not in (twin["correct"], row["correct"]):
                grades.append((twin["correct"], row["correct"]))
                stories.append(row["story_id"])
    if not grades:
        return None, changed
    counts, differences = Counter(grades), [after - before for before, after in grades]
    difference, interval = sum(differences) / len(grades), None
    if len(set(stories)) > 1 and len(set(differences)) > 1:
        error = 1.96 * clustered_mean(differences, stories)[1]
        interval = [round(max(-1, difference - error), 4), round(min(1, difference + error), 4)]
    test = mcnemar([[counts[before, after] for after in (True, False)] for before in (True, False)], exact=True)
    only = {"only_first": counts[True, False], "only_second": counts[False, True]}
    return {"n": len(grades)} | only | {
        "difference": difference,
        "interval": interval,
        "p": float(test.pvalue),
    }, changed


def _identity(row: Row) -> bytes:
    return hashlib.sha256(
        ascii((row["story"].split(), row["question"].split(), sorted(row["choices"]))).encode()
    ).digest()


def _in_words(paired: dict[str, Any]) -> str:
    spread = " to ".join(f"{100 * end:+.1f}" for end in paired["interval"] or ())
    difference = f"{100 * paired['difference']:+.1f} points" + (spread and f" (95%, by story: {spread})")
    return (
        f"On {paired['n']:,} shared questions, the second run differs by {difference}. "
        f"Only the first is right on {paired['only_first']:,}, and only the second on {paired['only_second']:,}: "
        f"McNemar's exact p = {paired['p']:.2g}."
    )


def _plots(facts: Sequence[dict[str, Any]], folder: Path) -> list[Path]:
    """Without prices for every run, tokens stand for cost."""
    graded = [run for run in facts if run["accuracy"] is not None]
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
    return [plots.against(series, measure, folder / name) for series, measure, name in measures if series]
