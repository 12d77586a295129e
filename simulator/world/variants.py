"""Other ways to play an everyday story, each as reasonable as the convention's own."""

from collections.abc import Iterable, Iterator, Sequence

from doxa.simulator.convention import Convention
from doxa.simulator.updates import Fact, Update, Value
from doxa.simulator.world import actions as ev
from doxa.simulator.world.actions import Spot, people_in
from doxa.simulator.world.hindsight import Cue
from doxa.simulator.world.performance import Performance

_LONGEST_RUN = 16


class Observant(Performance):
    """People also notice what stands in the room or is held, and what else is in a container that they reach into."""

    _last_reach: tuple[str, list[str], int] | None = None

    def _look_around(self, room: str) -> None:
        super()._look_around(room)
        scene = self.scene
        loose = Spot("in", room)
        hands = [Spot("with", person) for person, place in scene.room_of_person.items() if place == room]
        shown: dict[Fact, Value | None] = {
            Fact("place", thing): spot for thing, spot in scene.spots.items() if spot in (loose, *hands)
        }
        self.past.append(Update(self._seen_in(room), shown, frozenset([loose])))

    def _place(self, event: ev.Place, cue: Cue) -> None:
        before = self.scene.spots.get(event.thing)
        seen_so_far = len(self.past)
        super()._place(event, cue)
        if event.person is None or (room := self.scene.room_of_person.get(event.person)) is None:
            return
        containers = _containers([before, event.spot], self.scene.rooms)
        # Filling one container would otherwise show all of it again at each step.
        again = self._last_reach == (event.person, containers, seen_so_far)
        for container in () if again else containers:
            if self.scene.room_of_thing.get(container) == room:
                self._look(look := ev.Look(event.person, container, secret=True), Cue(cue.step, look))
        self._last_reach = event.person, containers, len(self.past)
        if event.secret and self.scene.in_plain_view(event.thing):
            self._look_around(room)


class Retracing(Performance):
    """To come back is to return to the last room, wherever things were last handled."""

    def __init__(self, cues: Sequence[Cue], convention: Convention, rooms: frozenset[str], opening: str) -> None:
        super().__init__(cues, convention, rooms, opening)
        self.came_from: dict[str, str] = {}

    def _walk(self, people: Sequence[str], destination: str | None, destination_known: bool = False) -> None:
        rooms = self.scene.room_of_person
        self.came_from |= {who: rooms[who] for who in people if rooms.get(who) not in (None, destination)}
        super()._walk(people, destination, destination_known)

    def _enter(self, event: ev.Enter) -> None:
        last = self.came_from.get(event.people[0]) if event.returning else None
        super()._enter(ev.Enter(event.people, event.room or last, event.returning))


class Lingering(Performance):
    """Someone who was watching, or didn't notice, did so for the whole run of deeds and not only the last."""

    def __init__(self, cues: Sequence[Cue], convention: Convention, rooms: frozenset[str], opening: str) -> None:
        super().__init__(cues, convention, rooms, opening)
        for at, cue in enumerate(cues):
            if isinstance(aside := cue.event, ev.Aside) and aside.how in ("watched", "missed"):
                for earlier in _run_before(aside, cues[max(0, at - _LONGEST_RUN) : at]):
                    if aside.person not in earlier.asides[aside.how]:
                        earlier.asides[aside.how].append(aside.person)


def _run_before(aside: ev.Aside, cues: Sequence[Cue]) -> Iterator[Cue]:
    """Back to where the person last comes up. What is missed is also all one other person's doing."""
    actors = set()
    for cue in reversed(cues):
        people = people_in(cue.event)
        if aside.person in people:
            return
        if people and not isinstance(cue.event, ev.Aside):
            actors.add(people[0])
            if aside.how == "missed" and len(actors) > 1:
                return
            yield cue


def _containers(spots: Iterable[Spot | None], rooms: frozenset[str]) -> list[str]:
    return [spot.holder for spot in spots if spot and spot.relation == "in" and spot.holder not in rooms]
