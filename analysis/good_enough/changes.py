"""What differs between GELP runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from doxa.analysis.good_enough.pairs import Pair, label_name
from doxa.analysis.good_enough.scoring import Scorer
from doxa.analysis.runs import Row, Run
from doxa.analysis.sections import Section, mean_within, percent

_MEASURES = ("accuracy", "matching", "on_human_errors", "entailed_share")
_LISTED = 200


def changes(runs: Sequence[Run], folder: Path) -> tuple[dict[str, Any], list[Section]]:
    facts: list[dict[str, Any]] = [
        {"run": str(r.folder), "model": r.model} | {key: r.outcome().get(key) for key in ("n", *_MEASURES)}
        for r in runs
    ]
    grid = [["run", "items", "accuracy, %", "matching, %", "on people's errors, %", "says entailment, %"]]
    grid += [[each["model"], f"{each['n']:,}", *(percent(each[key]) for key in _MEASURES)] for each in facts]
    table = Section("Runs", grid, brief=True)
    if len(runs) != 2 or not (twins := _twins(*runs)):
        return {"runs": facts, "paired": None, "changed": []}, [table]
    scorer = Scorer(
        [Pair(*(row[key] for key in ("id", "premise", "hypothesis", "label", "human", "sentence"))) for row, _ in twins]
    )
    before, after = ([row["entailed"] for row in rows] for rows in zip(*twins, strict=True))
    measures = {"accuracy": scorer.right, "matching": scorer.matching}
    paired = {name: scorer.resampler.mean(measure(after) - measure(before)) for name, measure in measures.items()}
    changed = [
        {"id": a["id"].partition("/")[2], "premise": a["premise"], "hypothesis": a["hypothesis"]}
        | {"first": label_name(a["entailed"]), "second": label_name(b["entailed"])}
        for a, b in twins
        if a["entailed"] != b["entailed"]
    ]
    notes = [f"Of {len(twins):,} shared items, {len(changed):,} got another answer."]
    notes += [
        f"The second run's {name} differs by {mean_within(each, '+.1f', 100)} points."
        for name, each in paired.items()
        if each["n"]
    ]
    listed = (
        [list(changed[0]), *([value or "" for value in each.values()] for each in changed[:_LISTED])] if changed else []
    )
    found = [
        table,
        Section("What changed", notes=notes, brief=True),
        Section(f"Changed answers, up to {_LISTED}", listed),
    ]
    return {"runs": facts, "paired": {"n": len(twins)} | paired, "changed": changed}, found[: 2 + bool(changed)]


def _twins(*runs: Run) -> list[tuple[Row, Row]]:
    first, second = (
        {(row["id"], row["premise"], row["hypothesis"]): row for row in run.rows() if row["id"].startswith("given/")}
        for run in runs
    )
    return [(row, second[key]) for key, row in first.items() if key in second]
