"""A story in Dynamic Epistemic Logic. `Timeline` is the fast path for what this computes.

A model covers one fact. Its atoms are the values that the fact can take, exactly one of which is true
in each world. Ignorance is two or more accessible worlds that disagree.
"""

from collections.abc import Hashable, Iterator, Sequence

from doxa.simulator.belief.timeline import Timeline
from doxa.simulator.belief.view import View, view
from doxa.simulator.logic.action_model import Action, ActionModel, product_update
from doxa.simulator.logic.bisimulation import contract
from doxa.simulator.logic.formula import FALSE, TRUE, Atom, Formula, Or
from doxa.simulator.logic.kripke import KripkeModel
from doxa.simulator.story import Event, Fact, Value

ELSEWHERE = (("elsewhere", 1), ("elsewhere", 2))
"""Two values that the story never names, so that ruling out all the others still leaves doubt."""


def kripke_models(timeline: Timeline, fact: Fact) -> Iterator[KripkeModel]:
    """The contracted model after each step."""
    values, people = timeline.values(fact), timeline.story.people
    blank = KripkeModel.from_observations([frozenset([value]) for value in ELSEWHERE], dict.fromkeys(people, ()))
    model, played = blank, list[Event]()
    for step in range(len(timeline.story.steps)):
        told = [event for event in timeline.bearing_on(fact) if event.span.step <= step]
        if told[: len(played)] != played:
            # A flashback has come before what was played.
            model, played = blank, []
        for event in told[len(played) :]:
            model = contract(product_update(model, action_model(event, fact, values, people)))
        played = told
        yield model


def action_model(event: Event, fact: Fact, values: Sequence[Value], people: Sequence[str]) -> ActionModel:
    """One action for each view and each way in which the fact may turn out from that view."""

    def becomes(value: Hashable, precondition: Formula = TRUE) -> Action:
        return Action(precondition, {atom: TRUE if atom == value else FALSE for atom in (*values, *ELSEWHERE)})

    def outcomes(standpoint: View) -> frozenset[Action]:
        if not standpoint.accepts:
            return frozenset([Action()])
        if fact in event.facts:
            value = event.facts[fact]
            return frozenset(map(becomes, ELSEWHERE if value is None else [value]))
        refuted = Or(tuple(Atom(value) for value in values if value in event.emptied))
        return frozenset([Action(~refuted), *(becomes(value, refuted) for value in ELSEWHERE)])

    views = [view(event)]
    for each in views:
        views += dict.fromkeys(each.of(person) for person in people if each.of(person) not in views)
    actions = {each: outcomes(each) for each in views}
    access = {person: {a: actions[each.of(person)] for each in views for a in actions[each]} for person in people}
    return ActionModel(tuple(action for each in views for action in actions[each]), access, actions[views[0]])
