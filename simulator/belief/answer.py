"""Answers a query on a story. Every answer, explanation and what-if comes through here."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from doxa.simulator.belief.beliefs import UNNAMED_ROOM, Beliefs, doubt_of_knowledge
from doxa.simulator.belief.timeline import Moment, Timeline
from doxa.simulator.belief.view import view
from doxa.simulator.convention import Convention
from doxa.simulator.logic import formula as f
from doxa.simulator.query import WHO, Before, Holds, Is, KnowsValue, Mistaken, Query, ValueOf, When, Who
from doxa.simulator.story import Event, Span
from doxa.simulator.support.errors import Unclear
from doxa.simulator.text.answers import listed

NEVER = "never"


class Answer(NamedTuple):
    text: str | None
    """None where there is no belief, or the story does not say."""
    evidence: tuple[Event, ...] = ()
    """The events that it rests on, in the order in which they happened."""
    doubt: str | None = None
    """Why another answer would be as fair."""


def answer(timeline: Timeline, query: Query) -> Answer:
    """On the whole story."""
    step = timeline.end.step
    try:
        return _answer_at(timeline, query, Moment(step, _time(timeline, query, step)))
    except Unclear as why:
        return Answer(None, doubt=str(why))


def answers(timeline: Timeline, query: Query) -> Iterator[Answer]:
    """On the story as far as each step."""
    try:
        time = _time(timeline, query, timeline.end.step)
    except Unclear:
        time = math.inf
    found = None
    for step in range(timeline.end.step):
        if found is None or step in timeline.eventful:
            # A flashback moves the start.
            moved = query.at == "start" and not timeline.in_order
            found = _answer_at(timeline, query, Moment(step, _time(timeline, query, step) if moved else time))
        yield found
    yield answer(timeline, query)


def _time(timeline: Timeline, query: Query, step: int) -> float:
    """The time that the query is about."""
    if query.at == "end":
        return math.inf
    if query.at == "start":
        moments = (Moment(step, event.time) for event in timeline.events)
        return next((at.time for at in moments if Beliefs(timeline, query.chain, at, []).words(query.fact)), math.inf)
    times: dict[str, float] = {}
    for span in query.at.spans:
        time = _around(timeline, span, before=isinstance(query.at, Before))
        if span.start == span.end:
            # A point between words is one moment, whatever was believed then.
            return time
        found = _answer_at(timeline, query, Moment(step, time))
        if found.doubt:
            raise Unclear(found.doubt)
        # A first placing has no "before", so a question about reality cannot be about it.
        if found.text or (query.chain and len(query.at.spans) == 1):
            times[found.text or ""] = time
    if not times:
        raise Unclear(f"the story does not say how things stood with the {query.fact.subject} then")
    if len(times) > 1:
        raise Unclear("that happens more than once")
    return times.popitem()[1]


def _around(timeline: Timeline, span: Span, before: bool) -> float:
    if times := [event.time for event in timeline.events if event.span.overlaps(span)]:
        return min(times) - 0.5 if before else max(times)
    # Words that make no event, such as "she left" in prose, stand after what was told before them.
    return max((event.time for event in timeline.events if event.span[:2] < span[:2]), default=-math.inf)


def _answer_at(timeline: Timeline, query: Query, moment: Moment) -> Answer:
    if isinstance(query, When):
        return _when(timeline, query, moment)
    beliefs = Beliefs(timeline, query.chain if isinstance(query, ValueOf) else (), moment, [])
    doubts: list[str] = []
    match query:
        case ValueOf():
            try:
                text = _value(beliefs, query)
            except Unclear as why:
                text, doubts = None, [str(why)]
        case Holds(formula):
            truth = _Judge(doubts).holds(formula, beliefs)
            text = None if truth is None else query.replies[not truth]
        case Who(formula, _, among):
            people = among or timeline.story.people
            text = listed([person for person in people if _Judge(doubts, person).holds(formula, beliefs)])
    evidence = sorted({id(event): event for event in beliefs.evidence}.values(), key=lambda event: event.time)
    return Answer(text, tuple(evidence), next(iter(doubts), None))


def _value(beliefs: Beliefs, query: ValueOf) -> str | None:
    thing, attribute = query.fact
    words = beliefs.words(query.fact)
    if attribute == "place" and query.detail:
        found = beliefs.room(thing) if query.detail == "room" else beliefs.container(thing)
        if words and not found:
            raise Unclear(f"the story does not say which {query.detail} that is")
        return found
    if attribute == "place" and beliefs.timeline.story.convention is Convention.EXPLORETOM:
        return beliefs.container_or_room(thing)
    if query.detail == "room" and words == UNNAMED_ROOM:
        raise Unclear("the story does not say which room that is")
    return words


def _when(timeline: Timeline, query: When, moment: Moment) -> Answer:
    """Goes back from the moment to the last time at which the formula turned true."""
    times = sorted({-math.inf, *(event.time for event in timeline.events if moment.includes(event))}, reverse=True)
    held: Answer | None = None
    for time in times:
        found = _answer_at(timeline, Holds(query.formula), Moment(moment.step, time))
        if found.text == "yes":
            events = (event for event in timeline.events if event.time == time and moment.includes(event))
            held = found._replace(evidence=tuple(events))
        elif held:
            break
    if held is None:
        return Answer(NEVER)
    return held._replace(text=f"step {held.evidence[-1].span.step + 1}" if held.evidence else "from the start")


@dataclass(frozen=True, slots=True)
class _Judge:
    """Truth in three values. None is for what a chain has no belief about: it neither affirms nor denies that."""

    doubts: list[str]
    who: str = WHO

    def holds(self, formula: f.Formula, beliefs: Beliefs) -> bool | None:
        match formula:
            case Is(fact, values):
                return None if (words := beliefs.words(fact)) is None else words in values
            case KnowsValue(agent, fact) | Mistaken(agent, fact):
                person = self._person(agent)
                # The checks look at more than the answer rests on.
                if doubt := doubt_of_knowledge(beliefs._replace(evidence=[]), person, fact):
                    self.doubts.append(doubt)
                truth, belief = beliefs.words(fact), beliefs.of(person).words(fact)
                return None not in (truth, belief) and (belief == truth) == isinstance(formula, KnowsValue)
            case f.Not(inner):
                return None if (truth_of_inner := self.holds(inner, beliefs)) is None else not truth_of_inner
            case f.And(parts):
                return self._all(parts, beliefs)
            case f.Or(parts):
                return self.holds(~f.And(tuple(~part for part in parts)), beliefs)
            case f.Believes(agent, inner):
                return self.holds(inner, beliefs.of(self._person(agent))) is True
            case f.Knows(agent, inner):
                return self._all([inner, f.Believes(agent, inner)], beliefs)
            case f.CommonBelief(agents, inner):
                return all(self.holds(inner, each) for each in _standpoints(beliefs, map(self._person, agents)))
            case f.CommonKnowledge(agents, inner):
                return self._all([inner, f.CommonBelief(agents, inner)], beliefs)
        raise TypeError(f"A story cannot be asked about {formula!r}")

    def _all(self, formulas: Iterable[f.Formula], beliefs: Beliefs) -> bool | None:
        truths = {self.holds(formula, beliefs) for formula in formulas}
        return False if False in truths else None if None in truths else True

    def _person(self, agent: str) -> str:
        return self.who if agent == WHO else agent


def _standpoints(beliefs: Beliefs, group: Iterable[str]) -> Iterator[Beliefs]:
    """The group's chains are endless, but those that take every event alike believe alike."""
    people, events = sorted(group), beliefs.timeline.events
    waiting, met = [(beliefs, tuple(view(event, beliefs.chain) for event in events))], set()
    for outer, views in waiting:
        for person in people:
            if (inner := tuple(each.of(person) for each in views)) not in met:
                met.add(inner)
                waiting.append((outer.of(person), inner))
                yield outer.of(person)
