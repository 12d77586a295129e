"""A premise and a hypothesis, with what is right and what people said. A label is True for entailment."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from random import Random

from doxa.analysis.table_files import column_key
from doxa.simulator.errors import InputError, quoted

FACTORS = ("construction", "load", "plausibility", "label")
_LABELS = {
    True: ("e", "entailment", "entailed", "entails", "yes", "y", "true"),
    False: ("n", "non_entailment", "not_entailment", "nonentailment", "neutral", "contradiction", "c", "no", "false"),
}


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
    cells, rng = defaultdict(list), Random(0)
    for place, pair in enumerate(pairs):
        cells[tuple(map(pair.level, FACTORS))].append(place)
    shuffled = [rng.sample(places, len(places)) for places in _spread(cells)]
    drawn = [place for place in chain(*zip_longest(*shuffled)) if place is not None]
    return [pairs[place] for place in sorted(drawn[:limit])]


def _spread(cells: dict[tuple[str | None, ...], list[int]]) -> list[list[int]]:
    """In an order of which any first part has each factor's levels about equally often."""
    left, used, order = list(cells), defaultdict[tuple[int, str | None], int](int), []
    while left:
        left.remove(cell := min(left, key=lambda levels: sum(used[level] for level in enumerate(levels))))
        order.append(cells[cell])
        for level in enumerate(cell):
            used[level] += 1
    return order
