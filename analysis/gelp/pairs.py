"""GELP's items, or the user's own: a premise and a hypothesis, with what is right and what people said.

A label is True for entailment. Every row is checked before any model loads.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, zip_longest
from pathlib import Path
from random import Random

from doxa.analysis.data.cells import ABSENT, Cells, cells_of, needed, number, sentence, text, texts
from doxa.analysis.data.sources import GELP_FOR_MODELS, GELP_FOR_PEOPLE
from doxa.analysis.data.tables import column_key, read_table
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.support.progress import Monitor

FACTORS = ("construction", "load", "plausibility", "label")
_LABELS = {
    True: ("e", "entailment", "entailed", "entails", "yes", "y", "true"),
    False: ("n", "non_entailment", "not_entailment", "nonentailment", "neutral", "contradiction", "c", "no", "false"),
}

Levels = tuple[str | None, ...]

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

_JOINS = re.compile(r" (?:and|but|when|because|after) ")
_AUXILIARIES = ("was", "were")


@dataclass(frozen=True, slots=True)
class Pair:
    id: str
    premise: str
    hypothesis: str
    label: bool
    human: bool | None = None
    sentence: str = ""
    """Shared by the versions of one sentence, which are not independent."""
    construction: str | None = None
    load: int | None = None
    plausibility: str | None = None
    repaired: str | None = None
    """The hypothesis, where it is damaged and can be mended."""

    def level(self, factor: str) -> str | None:
        value = label_name(self.label) if factor == "label" else getattr(self, factor)
        return None if value is None else str(value)


def label_name(label: bool | None) -> str | None:
    return None if label is None else "entailment" if label else "non-entailment"


def read_label(written: str) -> bool:
    """Not from 0 or 1, which mean entailment in some sets and the opposite in others."""
    for label, spellings in _LABELS.items():
        if column_key(written) in spellings:
            return label
    raise InputError(f"{quoted(written)} is no label. Write entailment, neutral or contradiction, or yes or no.")


def words(sentence: str) -> list[str]:
    return re.findall(r"(?:[^\W_]|['-])+", sentence.lower())


def balanced_sample(pairs: Sequence[Pair], limit: int | None) -> list[Pair]:
    """The design's cells differ in size by one at most, as far as they have items. The order is the file's."""
    if limit is None:
        return list(pairs)
    cells: defaultdict[Levels, list[int]] = defaultdict(list)
    for place, pair in enumerate(pairs):
        cells[tuple(map(pair.level, FACTORS))].append(place)
    shuffled = [Random(ascii(cell)).sample(cells[cell], len(cells[cell])) for cell in _spread(cells)]
    drawn = [place for place in chain(*zip_longest(*shuffled)) if place is not None]
    return [pairs[place] for place in sorted(drawn[:limit])]


def _spread(cells: Iterable[Levels]) -> list[Levels]:
    """In an order of which any first part has each level, and each two levels together, about equally often."""

    def combined(cell: Levels, size: int) -> list[object]:
        return list(combinations(enumerate(cell), size))

    left, used, order = list(cells), Counter[object](), []
    while left:
        cell = min(left, key=lambda cell: [sum(used[each] for each in combined(cell, size)) for size in (1, 2)])
        left.remove(cell)
        order.append(cell)
        used.update(combined(cell, 1) + combined(cell, 2))
    return order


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
            repaired=_repaired(pair.premise, asked, pair.hypothesis, pair.label),
        )
        for at, (pair, asked) in enumerate(zip(pairs, questions, strict=True))
    ]


def _repaired(premise: str, question: str, hypothesis: str, entailed: bool) -> str | None:
    """Rebuilds a damaged hypothesis ("selled", "engin") from the question that people saw.

    None where the hypothesis is sound, or where premise, question and label disagree in some other way.
    """
    auxiliary, *asked = question.removesuffix("?").split()
    for clause in map(words, _JOINS.split(premise)):
        statement = _active(clause, asked) if auxiliary == "Did" else _passive(clause, asked, auxiliary.lower())
        if statement and (words(" ".join(statement)) == clause) == entailed:
            mended = " ".join([statement[0].capitalize(), *statement[1:]]) + "."
            return None if words(mended) == words(hypothesis) else mended
    return None


def _active(clause: list[str], asked: list[str]) -> list[str] | None:
    """The verb is the one word in which the two differ, if they do, and takes the clause's form."""
    lowered = [word.lower() for word in asked]
    base, past = Counter(lowered) - Counter(clause), Counter(clause) - Counter(lowered)
    if (base.total(), past.total()) != (1, 1):
        return None if base or past else asked
    verbs = (at for at, word in enumerate(lowered) if at and word in base and lowered[at - 1] != "the")
    return next(([*asked[:at], *past, *asked[at + 1 :]] for at in verbs), None)


def _passive(clause: list[str], asked: list[str], auxiliary: str) -> list[str] | None:
    if "by" not in asked or Counter(map(str.lower, asked)) != Counter(w for w in clause if w not in _AUXILIARIES):
        return None
    participle = asked.index("by") - 1
    return [*asked[:participle], auxiliary, *asked[participle:]]
