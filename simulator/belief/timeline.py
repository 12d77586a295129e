"""A story's events in the order in which they happened, replayed for one chain and one fact at a time."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from doxa.simulator.belief.view import reaches, revised
from doxa.simulator.story import Chain, Event, Fact, Spot, Story, Value


class Moment(NamedTuple):
    """What had happened by `time`, of what the text has told by `step`."""

    step: int
    time: float = math.inf

    def includes(self, event: Event) -> bool:
        return event.span.step <= self.step and event.time <= self.time


class Belief(NamedTuple):
    value: Value | None = None
    formed: Event | None = None
    """What last changed it."""
    confirmed: Event | None = None
    """What last showed the fact to the chain."""


class _History(NamedTuple):
    """The events that reach a chain, and its belief before the first and after each."""

    events: list[Event]
    beliefs: list[Belief]
    steps: list[int]
    times: list[int]


class Timeline:
    """Beliefs use hindsight: a reader records "she was watching" on the event that she saw."""

    def __init__(self, story: Story) -> None:
        self.story = story
        self.events = sorted(story.events, key=lambda event: event.time)
        self.in_order = all(first.span.step <= second.span.step for first, second in pairwise(self.events))
        self.end = Moment(len(story.steps) - 1)
        self.eventful: set[int] = set()
        """The steps that bear on any fact that has been looked up. At the others, no answer changes."""
        self._bearing: dict[Fact, list[Event]] = {}
        self._histories: dict[tuple[Fact, Chain], _History] = {}

    def belief(self, fact: Fact, chain: Chain, moment: Moment) -> Belief:
        beliefs, count = self._replayed(fact, chain, moment)
        return beliefs[count]

    def ever_believed(self, fact: Fact, chain: Chain, moment: Moment) -> bool:
        beliefs, count = self._replayed(fact, chain, moment)
        return any(beliefs[at].value for at in range(count + 1))

    def bearing_on(self, fact: Fact) -> list[Event]:
        """The events that can change a belief about the fact."""
        if fact not in self._bearing:
            values = set(self.values(fact))
            events = [event for event in self.events if fact in event.facts or not event.emptied.isdisjoint(values)]
            self.eventful.update(event.span.step for event in events)
            self._bearing[fact] = events
        return self._bearing[fact]

    def values(self, fact: Fact) -> list[Value]:
        """All that the story ever gives the fact."""
        return list(dict.fromkeys(value for event in self.events if (value := event.facts.get(fact)) is not None))

    def facts_with(self, value: Value) -> list[Fact]:
        return self.facts_by_value.get(value, [])

    @cached_property
    def facts_by_value(self) -> dict[Value | None, list[Fact]]:
        facts = defaultdict(list)
        for fact, value in dict.fromkeys(item for event in self.events for item in event.facts.items()):
            facts[value].append(fact)
        return dict(facts)

    @cached_property
    def rooms(self) -> frozenset[str]:
        return frozenset(entity.name for entity in self.story.entities if entity.kind == "room")

    @cached_property
    def namesakes(self) -> set[str]:
        """Containers that turn up in two rooms without being moved, and so may be two."""
        rooms, moved = defaultdict(set), set()
        for value, facts in self.facts_by_value.items():
            moved |= {fact.subject for fact in facts if fact.attribute == "place"}
            for fact in facts:
                if fact.attribute == "room" and isinstance(value, Spot):
                    rooms[fact.subject].add(value.holder)
        return {name for name, seen_in in rooms.items() if len(seen_in) > 1} - moved

    def _replayed(self, fact: Fact, chain: Chain, moment: Moment) -> tuple[list[Belief], int]:
        """A run of beliefs, and which of them is held at the moment."""
        if (fact, chain) not in self._histories:
            reaching = [event for event in self.bearing_on(fact) if reaches(event, chain)]
            dates = [event.span.step for event in reaching], [event.time for event in reaching]
            self._histories[fact, chain] = _History(reaching, _replay(fact, chain, reaching), *dates)
        events, beliefs, steps, times = self._histories[fact, chain]
        if self.in_order:
            return beliefs, min(bisect_right(steps, moment.step), bisect_right(times, moment.time))
        # A flashback comes before events that were told earlier, so those are played again after it.
        beliefs = _replay(fact, chain, filter(moment.includes, events))
        return beliefs, len(beliefs) - 1


def _replay(fact: Fact, chain: Chain, events: Iterable[Event]) -> list[Belief]:
    beliefs = [Belief()]
    for event in events:
        old, formed, confirmed = beliefs[-1]
        new = revised(old, fact, chain, [event])
        beliefs.append(Belief(new, formed if new == old else event, event if fact in event.facts else confirmed))
    return beliefs
