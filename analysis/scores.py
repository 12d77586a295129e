"""Accuracy, with 95% Wilson intervals."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from statsmodels.stats.proportion import proportion_confint

from doxa.analysis.runs import Row


def score(grades: Counter[bool | None]) -> dict[str, Any]:
    """A grade of None is a question with no gold answer."""
    right, graded = grades[True], grades[True] + grades[False]
    interval = [round(float(end), 4) for end in proportion_confint(right, graded, method="wilson")] if graded else None
    return {"n": grades.total(), "accuracy": right / graded if graded else None, "interval": interval}


def summarise(rows: Iterable[Row]) -> dict[str, Any]:
    overall: Counter[bool | None] = Counter()
    groups: defaultdict[str, defaultdict[str, Counter[bool | None]]] = defaultdict(lambda: defaultdict(Counter))
    seconds, unparsed = 0.0, 0
    for row in rows:
        overall[row["correct"]] += 1
        groups["by_status"][row["status"]][row["correct"]] += 1
        if row["order"] is not None:
            groups["by_order"][str(row["order"])][row["correct"]] += 1
        if "shortcut_correct" in row:
            groups["shortcut"]["alone"][row["shortcut_correct"]] += 1
            if not row["shortcut_correct"]:
                groups["shortcut"]["misses"][row["correct"]] += 1
        seconds += row.get("seconds", 0)
        unparsed += row.get("unparsed", 0)
    tables = {name: {key: score(group[key]) for key in sorted(group)} for name, group in groups.items()}
    return score(overall) | tables | {"unparsed": unparsed, "seconds": round(seconds, 1)}
