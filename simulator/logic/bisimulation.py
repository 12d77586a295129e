"""Bisimulation contraction: the smallest model that makes the same formulas true."""

from collections.abc import Hashable, Mapping

from doxa.simulator.logic.kripke import KripkeModel, World


def contract(model: KripkeModel) -> KripkeModel:
    """Drops unreachable worlds and merges bisimilar ones. The new worlds are numbered from the actual ones."""
    worlds = _reachable(model)
    blocks = _numbered({world: model.valuation[world] for world in worlds})
    while True:
        seen = {w: tuple(frozenset(blocks[v] for v in arrows[w]) for arrows in model.access.values()) for w in worlds}
        finer = _numbered({world: (blocks[world], seen[world]) for world in worlds})
        if finer == blocks:
            break
        blocks = finer
    return KripkeModel(
        {blocks[world]: model.valuation[world] for world in worlds},
        {agent: {blocks[world]: seen[world][at] for world in worlds} for at, agent in enumerate(model.access)},
        frozenset(blocks[world] for world in model.actual),
    )


def _reachable(model: KripkeModel) -> list[World]:
    worlds = list(model.actual)
    met = set(worlds)
    for world in worlds:
        for arrows in model.access.values():
            worlds += arrows[world] - met
            met |= arrows[world]
    return worlds


def _numbered(signatures: Mapping[World, Hashable]) -> dict[World, int]:
    numbers: dict[Hashable, int] = {}
    return {world: numbers.setdefault(signature, len(numbers)) for world, signature in signatures.items()}
