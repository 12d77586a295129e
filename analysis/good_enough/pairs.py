"""A premise and a hypothesis, with what is right and what people said. A label is True for entailment."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, zip_longest
from random import Random

from doxa.analysis.user_files.tables import column_key
from doxa.simulator.support.errors import InputError, quoted

FACTORS = ("construction", "load", "plausibility", "label")
_LABELS = {
    True: ("e", "entailment", "entailed", "entails", "yes", "y", "true"),
    False: ("n", "non_entailment", "not_entailment", "nonentailment", "neutral", "contradiction", "c", "no", "false"),
}

Levels = tuple[str | None, ...]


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
