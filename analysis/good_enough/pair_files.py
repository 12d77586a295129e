"""GELP's items, or the user's own. Every row is checked before any model loads."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from doxa.analysis.good_enough.pairs import Pair, balanced_sample, read_label, words
from doxa.analysis.good_enough.repairs import repaired
from doxa.analysis.sets.analysis_data import GELP_FOR_MODELS, GELP_FOR_PEOPLE
from doxa.analysis.user_files.cells import ABSENT, Cells, cells_of, needed, number, sentence, text, texts
from doxa.analysis.user_files.tables import column_key, read_table
from doxa.simulator.support.errors import InputError
from doxa.simulator.support.progress import Monitor

_LOADS = {"one": 1, "two": 2, "three": 3}
_SPELLINGS = {
    "id": ("id", "item_id"),
    "label": ("label", "correct_label", "answer"),
    "human": ("human", "human_label", "response", "responses"),
    "construction": ("construction", "condition"),
    "load": ("load", "memory_load"),
}
_CONSTRUCTIONS = {
    "Transitive": "transitive",
    "Passive": "passive",
    "DoubleObjectConstruction": "double object",
    "DativeConstruction": "dative",
    "BenefactiveDoubleObjectConstruction": "benefactive double object",
    "BenefactiveFor": "benefactive for",
    "ExperienerSubject": "experiencer subject",
    "ExperienerObject": "experiencer object",
}


def load_pairs(path: Path | None, limit: int | None, monitor: Monitor) -> tuple[list[Pair], str]:
    """With their checksum."""
    pairs = balanced_sample(read_pairs(path, monitor) if path else _published(monitor), limit)
    return pairs, hashlib.sha256(ascii(pairs).encode()).hexdigest()


def read_pairs(path: Path, monitor: Monitor) -> list[Pair]:
    """With a `participant` column, an item has a row for each response. People's label is their majority's."""
    pairs: dict[object, Pair] = {}
    votes: defaultdict[object, Counter[bool]] = defaultdict(Counter)
    for row in read_table(path, ("premise", "hypothesis"), monitor):
        with cells_of(row) as written:
            cells = {
                **written,
                **{name: written[a] for name, alike in _SPELLINGS.items() for a in alike[::-1] if a in written},
            }
            pair = _pair(cells, str(len(pairs) + 1))
            key = text(cells, "id") or ((pair.premise, pair.hypothesis) if "participant" in cells else len(pairs))
            if key in pairs and ("participant" not in cells or pairs[key] != replace(pair, id=pairs[key].id)):
                raise InputError(
                    "An earlier row has this item, or its id. Make them agree, with a `participant` column, or differ."
                )
            pairs.setdefault(key, pair)
            votes[key].update(read_label(said) for said in texts(cells, "human") if said.casefold() not in ABSENT)
    if not pairs:
        raise InputError(f"{path} has no items. Give each a row.")
    if len({pair.id for pair in pairs.values()}) < len(pairs):
        raise InputError(f"Only some rows of {path} have an id. Give each one, or none.")
    return [replace(pair, human=_majority(votes[key])) for key, pair in pairs.items()]


def _pair(cells: Cells, place: str) -> Pair:
    premise, load = sentence(cells, "premise"), _LOADS.get(_level(cells, "load") or "") or number(cells, "load")
    if load is not None and load % 1:
        raise InputError(f"The load cannot be {load:g}. Give the number of propositions in the premise.")
    return Pair(
        text(cells, "id") or place,
        premise,
        sentence(cells, "hypothesis"),
        read_label(needed(cells, "label")),
        sentence=text(cells, "sentence") or " ".join(sorted(words(premise))),
        construction=_CONSTRUCTIONS.get(text(cells, "construction") or "") or _level(cells, "construction"),
        load=None if load is None else int(load),
        plausibility=_level(cells, "plausibility"),
        repaired=text(cells, "repaired"),
    )


def _level(cells: Cells, column: str) -> str | None:
    return column_key(text(cells, column) or "").replace("_", " ") or None


def _majority(votes: Counter[bool]) -> bool | None:
    return None if votes[True] == votes[False] else votes[True] > votes[False]


def _published(monitor: Monitor) -> list[Pair]:
    pairs = read_pairs(GELP_FOR_MODELS.fetched(monitor), monitor)
    questions = (row.cells["Question"] for row in read_table(GELP_FOR_PEOPLE.fetched(monitor), ["question"], monitor))
    # The file has the same target clauses in the same order at each load, and at the first they stand alone.
    alone = len(pairs) // len(_LOADS)
    return [
        replace(
            pair,
            sentence=pairs[at % alone].sentence,
            repaired=repaired(pair.premise, asked, pair.hypothesis, pair.label),
        )
        for at, (pair, asked) in enumerate(zip(pairs, questions, strict=True))
    ]
