"""From the answers to the summary, the plots, the items' CSV and the page."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from doxa.analysis.good_enough.pairs import FACTORS, Pair, label_name
from doxa.analysis.good_enough.rules import rule_answers
from doxa.analysis.good_enough.scoring import Answers, Scorer
from doxa.analysis.good_enough.sections import GOOD_ENOUGH, sections
from doxa.analysis.reports.page import SHEET, write_sections
from doxa.analysis.reports.plots import drawing, grouped_bars, in_percent
from doxa.analysis.reports.spreadsheet import write_csv
from doxa.analysis.runs import Row, Run


def report(pairs: Sequence[Pair], answers: tuple[Answers, Answers] | None, published: bool, run: Run) -> dict[str, Any]:
    scorer = Scorer(pairs)
    people, rules = scorer.people(), rule_answers(pairs, published)
    summary = {"n": len(pairs), "sentences": scorer.resampler.count, "human_accuracy": people["accuracy"]}
    summary |= {"human": people, "human_errors": int((scorer.people_right == 0).sum())}
    summary |= {"baselines": {name: scorer.scores(said) for name, said in rules.items()}, "headline": "baselines"}
    summary |= scorer.by_factor(answers[0] if answers else None)
    summary["load_slope"] = {"people": scorer.fall_with_load(scorer.people_right)}
    if answers:
        summary |= _model_entries(scorer, *answers)
    write_csv(run.folder / SHEET, lambda: _sheet(pairs, answers))
    _draw(summary, run.folder)
    write_sections(run, f"Good-enough language processing: {run.model or 'people and baselines'}", sections(summary))
    return summary


def _model_entries(scorer: Scorer, given: Answers, repaired: Answers) -> dict[str, Any]:
    found, right = scorer.scores(given), scorer.right(given)
    slopes = {"people": scorer.people_right, "model": right, "model less people": right - scorer.people_right}
    found |= {"load_slope": {name: scorer.fall_with_load(values) for name, values in slopes.items()}}
    found |= {"unparsed": sum(said is None for said in given), "entailed_share": sum(map(bool, given)) / len(given)}
    found["headline"] = (
        f"{found['accuracy']:.1%} right" if found["matching"] is None else f"{found['matching']:.1%} matching"
    )
    if (damaged := np.array([bool(pair.repaired) for pair in scorer.pairs])).any():
        found["repaired"] = scorer.scores(repaired)
        found["damaged_items"] = {
            "as given": scorer.scores(given, damaged),
            "repaired": scorer.scores(repaired, damaged),
        }
    return found


def _sheet(pairs: Sequence[Pair], answers: tuple[Answers, Answers] | None) -> Iterator[Row]:
    for at, pair in enumerate(pairs):
        row = {"id": pair.id, "premise": pair.premise, "hypothesis": pair.hypothesis, "repaired": pair.repaired}
        row |= {factor: pair.level(factor) for factor in FACTORS} | {"sentence": pair.sentence}
        said = dict(zip(("model", "model_on_repaired"), (each[at] for each in answers or ()), strict=False))
        yield row | {name: label_name(label) for name, label in ({"human": pair.human} | said).items()}


def _draw(summary: Mapping[str, Any], folder: Path) -> None:
    for factor in FACTORS:
        if table := summary.get(f"by_{factor}"):
            levels = dict(list(table.items())[:24])
            series = {
                "people's accuracy": [
                    (each["human"]["accuracy"], each["human"]["interval"]) for each in levels.values()
                ]
            }
            if "accuracy" in summary:
                series["accuracy"] = [(each["accuracy"], each["interval"]) for each in levels.values()]
                series["matching"] = [(each["matching"], each["matching_interval"]) for each in levels.values()]
            _bars(list(levels), series, folder / f"by_{factor}.png")
    scored = ({"model": summary} if "accuracy" in summary else {}) | summary["baselines"]
    series = {
        measure: [(each[measure], each[interval]) for each in scored.values()]
        for measure, interval in (("accuracy", "interval"), ("matching", "matching_interval"))
    }
    _bars([name.replace("_", " ") for name in scored], series, folder / "baselines.png")


def _bars(labels: Sequence[str], series: Mapping[str, Sequence[tuple[Any, Any]]], path: Path) -> None:
    values, intervals = ({name: [pair[at] for pair in each] for name, each in series.items()} for at in (0, 1))
    with drawing(path, (max(5.5, 2 + 0.8 * len(labels)), 3.2 + 0.8 * (len(labels) > 3))) as (axes,):
        grouped_bars(axes, labels, values, intervals)
        axes.axhline(GOOD_ENOUGH, color="0.3", linestyle=":", linewidth=1)
        in_percent(axes, "share of items")
