"""The physical state of a story: where people and things really are, and who is paying attention."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from doxa.simulator.story import Fact, Spot, Value
from doxa.simulator.support.errors import Unclear

_DEEPEST = 12


@dataclass(slots=True)
class Scene:
    rooms: frozenset[str]
    room_of_person: dict[str, str] = field(default_factory=dict)
    room_of_thing: dict[str, str] = field(default_factory=dict)
    """Containers and furniture too, although most never get a spot."""
    spots: dict[str, Spot] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    inattentive: dict[str, str] = field(default_factory=dict)
    held: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    surfaces: set[str] = field(default_factory=set)
    in_sight_of: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For each person, the things that they saw placed and have not turned away from since."""

    def people_at(self, room: str | None, state: str | None = None) -> list[str]:
        """Those in the room who are attentive, or else in the given state."""
        return [
            person
            for person, place in self.room_of_person.items()
            if place == room and self.inattentive.get(person) == state
        ]

    def put(self, thing: str, spot: Spot, room: str) -> None:
        if spot.holder == thing or any(outer.holder == thing for outer in self._outwards(spot.holder)):
            raise Unclear(f"the {thing} would be inside itself")
        if thing in self.spots:
            self.held[self.spots[thing].holder].discard(thing)
        self.spots[thing] = spot
        self.held[spot.holder].add(thing)
        if any(len(self._outwards(each)) > _DEEPEST for each in (thing, *self.within(thing))):
            raise Unclear(f"it nests things over {_DEEPEST} deep")
        if spot.relation == "on":
            self.surfaces.add(spot.holder)
        if spot.holder not in self.rooms and spot.relation != "with":
            self.room_of_thing[spot.holder] = room
        self.room_of_thing[thing] = room
        for things in self.in_sight_of.values():
            things.discard(thing)

    def within(self, holder: str) -> Iterator[str]:
        """Everything that goes where the holder goes."""
        waiting = list(self.held.get(holder, ()))
        while waiting:
            yield (thing := waiting.pop())
            waiting += self.held.get(thing, ())

    def bring_along(self, holder: str, room: str | None) -> None:
        for thing in self.within(holder):
            self.room_of_thing[thing] = room or f"wherever {holder} went"

    def in_plain_view(self, thing: str) -> bool:
        spot = self.spots.get(thing)
        return spot is not None and spot.relation == "on" and not self._covered(spot.holder)

    def surfaces_at(self, room: str) -> list[Spot]:
        here = (holder for holder in self.surfaces if self.room_of_thing.get(holder) == room)
        return [Spot("on", holder) for holder in here if not self._covered(holder)]

    def standing_in(self, room: str) -> list[str]:
        """Furniture, containers, and things that were brought in and not put away."""
        loose = Spot("in", room)
        here = (thing for thing, place in self.room_of_thing.items() if place == room)
        return [thing for thing in here if self.spots.get(thing, loose) == loose]

    def places_at(self, room: str, hidden_too: bool) -> dict[Fact, Value | None]:
        return {
            Fact(thing, "place"): spot
            for thing, spot in self.spots.items()
            if self.room_of_thing[thing] == room and (hidden_too or self.in_plain_view(thing))
        }

    def _covered(self, holder: str) -> bool:
        return any(spot.relation != "on" and spot.holder not in self.rooms for spot in self._outwards(holder))

    def _outwards(self, thing: str) -> list[Spot]:
        """The thing's spot, then its holder's, and so on."""
        spots = []
        while spot := self.spots.get(thing):
            spots.append(spot)
            thing = spot.holder
        return spots
