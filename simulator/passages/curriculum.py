"""The seeded order in which the learned reader meets its material."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random

from doxa.simulator.passages import corpus
from doxa.simulator.passages.litbank import litbank_passages, novels
from doxa.simulator.passages.passage import Passage
from doxa.simulator.passages.scripts import from_script
from doxa.simulator.scripts import corpus as scripts
from doxa.simulator.scripts.templates import composed

_CYCLE = "psppspplspppspsppspc"
"""Passages, pairs of a script's variants, a stretch of LitBank, and a story composed of stock clauses."""


def training_passages(rng: Random, seed: int, number: int) -> list[Passage]:
    cycles, at = divmod(number, len(_CYCLE))
    kind = _CYCLE[at]
    count = cycles * _CYCLE.count(kind) + _CYCLE[:at].count(kind)
    if kind == "l":
        return [passage for _ in range(2) for passage in _any_of(rng, litbank_passages(rng.choice(novels())))]
    if kind == "p":
        source, _ = in_turn("passages", seed, count)
        return [corpus.varied(rng, source, rng.choice(corpus.sources("train")))]
    source, turn = (composed(rng), 0) if kind == "c" else in_turn("scripts", seed, count)
    return [corpus.retyped(rng, each) for each in from_script(rng, source, turn + seed, count=2)]


def _any_of(rng: Random, passages: Sequence[Passage]) -> list[Passage]:
    return rng.sample(passages, min(1, len(passages)))


def in_turn(kind: str, seed: int, count: int) -> tuple[str, int]:
    turn, at = divmod(count, len(_shuffled(kind, seed, 0)))
    return _shuffled(kind, seed, turn)[at], turn


@lru_cache(maxsize=4)
def _shuffled(kind: str, seed: int, turn: int) -> list[str]:
    sources = corpus.sources("train") if kind == "passages" else scripts.sources("train")
    return Random(f"{seed} turn {turn}").sample(sources, len(sources))
