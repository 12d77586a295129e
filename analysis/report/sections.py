"""A run's summary as plain text, for whichever display shows it: sections, or else tables of scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from doxa.analysis.bench.rows import ALONE
from doxa.simulator.result import Usage

_TITLES = {
    "baselines": "Beside",
    "by_status": "By status of the search",
    "published": "Published by Wu et al.",
    "human": "Beside people",
    "selection": "Each way of selecting",
    "by_event": "Generator on track, by event",
    "shortcut": "Beside the shallow rule",
    "groups": "Pairs or cells, all right",
    "tracker_steps_by_order": "Tracker: held-out steps by order",
    "tracker_answers": "Tracker: held-out answers",
    "lm_steps_by_order": "This PBM: held-out steps by order",
    "compact_steps_by_order": "The compact PBM, on the same steps",
    "majority_steps_by_order": "The majority class",
    "prose_answers": "Prose network: held-out answers",
}
_NOTES = {
    "baselines": "The generator's own trace is its likeliest, with no verifier. Under `guided` it picks among the "
    "places that the PBM's reader found.",
    "published": "From DEL-ToM, with its own prompts and an 8B verifier, on the whole set.",
    "by_event": "Of the generator's traces that came to such an event without a fault, the share that got past it. "
    "The kind at which most were lost comes first.",
}
_ROWS: dict[tuple[str, str], str] = {
    ("shortcut", "alone"): "the rule alone",
    ("shortcut", "misses"): "where the rule fails",
}
_SCORE_KEYS = ("n", "accuracy", "interval")

Summary = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    grid: Sequence[Sequence[str]] = ()
    """Its first row is the header."""
    notes: Sequence[str] = ()
    plots: Sequence[str] = ()
    """Files in the run folder. One that was not drawn is left out."""
    brief: bool = False
    """A terminal shows it too."""


def skipped_section(reasons: Mapping[str, str]) -> list[Section]:
    """None at all where nothing was skipped."""
    notes = [f"{name}: {reason}" for name, reason in reasons.items()]
    return [Section("Skipped", notes=notes, brief=True)] if notes else []


def percent(share: float | None, sign: str = "") -> str:
    return "" if share is None else f"{100 * share:{sign}.1f}"


def figure(value: float | None, style: str = ".2f") -> str:
    return "" if value is None else format(value, style)


def percent_within(score: Mapping[str, Any], key: str = "accuracy") -> str:
    ends = score.get("interval" if key == "accuracy" else f"{key}_interval")
    return percent(score[key]) + (f" ({'–'.join(map(percent, ends))})" if ends else "")


def mean_within(estimate: Mapping[str, Any], style: str = "+.2f", scale: float = 1) -> str:
    """Such as "+0.31 (-0.02 to +0.64)"."""
    ends = " to ".join(format(scale * end, style) for end in estimate["interval"] or ())
    return "" if estimate["mean"] is None else format(scale * estimate["mean"], style) + (ends and f" ({ends})")


@dataclass(frozen=True, slots=True)
class ScoreRow:
    label: str
    n: int | None
    accuracy: float | None
    interval: list[float] | None
    alone: "ScoreRow | None" = None
    """The model's score on the same questions, where this one is the search's."""

    @classmethod
    def of(cls, label: str, score: Summary, alone: Summary | None = None) -> "ScoreRow":
        n = score.get("graded", score["n"])
        beside = cls.of(label, alone) if alone and alone["n"] == score["n"] else None
        return cls(label, n, score["accuracy"], score.get("interval"), beside)

    @property
    def figures(self) -> tuple[str, str]:
        spread = f"{100 * self.interval[0]:.1f}–{100 * self.interval[1]:.1f}" if self.interval else ""
        return "" if self.accuracy is None else f"{self.accuracy:.1%}", spread


@dataclass(frozen=True, slots=True)
class ScoreTable:
    title: str
    rows: list[ScoreRow]
    key: str = ""
    """Its entry in the summary."""

    @property
    def note(self) -> str | None:
        return _NOTES.get(self.key)

    @property
    def is_paired(self) -> bool:
        return any(row.alone for row in self.rows)

    @property
    def columns(self) -> tuple[str, ...]:
        scores = ("alone", "95%", "search", "95%") if self.is_paired else ("accuracy", "95% interval")
        return self.title, "n", *scores

    @property
    def cells(self) -> list[tuple[str, ...]]:
        def alone(row: ScoreRow) -> tuple[str, ...]:
            return row.alone.figures if row.alone else ("", "") * self.is_paired

        return [(row.label, "" if row.n is None else f"{row.n:,}", *alone(row), *row.figures) for row in self.rows]


def warnings(summary: Summary) -> list[str]:
    """What must be read before the scores."""
    return list(summary.get("warnings", ()))


def score_tables(summary: dict[str, Any]) -> list[ScoreTable]:
    """Any entry that maps labels to scores becomes a table. The model alone comes first, with the search beside it."""
    alone = summary.get("alone", {})
    overall = {"model alone": alone, "with search": summary} if alone else {"this run": summary}
    tables = [ScoreTable("Overall", [ScoreRow.of(*row) for row in overall.items()])] if "accuracy" in summary else []
    for name, group in summary.items():
        if group and isinstance(group, dict) and all(isinstance(s, dict) and "accuracy" in s for s in group.values()):
            beside = alone.get(name, {})
            rows = [
                ScoreRow.of(_ROWS.get((name, label), str(label)), score, beside.get(label))
                for label, score in group.items()
                if not alone or (name, label) != ("baselines", ALONE)
            ]
            tables.append(ScoreTable(_TITLES.get(name, name.replace("_", " ").capitalize()), rows, name))
    return tables


def plain_facts(summary: dict[str, Any]) -> dict[str, str]:
    """The entries that no table shows."""
    shown = (*(_SCORE_KEYS if "accuracy" in summary else ()), "cost", "baseline_cost", "warnings")
    facts = {name: str(value) for name, value in summary.items() if name not in shown and not isinstance(value, dict)}
    if "human_correlation" in summary.get("alone", {}):
        facts["human_correlation alone"] = str(summary["alone"]["human_correlation"])
    for name, pair in (("columns", "{}={}"), ("unparsed_replies", "{1} {0}")):
        if summary.get(name):
            facts[name] = ", ".join(pair.format(*each) for each in summary[name].items())
    for prefix in ("", "baseline_"):
        if any((tokens := summary.get(f"{prefix}tokens", {})).values()):
            facts[f"{prefix}tokens"] = Usage(**tokens).words(summary.get(f"{prefix}cost"))
    return facts
