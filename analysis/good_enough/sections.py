"""The reports of a GELP run and of a grid. Light enough to import without statsmodels."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from doxa.analysis.good_enough.pairs import FACTORS
from doxa.analysis.sections import Section, mean_within, percent, percent_within

Summary = Mapping[str, Any]

GOOD_ENOUGH = 0.7
_COLUMNS = ["accuracy, %", "matching, %", "on people's errors, %"]


def sections(summary: Summary) -> list[Section]:
    rows = {"model": summary, "model, repaired": summary.get("repaired")} if "accuracy" in summary else {}
    grid = [["", *_COLUMNS], ["people", percent_within(summary["human"]), "", ""]]
    grid += [[name.replace("_", " "), *_scores(each)] for name, each in (rows | summary["baselines"]).items() if each]
    note = (
        f"{summary['n']:,} items, with 95% intervals that resample their {summary['sentences']:,} sentences. "
        f"Matching is agreement with people's majority, which is wrong on {summary['human_errors']:,} items."
    )
    found = [Section("Scores", grid, [note], ["baselines.png"], brief=True)]
    found += [_by_factor(factor, summary) for factor in FACTORS if f"by_{factor}" in summary]
    if slopes := [[name, mean_within(each, "+.1f", 100)] for name, each in summary["load_slope"].items() if each]:
        note = "From a linear probability model, with errors clustered by sentence."
        found.append(
            Section("The fall with load", [["", "points of accuracy per proposition"], *slopes], [note], brief=True)
        )
    if damaged := summary.get("damaged_items"):
        grid = [["", *_COLUMNS], *([name, *_scores(each)] for name, each in damaged.items())]
        found.append(Section(f"The {damaged['repaired']['n']:,} damaged hypotheses", grid))
    notes = list(_findings(summary))
    return [Section("Findings", notes=notes, brief=True), *found] if notes else found


def _scores(scores: Summary) -> list[str]:
    return [percent_within(scores), *(percent_within(scores, key) for key in ("matching", "on_human_errors"))]


def _by_factor(factor: str, summary: Summary) -> Section:
    modelled = "accuracy" in summary
    grid = [[factor, "items", "people, %", *_COLUMNS[: 2 * modelled]]]
    for level, each in summary[f"by_{factor}"].items():
        grid.append([level, f"{each['n']:,}", percent_within(each["human"]), *(_scores(each)[:2] if modelled else ())])
    return Section(f"By {factor}", grid, plots=[f"by_{factor}.png"])


def _findings(summary: Summary) -> Iterator[str]:
    if summary.get("matching") is not None:
        low, high = summary["matching_interval"] or (0, 1)
        verdict = "above" if low >= GOOD_ENOUGH else "below" if high < GOOD_ENOUGH else "not clearly on either side of"
        share = percent(summary["matching"])
        yield f"The model matches people on {share}% of items, {verdict} the authors' 70% for good-enough."
    yield from _leaning("It", summary)
    if summary.get("unparsed"):
        yield f"{summary['unparsed']:,} replies were neither yes nor no, and count as neither right nor matching."
    if passing := [name for name, each in summary["baselines"].items() if (each["matching"] or 0) >= GOOD_ENOUGH]:
        yield (
            f"These baselines reach 70% with no model: {', '.join(passing).replace('_', ' ')}. So the matching score "
            "does not show that errors are like people's. For that, see the column of their errors."
        )


def _leaning(name: str, scores: Summary) -> Iterator[str]:
    if not 0.1 < (share := scores.get("entailed_share", 0.5)) < 0.9:
        yield f"{name} answers entailment to {percent(share)}% of items, so its scores mostly show that leaning."


def grid_sections(summary: Summary) -> list[Section]:
    models = summary["models"]

    def table(cell: Callable[[Summary], str]) -> list[list[str]]:
        layers, heads = (sorted({model[key] for model in models.values()}) for key in ("layers", "heads"))
        shaped = {
            (d, w): [m for m in models.values() if (m["layers"], m["heads"]) == (d, w)] for d in layers for w in heads
        }
        rows = ([str(d), *("; ".join(map(cell, shaped[d, w])) for w in heads)] for d in layers)
        return [["layers", *(f"{w} heads" for w in heads)], *rows]

    by_load = table(
        lambda model: " / ".join(percent(each["accuracy"]) for each in model.get("by_load", {"": model}).values())
    )
    each = [["encoder", "layers", "heads", "width", "NLI, %", *_COLUMNS]]
    for name, model in models.items():
        each.append(
            [name, *(str(model[key]) for key in ("layers", "heads", "width")), percent(model["nli"]), *_scores(model)]
        )
    about = (
        f"Tuned on {summary['pairs']:,} NLI pairs, and scored on {summary['n']:,} items. The poster's encoders had "
        "about a million pairs, and matched people on 49.9% to 74.3%. In the miniatures, width grows with the heads."
    )
    notes = [about, *(note for name, model in models.items() for note in _leaning(name, model))]
    skipped = [f"{name}: {reason}" for name, reason in summary["skipped"].items()]
    return [
        Section("Matching score, %", table(lambda model: percent(model["matching"])), notes, ["grid.png"], brief=True),
        Section("Accuracy at each load, %", by_load, brief=True),
        Section("Each encoder", each, [f"NLI is two-way accuracy on {summary['held_out']:,} held-out pairs."]),
        *([Section("Skipped", notes=skipped, brief=True)] if skipped else []),
    ]
