"""From the place that a chain believes in to the room or container that a question wants."""

from collections import Counter
from functools import cached_property

from doxa.simulator.belief.timeline import Timeline
from doxa.simulator.convention import Convention
from doxa.simulator.support.errors import Unclear
from doxa.simulator.text import lexicon
from doxa.simulator.updates import Fact
from doxa.simulator.world.actions import Spot
from doxa.simulator.world.scene import UNNAMED_ROOM


class Whereabouts:
    """One chain's beliefs about where things are. Its methods raise `Unclear` where there is no sure answer."""

    def __init__(self, timeline: Timeline, chain: tuple[str, ...], convention: Convention) -> None:
        self.timeline = timeline
        self.chain = chain
        self.convention = convention
        self._histories: dict[Fact, list[Spot | None]] = {}

    def spot(self, fact: Fact, step: int) -> Spot | None:
        return self._history(fact)[step]

    def _history(self, fact: Fact) -> list[Spot | None]:
        if fact not in self._histories:
            values = self.timeline.history(fact, self.chain)
            self._histories[fact] = [value if isinstance(value, Spot) else None for value in values]
        return self._histories[fact]

    def path(self, thing: str, step: int) -> list[Spot]:
        """The thing's spot, then its holder's, and so on outwards."""
        path: list[Spot] = []
        while (spot := self.spot(Fact("place", thing), step)) and spot not in path:
            path.append(spot)
            thing = spot.holder
        return path

    def is_room(self, name: str) -> bool:
        return name in self.timeline.rooms or lexicon.is_room(name)

    def container(self, thing: str, step: int) -> str | None:
        spot = self.spot(Fact("place", thing), step)
        if spot is None and self.spot(Fact("room", thing), step) is None:
            return None
        if spot is None or spot.relation != "in" or self.is_room(spot.holder):
            raise Unclear(f"the {thing} is not known to be in a container")
        return spot.holder

    def room(self, thing: str, step: int) -> str | None:
        if thing in self._namesakes:
            raise Unclear(f"more than one room has a {thing}")
        path = self.path(thing, step)
        seen = self.spot(Fact("room", thing), step)
        separate = self.convention is Convention.EXPLORETOM and seen and seen.relation == "in"
        room = seen.holder if seen and separate else self._outermost_room(thing, path, step)
        if room is None and not path:
            return None
        if room is None or room == UNNAMED_ROOM or not self.is_room(room):
            raise Unclear("the story does not say which room that is")
        for spot in path if self.convention is Convention.EVERYDAY else ():
            if lexicon.belongs_elsewhere(spot.holder, room) or lexicon.head(spot.holder) in lexicon.WORN:
                raise Unclear(f"it is not clear whether the {spot.holder} is in the {room}")
        return room

    def _outermost_room(self, thing: str, path: list[Spot], step: int) -> str | None:
        if room := next((spot.holder for spot in path if self.is_room(spot.holder)), None):
            return room
        holder = path[-1].holder if path else thing
        fact = Fact("person" if path and path[-1].relation == "with" else "room", holder)
        if fact.kind == "room" and any(self._history(Fact("place", holder))[:step]):
            return None
        if holder in self._namesakes:
            raise Unclear(f"more than one room has a {holder}")
        seen = self.spot(fact, step)
        return seen.holder if seen else None

    @cached_property
    def _namesakes(self) -> set[str]:
        """Containers that turn up in two rooms without being moved."""
        shown = self.timeline.ever_shown
        sightings = {(fact.subject, at.holder) for fact, at in shown if fact.kind == "room" and isinstance(at, Spot)}
        rooms = Counter(name for name, _ in sightings)
        moved = {fact.subject for fact, _ in shown if fact.kind == "place"}
        return {name for name, count in rooms.items() if count > 1} - moved
