"""What differs between RSA runs."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from doxa.analysis.projection.means import likeness, means_by
from doxa.analysis.projection.sections import MODEL, own_priors
from doxa.analysis.projection.study import Cell
from doxa.analysis.runs import Run
from doxa.analysis.scores import estimate
from doxa.analysis.sections import Section, figure, mean_within

_MOVED = 0.05


def changes(runs: Sequence[Run], folder: Path) -> tuple[dict[str, Any], list[Section]]:
    facts = [_facts(run) for run in runs]
    grid = [["run", "no rating", "AIC", "RSA on its priors", "r, priors", "r, verbs"]]
    for each in facts:
        figures = (figure(each[key]) for key in ("aic", "aic_on_its_priors", "prior_r", "certainty_r"))
        grid.append([each["model"], figure(each["unusable"], ","), *figures])
    table = Section("Runs", grid, brief=True)
    paired = _paired(*runs) if len(runs) == 2 else None
    if not paired:
        return {"runs": facts, "paired": None}, [table]
    verbs = [["task or verb", "first", "second", "change, with its interval by item"]]
    for verb, each in paired["by_verb"].items():
        verbs.append([verb, figure(each["first"], ".3f"), figure(each["second"], ".3f"), mean_within(each, "+.3f")])
    note = f"Of {paired['n']:,} shared ratings, {paired['moved']:,} moved by over {_MOVED}."
    note += "" if paired["r"] is None else f" The two runs' ratings correlate at {paired['r']:.2f}."
    return {"runs": facts, "paired": paired}, [table, Section("What changed", verbs, [note], brief=True)]


def _facts(run: Run) -> dict[str, Any]:
    summary = run.outcome()
    means = summary["means"].get(MODEL, {})
    return {
        "run": str(run.folder),
        "model": run.model,
        "unusable": (summary[MODEL] or {}).get("unusable"),
        "aic": summary["aic"].get(MODEL),
        "aic_on_its_priors": summary["aic"].get(own_priors(MODEL)),
    } | {f"{task}_r": means.get(task, {}).get("r") for task in ("prior", "certainty")}


def _paired(*runs: Run) -> dict[str, Any] | None:
    first, second = (
        {Cell._make(row[key] for key in Cell._fields): row["rating"] for row in run.rows() if row["rating"] is not None}
        for run in runs
    )
    if not (shared := [cell for cell in first if cell in second]):
        return None
    by_verb = {}
    for verb in dict.fromkeys(cell.verb for cell in shared if not cell.negated):
        cells = [cell for cell in shared if cell.verb == verb and not cell.negated]
        before, after = (means_by([(c, each[c]) for c in cells], lambda c: c.item) for each in (first, second))
        change = estimate([after[item] - before[item] for item in before])
        by_verb[verb] = {"first": fmean(before.values()), "second": fmean(after.values())} | change
    moved = sum(abs(second[cell] - first[cell]) > _MOVED for cell in shared)
    return {"n": len(shared), "moved": moved, "r": likeness(first, second), "by_verb": by_verb}
