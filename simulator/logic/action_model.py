"""Action models and product update."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field

from doxa.simulator.logic.formula import TRUE, Formula
from doxa.simulator.logic.kripke import KripkeModel, Valuation, World


@dataclass(frozen=True, slots=True, eq=False)
class Action:
    """One event of an action model."""

    precondition: Formula = TRUE
    postconditions: Mapping[Hashable, Formula] = field(default_factory=dict)
    """Each atom named here becomes true where its formula was true before, and false elsewhere."""


@dataclass(frozen=True, slots=True)
class ActionModel:
    actions: tuple[Action, ...]
    access: Mapping[str, Mapping[Action, frozenset[Action]]]
    actual: frozenset[Action]

    @classmethod
    def public(cls, action: Action, agents: Iterable[str]) -> "ActionModel":
        only = frozenset([action])
        return cls((action,), {agent: {action: only} for agent in agents}, only)

    @classmethod
    def private(cls, action: Action, witnesses: Iterable[str], agents: Iterable[str]) -> "ActionModel":
        """The witnesses see it together. The others think that nothing happens."""
        nothing, seeing = Action(), frozenset(witnesses)
        access = {
            agent: {action: frozenset([action if agent in seeing else nothing]), nothing: frozenset([nothing])}
            for agent in agents
        }
        return cls((action, nothing), access, frozenset([action]))


def product_update(model: KripkeModel, update: ActionModel) -> KripkeModel:
    """The worlds of the result are the pairs of a world and an action that can happen in it."""
    possible = {action: model.worlds_where(action.precondition) for action in update.actions}
    valuation: dict[World, Valuation] = {}
    for action in update.actions:
        assigned = {atom: model.worlds_where(formula) for atom, formula in action.postconditions.items()}
        for world in possible[action]:
            made_true = {atom for atom, worlds in assigned.items() if world in worlds}
            valuation[world, action] = model.valuation[world].difference(assigned) | made_true

    def pairs(worlds: frozenset[World], actions: frozenset[Action]) -> frozenset[World]:
        return frozenset((world, action) for action in actions for world in worlds & possible[action])

    access: dict[str, dict[World, frozenset[World]]] = {
        agent: {
            (world, action): pairs(arrows[world], update.access[agent][action])
            for action in update.actions
            for world in possible[action]
        }
        for agent, arrows in model.access.items()
    }
    return KripkeModel(valuation, access, pairs(model.actual, update.actual))
