"""Sparsity runs in one table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from doxa.analysis.runs import Run
from doxa.analysis.sections import Section, figure, percent

_KEYS = ("kappa", "masked", "tom", "perplexity")


def changes(runs: Sequence[Run], folder: Path) -> tuple[dict[str, Any], list[Section]]:
    facts: list[dict[str, Any]] = [
        {"run": str(run.folder), "model": run.model} | {key: run.outcome()[key] for key in _KEYS} for run in runs
    ]
    grid = [["run", "κ", "weights", "ToM, %", "random", "perplexity"]]
    for each in facts:
        tom, perplexity = ([each[key][state] for state in ("intact", "perturbed")] for key in ("tom", "perplexity"))
        mask = f"{each['kappa']:g}", f"{each['masked']:,}"
        effects = " → ".join(map(percent, tom)), percent(each["tom"]["random"]), " → ".join(map(figure, perplexity))
        grid.append([each["model"], *mask, *effects])
    return {"runs": facts}, [Section("Runs, intact → perturbed", grid, brief=True)]
