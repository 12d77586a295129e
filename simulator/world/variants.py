"""Other ways to play an everyday story, each as reasonable as the convention's own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from doxa.simulator.belief.view import reaches
from doxa.simulator.convention import Convention
from doxa.simulator.story import Access, Audience, Fact, Spot, Value
from doxa.simulator.text import lexicon
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import people_in
from doxa.simulator.world.hindsight import Occurrence
from doxa.simulator.world.rules import Rules

_LONGEST_RUN = 16


class Observant(Rules):
    """People also notice what stands in the room or is held, and what else is in a container that they reach into."""

    _last_reach: tuple[str, list[str], int] | None = None

    def _look_around(self, room: str) -> None:
        super()._look_around(room)
        scene = self.scene
        loose = Spot("in", room)
        hands = [Spot("with", person) for person, place in scene.room_of_person.items() if place == room]
        shown: dict[Fact, Value | None] = {
            Fact(thing, "place"): spot for thing, spot in scene.spots.items() if spot in (loose, *hands)
        }
        self._record("observation", self._seen_in(room), shown, [loose, *hands])

    def _place(self, action: act.Place, occurrence: Occurrence) -> None:
        before = self.scene.spots.get(action.thing)
        seen_so_far = len(self.past)
        super()._place(action, occurrence)
        if action.person is None or (room := self.scene.room_of_person.get(action.person)) is None:
            return
        containers = _containers([before, action.spot], self.scene.rooms)
        # Filling one container would otherwise show all of it again at each step.
        again = self._last_reach == (action.person, containers, seen_so_far)
        for container in () if again else containers:
            if self.scene.room_of_thing.get(container) == room:
                self._look(look := act.Look(action.person, container, secret=True), Occurrence(occurrence.step, look))
        self._last_reach = action.person, containers, len(self.past)
        if action.secret and self.scene.in_plain_view(action.thing):
            self._look_around(room)


class Unobservant(Rules):
    """On coming in or waking, people notice who is there, but not what lies about or is missing."""

    def _in_view(self, room: str) -> tuple[dict[Fact, Value | None], list[Spot]]:
        return {}, []


class SeeingIn(Rules):
    """What is in something that need not have a lid, such as a vase, shows as if it lay on top."""

    def _in_view(self, room: str) -> tuple[dict[Fact, Value | None], list[Spot]]:
        shown, bare = super()._in_view(room)
        here = (holder for holder, place in self.scene.room_of_thing.items() if place == room)
        opened = [Spot("in", holder) for holder in here if not lexicon.conceals(holder)]
        inside = {Fact(thing, "place"): spot for thing, spot in self.scene.spots.items() if spot in opened}
        return shown | inside, [*bare, *opened]


class Sceptical(Rules):
    """Whoever knows where a thing is, or has seen that it is not where they are told, goes by their own eyes."""

    def _knowing(self, tell: act.Tell, people: Iterable[str]) -> list[str]:
        truth = self.scene.spots.get(tell.thing)
        if truth in (None, tell.spot):
            return []
        looks = [event for event in self.past if tell.spot in event.emptied and event.kind == "observation"]
        return [
            who
            for who in people
            if self.past.belief(Fact(tell.thing, "place"), who) == truth or any(reaches(look, [who]) for look in looks)
        ]

    def _tell(self, action: act.Tell, occurrence: Occurrence) -> None:
        if action.channel != "message":
            near = self.scene.people_at(self.scene.room_of_person.get(action.person))
            is_overheard = action.channel == "aloud" and set(near).issuperset(action.listeners)
            hearers = near if is_overheard else action.listeners
            trusting = action.person, *occurrence.asides["believed"]
            occurrence.asides["doubted"] += self._knowing(action, (who for who in hearers if who not in trusting))
        super()._tell(action, occurrence)

    def _claim(self, tell: act.Tell, audience: Audience) -> None:
        """The speaker does not expect to convince them either."""
        knowing = self._knowing(tell, sorted(audience.witnesses - {tell.person}))
        unmoved = (Access((other, who), "rejects") for who in knowing for other in audience.witnesses - {who})
        super()._claim(tell, audience._replace(access=(*audience.access, *unmoved)))

    def _read_messages(self, person: str) -> None:
        for occurrence in self.inbox.get(person, ()):
            assert isinstance(occurrence.action, act.Tell)
            occurrence.asides["doubted"] += self._knowing(occurrence.action, [person])
        super()._read_messages(person)


class Overhearing(Rules):
    """Those in a caller's room hear the call."""

    def _tell(self, action: act.Tell, occurrence: Occurrence) -> None:
        if action.channel == "call" and (room := self.scene.room_of_person.get(action.person)):
            near = (who for who in self.scene.people_at(room) if who not in people_in(action))
            action = replace(action, listeners=(*action.listeners, *near))
        super()._tell(action, occurrence)


class Retracing(Rules):
    """To come back is to return to the last room, wherever things were last handled."""

    def __init__(
        self, occurrences: Sequence[Occurrence], convention: Convention, rooms: frozenset[str], opening: str
    ) -> None:
        super().__init__(occurrences, convention, rooms, opening)
        self.came_from: dict[str, str] = {}

    def _walk(self, people: Sequence[str], destination: str | None, destination_known: bool = False) -> None:
        rooms = self.scene.room_of_person
        self.came_from |= {who: rooms[who] for who in people if rooms.get(who) not in (None, destination)}
        super()._walk(people, destination, destination_known)

    def _enter(self, action: act.Enter) -> None:
        last = self.came_from.get(action.people[0]) if action.returning else None
        super()._enter(act.Enter(action.people, action.room or last, action.returning))


class Lingering(Rules):
    """Someone who was watching, or didn't notice, did so for the whole run of actions and not only the last."""

    def __init__(
        self, occurrences: Sequence[Occurrence], convention: Convention, rooms: frozenset[str], opening: str
    ) -> None:
        super().__init__(occurrences, convention, rooms, opening)
        for at, occurrence in enumerate(occurrences):
            if isinstance(aside := occurrence.action, act.Aside) and aside.how in ("watched", "missed"):
                for earlier in _run_before(aside, occurrences[max(0, at - _LONGEST_RUN) : at]):
                    if aside.person not in earlier.asides[aside.how]:
                        earlier.asides[aside.how].append(aside.person)


def _run_before(aside: act.Aside, occurrences: Sequence[Occurrence]) -> Iterator[Occurrence]:
    """Back to where the person last comes up. What is missed is also all one other person's doing."""
    actors = set()
    for occurrence in reversed(occurrences):
        people = people_in(occurrence.action)
        if aside.person in people:
            return
        if people and not isinstance(occurrence.action, act.Aside):
            actors.add(people[0])
            if aside.how == "missed" and len(actors) > 1:
                return
            yield occurrence


def _containers(spots: Iterable[Spot | None], rooms: frozenset[str]) -> list[str]:
    return [spot.holder for spot in spots if spot and spot.relation == "in" and spot.holder not in rooms]
