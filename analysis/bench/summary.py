"""A bench run's summary, from one pass over its rows that keeps none of their traces."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from statistics import StatisticsError, correlation, fmean
from typing import Any

import numpy as np

from doxa.analysis.bench.cautions import Cautions
from doxa.analysis.bench.curves import sizes
from doxa.analysis.bench.rows import ALONE, migrated
from doxa.analysis.data.tables import column_key
from doxa.analysis.runs import Row
from doxa.analysis.statistics import clustered_score
from doxa.simulator.result import FAILED, Usage
from doxa.simulator.text.answers import Meaning, meaning

_BELIEFS = {False: "true belief", True: "false belief"}
_GRADED = ("correct", "shortcut_correct", "false_belief", "story_id")
_LENGTHS = (5, 10, 20, 40)

Grades = Counter[tuple[Hashable, bool | None]]


def summarise(rows: Iterable[Row], by: Sequence[str] = (), published: Mapping[str, float] = {}) -> dict[str, Any]:
    parts = Cautions(), _Alone(by), _Grades(by), _Guesses(), _People(), _Tracking(), _Scaling(), _Spending()
    for row in map(migrated, rows):
        for part in parts:
            part.add(row)
    summary: dict[str, Any] = {}
    for part in parts:
        for name, entry in part.result().items():
            summary[name] = summary[name] | entry if name in summary else entry
    return summary | ({"published": {name: _share(None, p) for name, p in published.items()}} if published else {})


def _share(n: int | None, accuracy: float) -> dict[str, Any]:
    return {"n": n, "accuracy": accuracy, "interval": None}


class _Grades:
    def __init__(self, by: Sequence[str]) -> None:
        self.by = {column_key(name) for name in by}
        self.overall: Grades = Counter()
        self.tables: defaultdict[str, defaultdict[str, Grades]] = defaultdict(lambda: defaultdict(Counter))
        self.groups: defaultdict[str, list[Row]] = defaultdict(list)

    def add(self, row: Row) -> None:
        self.overall[row["story_id"], row["correct"]] += 1
        for table, label, grade in self._item_grades(row):
            self.tables[table][label][row["story_id"], grade] += 1
        if row["group"] is not None:
            self.groups[row["group"]].append({name: row[name] for name in _GRADED if name in row})

    def result(self) -> dict[str, Any]:
        for group in self.groups.values():
            for label, grade in _group_grades(group):
                self.tables["groups"][label][group[0]["story_id"], grade] += 1
        tables = {
            name: {label: clustered_score(table[label]) for label in sorted(table, key=_natural)}
            for name, table in sorted(self.tables.items())
        }
        return clustered_score(self.overall) | {"stories": len({story for story, _ in self.overall})} | tables

    def _item_grades(self, row: Row) -> Iterator[tuple[str, str, bool | None]]:
        """Each table and label that the row counts under, with its grade there."""
        columns = {column_key(name): value for name, value in row["columns"].items()}
        labels = {name: columns.get(name) or "(empty)" for name in self.by if name not in ("order", "kind")}
        labels |= {name: row[name] for name in ("order", "kind")} | {"length": _band(row.get("length"))}
        labels["status"] = None if row.get("exchange") else row["status"]
        yield from ((f"by_{name}", str(label), row["correct"]) for name, label in labels.items() if label is not None)
        yield from (("baselines", name, other["correct"]) for name, other in row.get("baselines", {}).items())
        if row["false_belief"] is not None:
            belief = _BELIEFS[row["false_belief"]]
            yield "by_belief", belief, row["correct"]
            if "shortcut_correct" in row:
                yield "by_belief", f"{belief}, shortcut", row["shortcut_correct"]
        if "shortcut_correct" in row:
            yield "shortcut", "alone", row["shortcut_correct"]
            if not row["shortcut_correct"]:
                yield "shortcut", "misses", row["correct"]


class _Alone:
    """The same scores for the model alone, where the run's own are the search's."""

    def __init__(self, by: Sequence[str]) -> None:
        self.grades, self.people = _Grades(by), _People()

    def add(self, row: Row) -> None:
        if alone := row.get("baselines", {}).get(ALONE):
            for part in (self.grades, self.people):
                part.add(row | {"correct": alone["correct"], "status": None, "baselines": {}})

    def result(self) -> dict[str, Any]:
        return {"alone": self.grades.result() | self.people.result()} if self.grades.overall else {}


class _Guesses:
    def __init__(self) -> None:
        self.golds: Counter[Meaning] = Counter()
        self.chances: list[float] = []

    def add(self, row: Row) -> None:
        if row["gold"] is not None:
            self.golds[meaning(row["gold"])] += 1
            self.chances += filter(None, [row.get("chance")])

    def result(self) -> dict[str, Any]:
        if not (graded := self.golds.total()):
            return {}
        chance = {"chance": _share(len(self.chances), fmean(self.chances))} if self.chances else {}
        return {"baselines": chance | {"commonest answer": _share(graded, max(self.golds.values()) / graded)}}


class _People:
    def __init__(self) -> None:
        self.pairs: list[tuple[float, float]] = []

    def add(self, row: Row) -> None:
        if row["human"] is not None and row["correct"] is not None:
            self.pairs.append((row["human"], float(row["correct"])))

    def result(self) -> dict[str, Any]:
        if not self.pairs:
            return {}
        people, model = zip(*self.pairs, strict=True)
        try:
            alike = round(correlation(people, model), 4)
        except StatisticsError:
            alike = None
        table = {"people": _share(len(people), fmean(people)), "model": _share(len(model), fmean(model))}
        return {"human": table, "human_correlation": alike}


class _Tracking:
    def __init__(self) -> None:
        self.met: Counter[str] = Counter()
        self.passed: Counter[str] = Counter()

    def add(self, row: Row) -> None:
        for kind, (met, passed) in row.get("tracking", {}).items():
            self.met[kind] += met
            self.passed[kind] += passed

    def result(self) -> dict[str, Any]:
        kinds = sorted(self.met, key=lambda kind: (self.passed[kind] - self.met[kind], kind))
        lost = {
            k: _share(self.met[k], self.passed[k] / self.met[k]) | {"lost": self.met[k] - self.passed[k]} for k in kinds
        }
        return {"by_event": lost} if lost else {}


class _Scaling:
    """Only questions with a pool of the full size count."""

    def __init__(self) -> None:
        self.sums: defaultdict[int, dict[str, Any]] = defaultdict(dict)
        self.counts: Counter[int] = Counter()

    def add(self, row: Row) -> None:
        self.counts.update([row["traces"]] if "scaling" in row else [])
        for method, curve in row.get("scaling", {}).items():
            self.sums[row["traces"]][method] = self.sums[row["traces"]].get(method, 0) + np.array(curve)

    def result(self) -> dict[str, Any]:
        if not self.counts:
            return {}
        n, count = self.counts.most_common(1)[0]
        curves = {method: (total / count).round(4).tolist() for method, total in self.sums[n].items()}
        selection = {method: _share(count, curve[-1]) for method, curve in curves.items()}
        return {"selection": selection, "scaling": {"n": sizes(n), "curves": curves}}


class _Spending:
    def __init__(self) -> None:
        self.counts = Counter(dict.fromkeys(("failed", "unparsed_answers", "unparsed"), 0))
        self.seconds = 0.0
        self.tokens = dict.fromkeys(("tokens", "baseline_tokens"), Usage())
        self.costs: dict[str, float | None] = dict.fromkeys(("cost", "baseline_cost"))

    def add(self, row: Row) -> None:
        self.counts.update(failed=row["status"] == FAILED, unparsed=row.get("unparsed", 0))
        self.counts.update(unparsed_answers=not row.get("answer_parsed", True))
        self.seconds += row.get("seconds", 0)
        for prefix, spent in [("", row), *(("baseline_", other) for other in row.get("baselines", {}).values())]:
            self.tokens[f"{prefix}tokens"] += Usage(**spent.get("tokens", {}))
            if spent.get("cost") is not None:
                self.costs[f"{prefix}cost"] = (self.costs[f"{prefix}cost"] or 0) + spent["cost"]

    def result(self) -> dict[str, Any]:
        tokens = {name: asdict(usage) for name, usage in self.tokens.items()}
        return {**self.counts, "seconds": round(self.seconds, 1), **tokens, **self.costs}


def _group_grades(group: list[Row]) -> Iterator[tuple[str, bool | None]]:
    """A pair or a cell is right only if all of its items are."""
    beliefs = {_BELIEFS.get(row["false_belief"]) for row in group}
    for label in ("all", *filter(None, beliefs if len(beliefs) == 1 else ())):
        yield label, all(row["correct"] for row in group)
        if "shortcut_correct" in group[0]:
            yield f"{label}, shortcut", all(row["shortcut_correct"] for row in group)


def _band(steps: int | None) -> str | None:
    if steps is None:
        return None
    low = max((edge for edge in _LENGTHS if edge < steps), default=0) + 1
    return next((f"{low}–{edge} steps" for edge in _LENGTHS if edge >= steps), f"{low} steps or more")


def _natural(label: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", label)]
