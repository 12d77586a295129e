"""The published study from its authors' files, or a user's own. Every row is checked before any model loads."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from statistics import fmean

from doxa.analysis.data import sources as files
from doxa.analysis.data.cells import Cells, cells_of, needed, number, sentence, text
from doxa.analysis.data.sources import Source
from doxa.analysis.data.tables import column_key, read_table
from doxa.analysis.rsa.settings import RsaSettings
from doxa.analysis.rsa.study import (
    BINS,
    POLAR,
    PRIOR,
    PUBLISHED_VERBS,
    Cell,
    Fact,
    Instructions,
    Study,
    Trial,
    Verb,
    counted,
)
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.files import read_text
from doxa.simulator.support.progress import Monitor

_KEYS = ("item", "prior_type", "verb")
_ONE_HELD_OUT_IN = 5

_HELD_OUT = frozenset({"owen", "tony", "zoe"})


def load_study(settings: RsaSettings, monitor: Monitor) -> Study:
    verbs = PUBLISHED_VERBS | (read_verbs(settings.verbs, monitor) if settings.verbs else {})
    if not settings.ratings:
        study = published_study(monitor)
        return replace(study, verbs=verbs, recorded_rsa=None) if settings.verbs else study
    published = None if settings.stimuli else published_study(monitor)
    prompts = published.prompts if published else read_stimuli(settings.stimuli or Path(), monitor)
    trials, priors, unrated = read_ratings(settings.ratings, settings.ends, prompts, monitor)
    modelled = [trial for trial in trials if trial.cell.verb in (*verbs, POLAR)]
    if not modelled:
        raise InputError(f"RSA knows none of the verbs of {settings.ratings}. Give their thresholds as --verbs FILE.")
    items = sorted({trial.cell.item for trial in modelled})
    held_out = frozenset(items[::-_ONE_HELD_OUT_IN] if len(items) > 2 else ())
    counts = dict(published.prior_counts if published else {}) | {fact: counted(each) for fact, each in priors.items()}
    flat = {trial.cell.fact for trial in modelled} - counts.keys()
    unknown = sorted({trial.cell.verb for trial in trials} - {*verbs, POLAR})
    notes = (
        unrated and f"{unrated:,} rows have no rating, and are left out.",
        flat and f"{len(flat):,} facts have no `prior_rating`, so RSA takes a flat prior for them.",
        unknown and f"These verbs have no thresholds in --verbs, and are in no regression: {', '.join(unknown)}.",
    )
    return Study(
        prompts,
        trials,
        [trial for trial in modelled if trial.cell.item not in held_out],
        held_out,
        counts | {fact: [1.0] * BINS for fact in sorted(flat)},
        dict(published.prior_means if published else {}) | {fact: fmean(each) for fact, each in priors.items()},
        verbs,
        published.recorded if published else {},
        notes=tuple(note for note in notes if isinstance(note, str)),
    )


def read_stimuli(path: Path, monitor: Monitor) -> dict[Cell, str]:
    prompts: dict[Cell, str] = {}
    for row in read_table(path, (*_KEYS, "fact", "content", "sentence"), monitor):
        with cells_of(row) as cells:
            if (cell := _cell(cells)) in prompts:
                raise InputError(f"{_named(cell)} has a sentence already. Give it one row.")
            fact, content = f"Fact: {sentence(cells, 'fact')}", sentence(cells, "content").rstrip(".")
            speaker = text(cells, "speaker") or "Robin"
            asked = f"Sentence: {speaker} asks: {sentence(cells, 'sentence')}"
            prompts[cell] = f"{fact} {asked} Question: Is {speaker} certain that {content}?"
            prompts.setdefault(cell._replace(verb=PRIOR), f"{fact} Question: How likely is it that {content}?")
    if not prompts:
        raise InputError(f"{path} has no sentences. Give each a row.")
    return prompts


def read_ratings(
    path: Path, ends: tuple[float, float], prompts: Mapping[Cell, str], monitor: Monitor
) -> tuple[list[Trial], dict[Fact, list[float]], int]:
    """The trials, the ratings of each fact's prior, and how many rows have no rating."""
    trials, unrated = [], 0
    priors: defaultdict[Fact, list[float]] = defaultdict(list)
    for row in read_table(path, ("participant", *_KEYS, "rating"), monitor):
        with cells_of(row) as cells:
            if (cell := _cell(cells)) not in prompts:
                raise InputError(
                    f"{_named(cell)} is not among the stimuli. Check its spelling, or add it to --stimuli."
                )
            rating, prior = (_rescaled(cells, column, ends) for column in ("rating", "prior_rating"))
            if cell.verb == PRIOR:
                rating, prior = None, rating
            elif rating is None:
                unrated += 1
            trials += [] if rating is None else [Trial(needed(cells, "participant"), cell, rating)]
            if prior is not None:
                priors[cell.fact].append(1 - prior if cell.negated else prior)
    if not trials:
        raise InputError(f"{path} has no ratings. Give each trial a row.")
    return trials, dict(priors), unrated


def read_verbs(path: Path, monitor: Monitor) -> dict[str, Verb]:
    verbs: dict[str, Verb] = {}
    for row in read_table(path, ("verb", *Verb._fields), monitor):
        with cells_of(row) as cells:
            name, (a, b, weight) = _label(cells, "verb"), (number(cells, column) for column in Verb._fields)
            if a is None or b is None or weight is None or min(a, b) <= 0 or not 0 <= weight <= 1:
                raise InputError("a and b must be over 0, and weight from 0 to 1. For know they are 20, 1 and 0.85.")
            if name in (*verbs, POLAR, PRIOR):
                raise InputError(f"The verb {quoted(name)} is taken. Give each verb one row.")
            verbs[name] = Verb(a, b, weight)
    if not verbs:
        raise InputError(f"{path} has no verbs. Give each a row.")
    return verbs


def _cell(cells: Cells) -> Cell:
    if (embedded := column_key(text(cells, "embedded") or "p")) not in ("p", "not_p"):
        raise InputError(f'"embedded" cannot be {quoted(embedded)}. Give p or not_p.')
    item, prior_type, verb = (_label(cells, column) for column in _KEYS)
    return Cell(item, prior_type.removesuffix("_prior"), verb, embedded == "not_p")


def _label(cells: Cells, column: str) -> str:
    """Two files must agree on it, whatever its case and spacing."""
    written = needed(cells, column).removesuffix(".0")
    return column_key(written) or written


def _named(cell: Cell) -> str:
    return (
        f"Item {quoted(cell.item)} with {quoted(cell.prior_type)} and {quoted(cell.verb)}" + ", negated," * cell.negated
    )


def _rescaled(cells: Cells, column: str, ends: tuple[float, float]) -> float | None:
    value, (low, high) = number(cells, column), ends
    if value is not None and not low <= value <= high:
        raise InputError(f"The {column} {value:g} is not from {low:g} to {high:g}. Give your scale, as in --scale 1-7.")
    return None if value is None else (value - low) / (high - low)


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
        Trial(row["workerid"], _published_cell(row, *row["item"].split("_")), float(row["speaker_response"]))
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
        {_published_cell(row, row["item"], row["prior_type"]): float(row["prob"]) for row in rows(files.RECORDED_RSA)},
    )


def _fact(item: str, prior_type: str) -> Fact:
    return Fact(item.lower(), "high" if prior_type[0] in "hH" else "low")


def _published_cell(row: dict[str, str], item: str, prior_type: str) -> Cell:
    return Cell(*_fact(item, prior_type), row["predicate"].lower(), row["polarity"] in ("neg", "Embedded: not p"))


def read_instructions(path: Path | None, monitor: Monitor) -> Instructions:
    """A plain text file replaces those of the projection task."""
    if path is None or path.suffix.lower() == ".txt":
        return Instructions(certainty=read_text(path).strip()) if path else Instructions()
    parts, known = {}, [field.name for field in fields(Instructions)]
    for row in read_table(path, ("part", "text"), monitor):
        with cells_of(row) as cells:
            if (part := needed(cells, "part").casefold()) not in known:
                raise InputError(f"There is no part {quoted(part)}. Use {', '.join(known)}.")
            parts[part] = text(cells, "text") or ""
    return replace(Instructions(), **parts)
