"""The published study, from its authors' own files."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from doxa.analysis.projection.study import BINS, POLAR, PRIOR, PUBLISHED_VERBS, Cell, Fact, Study, Trial
from doxa.analysis.sets import analysis_data as files
from doxa.analysis.sets.sources import Source
from doxa.simulator.support.progress import Monitor

_HELD_OUT = frozenset({"owen", "tony", "zoe"})


def published_study(monitor: Monitor) -> Study:
    def rows(source: Source) -> Iterator[dict[str, str]]:
        return csv.DictReader(io.StringIO(source.read(monitor).decode("utf-8-sig"), newline=""))

    prompts: dict[Cell, str] = {}
    recorded: dict[str, dict[Cell, float]] = defaultdict(dict)
    for model in files.RECORDED_CERTAINTY:
        for row in (*rows(files.RECORDED_PRIORS[model]), *rows(files.RECORDED_CERTAINTY[model])):
            negated = (row.get("embedded") or row["embedded_type"]) == "not_p"
            cell = Cell(*_fact(row["item"], row["prior_type"]), row.get("verb", PRIOR), negated)
            # A prior's prompt is stored with the authors' instruction before it.
            prompts[cell], recorded[model][cell] = row["prompt"][row["prompt"].index("Fact:") :], float(row["rating"])
    trials, priors = [], defaultdict(list)
    for row in rows(files.HUMAN_CERTAINTY):
        if row["short_trigger"] != "MC":
            cell = Cell(*_fact(row["content"], row["prior_type"]), row["short_trigger"].removeprefix("be_"))
            trials.append(Trial(row["workerid"], cell, float(row["projective"])))
            priors[cell.fact].append(float(row["prior"]))
    beliefs = [
        Trial(row["workerid"], _cell(row, *row["item"].split("_")), float(row["speaker_response"]))
        for row in rows(files.HUMAN_BELIEF)
        if row["predicate"].lower() in (*PUBLISHED_VERBS, POLAR)
    ]
    counts: dict[Fact, list[float]] = defaultdict(lambda: [0.0] * BINS)
    for row in rows(files.PRIOR_BINS):
        counts[_fact(*row["item"].split("_"))][int(row["state"]) - 1] = float(row["n"])
    return Study(
        prompts,
        trials,
        [trial for trial in beliefs if trial.cell.item not in _HELD_OUT],
        _HELD_OUT,
        dict(counts),
        {fact: fmean(ratings) for fact, ratings in priors.items()},
        PUBLISHED_VERBS,
        dict(recorded),
        {_cell(row, row["item"], row["prior_type"]): float(row["prob"]) for row in rows(files.RECORDED_RSA)},
    )


def _fact(item: str, prior_type: str) -> Fact:
    return Fact(item.lower(), "high" if prior_type[0] in "hH" else "low")


def _cell(row: dict[str, str], item: str, prior_type: str) -> Cell:
    return Cell(*_fact(item, prior_type), row["predicate"].lower(), row["polarity"] in ("neg", "Embedded: not p"))
