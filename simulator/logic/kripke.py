"""Kripke models and the truth of formulas in them."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from doxa.simulator.logic import formula as f
from doxa.simulator.logic.formula import Formula

if TYPE_CHECKING:
    import networkx

World = Hashable
Valuation = frozenset[Hashable]


@dataclass(frozen=True, slots=True)
class KripkeModel:
    valuation: Mapping[World, Valuation]
    """The names of the atoms that are true in each world."""
    access: Mapping[str, Mapping[World, frozenset[World]]]
    """For each agent and world, the worlds that the agent considers possible there."""
    actual: frozenset[World]
    """The worlds that may be the real one."""

    @classmethod
    def from_observations(
        cls, worlds: Iterable[Valuation], observed: Mapping[str, Iterable[Hashable]]
    ) -> "KripkeModel":
        """The S5 model in which each agent tells worlds apart by the atoms that they observe."""
        every = frozenset(worlds)
        access: dict[str, dict[World, frozenset[World]]] = {}
        for agent, atoms in observed.items():
            seen = frozenset(atoms)
            access[agent] = {w: frozenset(v for v in every if v & seen == w & seen) for w in every}
        return cls({world: world for world in every}, access, every)

    def holds(self, formula: Formula) -> bool:
        """Whether the formula is true in every actual world."""
        return self.actual <= self.worlds_where(formula)

    def worlds_where(self, formula: Formula) -> frozenset[World]:
        every = frozenset(self.valuation)
        match formula:
            case f.Atom(name):
                return frozenset(world for world, atoms in self.valuation.items() if name in atoms)
            case f.Not(inner):
                return every - self.worlds_where(inner)
            case f.And(parts):
                return every.intersection(*map(self.worlds_where, parts))
            case f.Or(parts):
                return frozenset[World]().union(*map(self.worlds_where, parts))
            case f.Believes(agent, inner):
                return self._believing([agent], self.worlds_where(inner))
            case f.Knows(agent, inner):
                true = self.worlds_where(inner)
                return true & self._believing([agent], true)
            case f.CommonBelief(agents, inner):
                return self._believing(agents, self._closed(agents, self.worlds_where(inner)))
            case f.CommonKnowledge(agents, inner):
                return self._closed(agents, self.worlds_where(inner))
            case f.AfterAnnouncing(announcement, inner):
                kept = self.worlds_where(announcement)
                return (every - kept) | self.restricted(kept).worlds_where(inner)
        raise TypeError(f"Not a formula: {formula!r}")

    def announce(self, formula: Formula) -> "KripkeModel":
        """The model after a truthful public announcement."""
        return self.restricted(self.worlds_where(formula))

    def restricted(self, kept: frozenset[World]) -> "KripkeModel":
        valuation = {world: atoms for world, atoms in self.valuation.items() if world in kept}
        access = {agent: {world: arrows[world] & kept for world in valuation} for agent, arrows in self.access.items()}
        return KripkeModel(valuation, access, self.actual & kept)

    def to_networkx(self, describe: Callable[[Valuation], str] | None = None) -> "networkx.MultiDiGraph[World]":
        """Nodes have `atoms`, `label` and `actual`. There is one edge per agent, keyed by the agent."""
        import networkx

        graph: networkx.MultiDiGraph[World] = networkx.MultiDiGraph()
        for world, atoms in self.valuation.items():
            label = describe(atoms) if describe else ", ".join(sorted(map(str, atoms)))
            graph.add_node(world, atoms=atoms, label=label, actual=world in self.actual)
        for agent, arrows in self.access.items():
            for world, targets in arrows.items():
                for target in targets:
                    graph.add_edge(world, target, key=agent, agent=agent)
        return graph

    def _believing(self, agents: Iterable[str], worlds: frozenset[World]) -> frozenset[World]:
        relations = [self.access[agent] for agent in agents]
        return frozenset(w for w in self.valuation if all(arrows[w] <= worlds for arrows in relations))

    def _closed(self, agents: frozenset[str], worlds: frozenset[World]) -> frozenset[World]:
        """The largest part of `worlds` that none of the agents' arrows leaves."""
        while (smaller := worlds & self._believing(agents, worlds)) != worlds:
            worlds = smaller
        return worlds
