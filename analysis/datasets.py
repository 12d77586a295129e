"""The named sets. Their questions are asked openly, without the options that the files offer."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from doxa.analysis.items import Item
from doxa.analysis.question_files import read_questions
from doxa.analysis.shortcuts import first_to_leave
from doxa.analysis.sources import HITOM, TOMI, Source
from doxa.simulator.conventions import Convention
from doxa.simulator.errors import InputError, quoted
from doxa.simulator.problem import Problem
from doxa.simulator.progress import Monitor

Shortcut = Callable[[Problem], str | None]


@dataclass(frozen=True, slots=True)
class NamedSet:
    source: Source
    parse: Callable[[bytes], list[Item]]
    shortcut: Shortcut | None = None
    """A rule with no theory of mind that scores well on the set."""


@dataclass(frozen=True, slots=True)
class Dataset:
    items: list[Item]
    sha256: str
    shortcut: Shortcut | None = None


def _hitom(data: bytes, most_chapters: int) -> list[Item]:
    # Each question is stored twice, and the copies' labels differ. Published figures use CoTP.
    return [
        Item(
            str(row["sample_id"]),
            row["story"],
            row["question"],
            row["answer"],
            Convention.HITOM,
            (),
            row["question_order"],
        )
        for row in json.loads(data)["data"]
        if row["prompting_type"] == "CoTP" and row["story_length"] <= most_chapters
    ]


def _tomi(data: bytes) -> list[Item]:
    orders = {"memory": 0, "reality": 0, "first": 1, "second": 2}
    rows = map(json.loads, data.splitlines())
    return [
        Item(
            str(n),
            row["story"],
            row["question"],
            row["answer"],
            Convention.TOMI,
            (),
            orders[row["question_type"].split("_")[0]],
        )
        for n, row in enumerate(rows, 1)
    ]


NAMED_SETS = {
    "hitom": NamedSet(HITOM, partial(_hitom, most_chapters=1), first_to_leave),
    "hitom-all": NamedSet(HITOM, partial(_hitom, most_chapters=3), first_to_leave),
    "tomi": NamedSet(TOMI, _tomi),
}


def load_dataset(name: str, limit: int | None, monitor: Monitor) -> Dataset:
    if named := NAMED_SETS.get(name):
        items = named.parse(named.source.read(monitor))
        # The files are sorted by kind of question, so their first rows are no fair sample.
        kept = sorted(Random(0).sample(range(len(items)), len(items))[:limit])
        return Dataset([items[index] for index in kept], named.source.sha256, named.shortcut)
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(
            f"{quoted(name)} is no named set and no file. Use {', '.join(NAMED_SETS)}, or a JSON Lines file."
        )
    return Dataset(read_questions(path)[:limit], hashlib.sha256(path.read_bytes()).hexdigest())
