"""The named sets. Questions of place are asked openly, without the options that the files offer."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

from doxa.analysis.bigtom import bigtom_items
from doxa.analysis.exploretom import prose_items, template_items
from doxa.analysis.items import Half, Item, halved
from doxa.analysis.kosinski import kosinski_items
from doxa.analysis.question_files import read_questions
from doxa.analysis.shortcuts import first_to_leave
from doxa.analysis.sources import BIGTOM_FALSE, BIGTOM_TRUE, EXPLORETOM, HITOM, KOSINSKI, TOMI, Source
from doxa.simulator.conventions import Convention
from doxa.simulator.errors import InputError, quoted
from doxa.simulator.progress import Monitor


@dataclass(frozen=True, slots=True)
class NamedSet:
    sources: tuple[Source, ...]
    parse: Callable[..., list[Item]]
    """Takes the bytes of each source."""

    @property
    def sha256(self) -> str:
        joined = "".join(source.sha256 for source in self.sources)
        return joined if len(self.sources) == 1 else hashlib.sha256(joined.encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class Dataset:
    items: list[Item]
    sha256: str


def _hitom(data: bytes, most_chapters: int) -> list[Item]:
    # Each question is stored twice, and the copies' labels differ. Published figures use CoTP.
    items = [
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
    return [replace(item, shortcut=first_to_leave(item.problem())) for item in items]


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
    "hitom": NamedSet((HITOM,), partial(_hitom, most_chapters=1)),
    "hitom-all": NamedSet((HITOM,), partial(_hitom, most_chapters=3)),
    "tomi": NamedSet((TOMI,), _tomi),
    "bigtom": NamedSet((BIGTOM_TRUE, BIGTOM_FALSE), bigtom_items),
    "bigtom-reworded": NamedSet((BIGTOM_TRUE, BIGTOM_FALSE), partial(bigtom_items, reworded=True)),
    "kosinski": NamedSet((KOSINSKI,), kosinski_items),
    "exploretom": NamedSet((EXPLORETOM,), template_items),
    "exploretom-prose": NamedSet((EXPLORETOM,), prose_items),
}


def load_dataset(name: str, limit: int | None, monitor: Monitor, half: Half | None = None) -> Dataset:
    if named := NAMED_SETS.get(name):
        items = _of_half(named.parse(*(source.read(monitor) for source in named.sources)), half)
        return Dataset(_sample(items, limit), named.sha256)
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(
            f"{quoted(name)} is no named set and no file. Use {', '.join(NAMED_SETS)}, or a JSON Lines file."
        )
    return Dataset(_of_half(read_questions(path), half)[:limit], hashlib.sha256(path.read_bytes()).hexdigest())


def _of_half(items: list[Item], half: Half | None) -> list[Item]:
    if kept := [item for item in halved(items) if half in (None, item.half)]:
        return kept
    raise InputError(f"There is only one story, so the {half} half is empty. Leave out --half.")


def _sample(items: list[Item], limit: int | None) -> list[Item]:
    """The files are sorted by kind of question, so their first rows are no fair sample. Groups stay whole."""
    groups: dict[str, list[int]] = {}
    for index, item in enumerate(items):
        groups.setdefault(item.group or item.id, []).append(index)
    kept: list[int] = []
    for group in Random(0).sample(list(groups.values()), len(groups)):
        if limit is None or len(kept) < limit:
            kept += group
    return [items[index] for index in sorted(kept)]
