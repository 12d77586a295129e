"""A staged story in Dynamic Epistemic Logic. `Timeline.history` is the fast path for what this computes.

A model covers one fact. Its atoms are the values that the fact can take, exactly one of which is true
in each world. Ignorance is two or more accessible worlds that disagree.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import reduce

from doxa.simulator.belief.timeline import Timeline
from doxa.simulator.logic.action_model import Action, ActionModel, product_update
from doxa.simulator.logic.bisimulation import contract
from doxa.simulator.logic.formula import FALSE, TRUE, Atom, Believes, Formula, Or
from doxa.simulator.logic.kripke import KripkeModel
from doxa.simulator.updates import Fact, Update, Value, View

ELSEWHERE = (("elsewhere", 1), ("elsewhere", 2))
"""Two values that the story never names, so that ruling out all the others still leaves doubt."""


def kripke_models(timeline: Timeline, fact: Fact) -> Iterator[KripkeModel]:
    """The contracted model after each step."""
    values = timeline.values(fact)
    unnamed = [frozenset([value]) for value in ELSEWHERE]
    model = KripkeModel.from_observations(unnamed, dict.fromkeys(timeline.people, ()))
    for updates in timeline.bearing_on(fact):
        for update in updates:
            model = contract(product_update(model, action_model(update, fact, values, timeline.people)))
        yield model


def kripke_history(timeline: Timeline, fact: Fact, chain: tuple[str, ...]) -> list[Value | None]:
    """After each step, the value v for which "chain[0] believes that ... v" is true."""
    claims = {value: chain_formula(chain, Atom(value)) for value in timeline.values(fact)}
    models = kripke_models(timeline, fact)
    return [next((value for value, claim in claims.items() if model.holds(claim)), None) for model in models]


def chain_formula(chain: Sequence[str], formula: Formula) -> Formula:
    return reduce(lambda inner, person: Believes(person, inner), reversed(chain), formula)


def action_model(update: Update, fact: Fact, values: Sequence[Value], people: Sequence[str]) -> ActionModel:
    """One action for each view and each way in which the fact may turn out from that view."""

    def becomes(value: Hashable, precondition: Formula = TRUE) -> Action:
        return Action(precondition, {atom: TRUE if atom == value else FALSE for atom in (*values, *ELSEWHERE)})

    def outcomes(view: View) -> frozenset[Action]:
        if not view.accepts:
            return frozenset([Action()])
        if fact in update.shown:
            value = update.shown[fact]
            return frozenset(map(becomes, ELSEWHERE if value is None else [value]))
        refuted = Or(tuple(Atom(value) for value in values if value in update.emptied))
        return frozenset([Action(~refuted), *(becomes(value, refuted) for value in ELSEWHERE)])

    views = [update.view]
    for view in views:
        views += dict.fromkeys(view.of(person) for person in people if view.of(person) not in views)
    actions = {view: outcomes(view) for view in views}
    access = {person: {a: actions[view.of(person)] for view in views for a in actions[view]} for person in people}
    return ActionModel(tuple(action for view in views for action in actions[view]), access, actions[update.view])
