"""The reports of a GELP run and of a grid, and how runs are compared. Light enough to import without statsmodels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from doxa.analysis.gelp.pairs import FACTORS, Pair, label_name
from doxa.analysis.gelp.scores import Answers, PairScorer
from doxa.analysis.report.comparison import Comparer, Pairing, changes_grid, shared_rows
from doxa.analysis.report.files import SHEET, write_csv, write_sections
from doxa.analysis.report.plots import DOTTED, grouped_bars, in_percent, legend, new_plot
from doxa.analysis.report.sections import Section, Summary, mean_within, percent, percent_within, skipped_section
from doxa.analysis.runs import Row, Run

GOOD_ENOUGH = 0.7
_COLUMNS = ["accuracy, %", "matching, %", "on people's errors, %"]

_MEASURES = ("accuracy", "matching", "on_human_errors", "entailed_share")
_LISTED = 200


def write_report(run: Run, summary: Summary, pairs: Sequence[Pair], answers: tuple[Answers, Answers] | None) -> None:
    write_csv(run.folder / SHEET, lambda: _sheet(pairs, answers))
    _draw(summary, run.folder)
    write_sections(run, f"Good-enough language processing: {run.model or 'people and baselines'}", sections(summary))


def write_grid_report(run: Run, summary: Summary) -> None:
    _draw_grid(_in_grid(summary), run.folder / "grid.png")
    write_sections(run, "GELP by layers and heads", grid_sections(summary))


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
    models, own = summary["models"], _in_grid(summary)

    def table(cell: Callable[[Summary], str]) -> list[list[str]]:
        layers, heads = (sorted({model[key] for model in own}) for key in ("layers", "heads"))
        shaped = {(d, w): [m for m in own if (m["layers"], m["heads"]) == (d, w)] for d in layers for w in heads}
        rows = ([str(d), *("; ".join(map(cell, shaped[d, w])) for w in heads)] for d in layers)
        return [["layers", *(f"{w} heads" for w in heads)], *rows]

    by_load = table(
        lambda model: " / ".join(percent(each["accuracy"]) for each in model.get("by_load", {"": model}).values())
    )
    each = [["encoder", "layers", "heads", "width", "NLI, %", *_COLUMNS, "points per proposition"]]
    for name, model in models.items():
        shape, slope = (str(model[key]) for key in ("layers", "heads", "width")), model.get("load_slope")
        label = name if "folder" in model else f"{name}, as it came"
        each.append(
            [label, *shape, percent(model["nli"]), *_scores(model), mean_within(slope, "+.1f", 100) if slope else ""]
        )
    about = (
        f"Tuned on {summary['pairs']:,} NLI pairs, and scored on {summary['n']:,} items. The poster's encoders had "
        "about a million pairs, and matched people on 49.9% to 74.3%. In the miniatures, width grows with the heads."
    )
    notes = [about, *(note for name, model in models.items() for note in _leaning(name, model))]
    return [
        Section("Matching score, %", table(lambda model: percent(model["matching"])), notes, ["grid.png"], brief=True),
        Section("Accuracy at each load, %", by_load, brief=True),
        Section("Each encoder", each, [f"NLI is two-way accuracy on {summary['held_out']:,} held-out pairs."]),
        *skipped_section(summary["skipped"]),
    ]


def _in_grid(summary: Summary) -> list[Row]:
    """Encoders that came tuned had other data, so they stand beside it, unless they are all that there is."""
    models = list(summary["models"].values())
    return [model for model in models if "folder" in model] or models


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
    with new_plot(path, (max(5.5, 2 + 0.8 * len(labels)), 3.2 + 0.8 * (len(labels) > 3))) as (axes,):
        grouped_bars(axes, labels, values, intervals)
        axes.axhline(GOOD_ENOUGH, **DOTTED)
        in_percent(axes, "share of items")


def _draw_grid(models: Sequence[Row], path: Path) -> None:
    with new_plot(path, (9, 3.4), 2) as panels:
        for axes, measure in zip(panels, ("matching", "accuracy"), strict=True):
            for heads in sorted({model["heads"] for model in models}):
                alike = sorted((model for model in models if model["heads"] == heads), key=lambda m: m["layers"])
                axes.plot([m["layers"] for m in alike], [m[measure] for m in alike], marker="o", label=f"{heads} heads")
            axes.set(xlabel="layers", xticks=sorted({model["layers"] for model in models}))
            in_percent(axes, measure)
        panels[0].axhline(GOOD_ENOUGH, **DOTTED)
        legend(panels[0])


def _run_figures(run: Run) -> Row:
    return {key: run.outcome().get(key) for key in ("n", *_MEASURES)}


def _runs_table(runs: Sequence[Run], figures: Sequence[Row], folder: Path) -> Section:
    grid = [["run", "items", *_COLUMNS, "says entailment, %"]]
    grid += [[each["model"], f"{each['n']:,}", *(percent(each[key]) for key in _MEASURES)] for each in figures]
    return Section("Runs", grid)


def _pair(first: Run, second: Run) -> Pairing:
    given = [(row for row in run.rows() if row["id"].startswith("given/")) for run in (first, second)]
    if not (shared := list(shared_rows(given[0], given[1], itemgetter("id", "premise", "hypothesis")))):
        return Pairing()
    fields = itemgetter("id", "premise", "hypothesis", "label", "human", "sentence")
    scorer = PairScorer([Pair(*fields(row)) for row, _ in shared])
    before, after = ([row["entailed"] for row in rows] for rows in zip(*shared, strict=True))
    measures = {"accuracy": scorer.right, "matching": scorer.matching}
    paired = {name: scorer.sentences.bootstrap(measure(after) - measure(before)) for name, measure in measures.items()}
    changed = [
        {"id": a["id"].partition("/")[2], "premise": a["premise"], "hypothesis": a["hypothesis"]}
        | {"first": label_name(a["entailed"]), "second": label_name(b["entailed"])}
        for a, b in shared
        if a["entailed"] != b["entailed"]
    ]
    notes = [f"Of {len(shared):,} shared items, {len(changed):,} got another answer."]
    notes += [
        f"The second run's {name} differs by {mean_within(each, '+.1f', 100)} points."
        for name, each in paired.items()
        if each["n"]
    ]
    found = [Section("What changed", notes=notes, brief=True)]
    if changed:
        found.append(Section(f"Changed answers, up to {_LISTED}", changes_grid(changed[:_LISTED], list(changed[0]))))
    return Pairing({"n": len(shared)} | paired, changed, found)


COMPARER = Comparer(_run_figures, _runs_table, _pair)
