"""Accuracy, with 95% Wilson intervals."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from statsmodels.stats.proportion import proportion_confint

from doxa.analysis.runs import Row
from doxa.simulator.usage import Usage

_BELIEFS = {False: "true belief", True: "false belief"}
_GRADED = ("correct", "shortcut_correct", "false_belief")


def score(grades: Counter[bool | None]) -> dict[str, Any]:
    """A grade of None is a question with no gold answer."""
    right, graded = grades[True], grades[True] + grades[False]
    interval = [round(float(end), 4) for end in proportion_confint(right, graded, method="wilson")] if graded else None
    return {"n": grades.total(), "accuracy": right / graded if graded else None, "interval": interval}


def summarise(rows: Iterable[Row]) -> dict[str, Any]:
    overall: Counter[bool | None] = Counter()
    tables: defaultdict[str, defaultdict[str, Counter[bool | None]]] = defaultdict(lambda: defaultdict(Counter))
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    seconds, unparsed, tokens, cost = 0.0, 0, Usage(), None
    for row in rows:
        overall[row["correct"]] += 1
        for table, label, grade in _item_grades(row):
            tables[table][label][grade] += 1
        if row.get("group") is not None:
            groups[row["group"]].append({name: row[name] for name in _GRADED if name in row})
        seconds += row.get("seconds", 0)
        unparsed += row.get("unparsed", 0)
        tokens += Usage(**row.get("tokens", {}))
        cost = cost if row.get("cost") is None else (cost or 0) + row["cost"]
    for group in groups.values():
        for label, grade in _group_grades(group):
            tables["groups"][label][grade] += 1
    scored = {name: {label: score(table[label]) for label in sorted(table)} for name, table in tables.items()}
    spent = {"seconds": round(seconds, 1), "tokens": asdict(tokens), "cost": cost}
    return score(overall) | scored | {"unparsed": unparsed} | spent


def _item_grades(row: Row) -> Iterator[tuple[str, str, bool | None]]:
    """Each table and label that the row counts under, with its grade there."""
    yield "by_status", row["status"], row["correct"]
    for name in ("order", "kind"):
        if row.get(name) is not None:
            yield f"by_{name}", str(row[name]), row["correct"]
    if row.get("false_belief") is not None:
        belief = _BELIEFS[row["false_belief"]]
        yield "by_belief", belief, row["correct"]
        if "shortcut_correct" in row:
            yield "by_belief", f"{belief}, shortcut", row["shortcut_correct"]
    if "shortcut_correct" in row:
        yield "shortcut", "alone", row["shortcut_correct"]
        if not row["shortcut_correct"]:
            yield "shortcut", "misses", row["correct"]


def _group_grades(group: list[Row]) -> Iterator[tuple[str, bool | None]]:
    """A pair or a cell is right only if all of its items are."""
    beliefs = {_BELIEFS.get(row["false_belief"]) for row in group}
    for label in ("all", *filter(None, beliefs if len(beliefs) == 1 else ())):
        yield label, all(row["correct"] for row in group)
        if "shortcut_correct" in group[0]:
            yield f"{label}, shortcut", all(row["shortcut_correct"] for row in group)
