"""Clauses that date an event by an earlier one: "Ann returned. While she was away, Bob had a look"."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from doxa.simulator.support.errors import Unclear
from doxa.simulator.world import actions as ev
from doxa.simulator.world.actions import Event


class Chronicle:
    """What has been told so far. Events are played in the order of telling, so a look back must be refused."""

    def __init__(self) -> None:
        self.told: set[Hashable] = set()
        self.latest: set[Hashable] = set()
        self.back: set[tuple[str, str]] = set()
        """The absences and lapses that have ended."""

    def check(self, joint: str, events: Sequence[Event]) -> None:
        """`events` are those of a clause that opens with "while", "when", "after" or "before"."""
        retold = self.told.intersection(_gists(events))
        lasting = joint in ("while", "when") and all(
            isinstance(event, ev.Away | ev.Attention | ev.Stay) for event in events
        )
        if retold & self.back if lasting else retold and (joint == "before" or retold.isdisjoint(self.latest)):
            raise Unclear("it may tell of an earlier time")

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self.latest = set(_gists([event]))
            self.told |= self.latest
            self.back -= self.latest
            if isinstance(event, ev.Enter):
                self.back.update(("out", person) for person in event.people)
            elif isinstance(event, ev.Attention) and event.state == "alert":
                self.back.update((state, event.person) for state in ("asleep", "distracted"))


def _gists(events: Iterable[Event]) -> Iterator[Hashable]:
    """What two tellings of one event have in common."""
    for event in events:
        match event:
            case ev.Leave(people) | ev.Away(people):
                yield from (("out", person) for person in people)
            case ev.Enter(people, _, returning):
                yield from (("back" if returning else "in", person) for person in people)
            case ev.Attention(person, state):
                yield state, person
            case ev.Place(thing, spot, person):
                yield thing, spot, person
            case ev.Stay() | ev.Aside():
                pass
            case _:
                yield event
