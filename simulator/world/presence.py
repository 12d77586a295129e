"""Where people are as a story goes on, and what that lets them see."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from doxa.simulator.belief.beliefs import UNNAMED_ROOM
from doxa.simulator.convention import Convention
from doxa.simulator.story import Audience, Event, Fact, Span, Spot, Value
from doxa.simulator.support.errors import Unclear
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import people_in
from doxa.simulator.world.hindsight import Occurrence, present_from_start
from doxa.simulator.world.perception import Past, witnessed
from doxa.simulator.world.scene import Scene
from doxa.simulator.world.speech import Chapter


class Presence:
    def __init__(
        self, occurrences: Sequence[Occurrence], convention: Convention, rooms: frozenset[str], opening: str
    ) -> None:
        self.occurrences = occurrences
        self.convention = convention
        self.people = tuple(
            dict.fromkeys(person for occurrence in occurrences for person in people_in(occurrence.action))
        )
        present = present_from_start(occurrences)
        self.scene = Scene(rooms, {person: room or opening for person, room in present.items()})
        self.presumed = {person for person, room in present.items() if room is None}
        self.visited = {person: {room} for person, room in self.scene.room_of_person.items()}
        self.focus = self.scene_of_action = opening
        self.unsure: set[str] = set()
        """People who may or may not see the next event."""
        self.chapter = Chapter(opening)
        self.past = Past()
        self.span, self.time = Span(occurrences[0].step if occurrences else 0), 0
        # Each arrival shows everyone in the room, so a crowd would otherwise fill the memory with copies.
        self._whereabouts = {person: Fact(person, "whereabouts") for person in self.people}
        for person in self.scene.people_at(opening):
            self.chapter.join(person)

    def _record(
        self,
        kind: Literal["change", "observation", "claim"],
        audience: Audience,
        facts: Mapping[Fact, Value | None],
        emptied: Iterable[Spot] = (),
        speaker: str | None = None,
    ) -> None:
        self.past.append(Event(self.span, self.time, kind, facts, audience, speaker, frozenset(emptied)))

    # People

    def _enter(self, action: act.Enter) -> None:
        room = action.room or self.scene_of_action
        for person in action.people if action.returning else ():
            if self.scene.room_of_person.get(person) == room:
                raise Unclear(f"{person} had not left")
            if room not in self.visited.get(person, {room}):
                raise Unclear(f"{person} is not known to have been there before")
        self._walk(action.people, room)
        self.focus = room

    def _leave(self, action: act.Leave) -> None:
        rooms = {self.scene.room_of_person.get(person) for person in action.people}
        if action.room and rooms != {action.room}:
            raise Unclear(f"{' and '.join(action.people)} did not seem to be in the {action.room}")
        self._walk(action.people, action.destination, destination_known=True)
        if action.destination and not self.scene.people_at(self.focus):
            self.focus = action.destination

    def _stay(self, action: act.Stay) -> None:
        for person in action.people:
            room = self.scene.room_of_person.get(person)
            if action.room and action.room != room:
                if room == UNNAMED_ROOM:
                    raise Unclear(f"it is not clear whether {person} has moved")
                self._walk([person], action.room)
            elif room is None and person not in self.unsure:
                raise Unclear(f"it is not clear where {person} is")
        rooms = self.scene.room_of_person
        others = [who for who in rooms if who not in action.people and rooms[who] == rooms.get(action.people[0])]
        if action.alone and others:
            raise Unclear(f"{others[0]} seems to be there too")
        self.presumed.difference_update(action.people)
        if action.room and not self.scene.people_at(self.focus):
            self.focus = action.room

    def _away(self, action: act.Away) -> None:
        self._walk([who for who in action.people if self.scene.room_of_person.get(who) == self.scene_of_action], None)
        self.unsure.difference_update(action.people)

    def _walk(self, people: Sequence[str], destination: str | None, destination_known: bool = False) -> None:
        scene = self.scene
        for person in people:
            scene.inattentive.pop(person, None)
            self.unsure.discard(person)
            self.presumed.discard(person)
        for origin in dict.fromkeys(scene.room_of_person.get(person) for person in people):
            if origin is None or origin == destination:
                continue
            leaving = [person for person in people if scene.room_of_person.get(person) == origin]
            heading = Spot("at", destination) if destination and destination_known else None
            self._record("change", self._seen_in(origin), {self._whereabouts[who]: heading for who in leaving})
            for person in leaving:
                del scene.room_of_person[person]
                scene.in_sight_of[person].clear()
                if origin == self.chapter.room:
                    self.chapter.leave(person)
        for person in people:
            scene.bring_along(person, destination)
        if destination is None:
            return
        for person in people:
            scene.room_of_person[person] = destination
            self.visited.setdefault(person, set()).add(destination)
        self._look_around(destination)

    def _attend(self, action: act.Attention) -> None:
        if action.state != "alert":
            self.scene.inattentive[action.person] = action.state
            self.scene.in_sight_of[action.person].clear()
        elif self.scene.inattentive.pop(action.person, None) and (room := self.scene.room_of_person.get(action.person)):
            self._look_around(room)

    def _act_in(self, person: str, room: str) -> None:
        """Doing something shows that a person is there, and awake."""
        actual = self.scene.room_of_person.get(person)
        if actual is None or (actual != room and person in self.unsure):
            self._walk([person], room)
        elif actual != room:
            raise Unclear(f"{person} does not seem to be where that is")
        self._attend(act.Attention(person, "alert"))
        self.unsure.discard(person)

    # Seeing

    def _seen_in(self, room: str) -> Audience:
        return witnessed(self.scene.people_at(room), self.scene.people_at(room, "distracted"))

    def _look_around(self, room: str) -> None:
        scene = self.scene
        shown, bare = self._in_view(room)
        if self.convention.entering_reveals_all and shown:
            self._open_chapter(room)
        here = Spot("at", room)
        shown |= {self._whereabouts[who]: here for who, place in scene.room_of_person.items() if place == room}
        shown |= {Fact(thing, "room"): here for thing in self._seen_standing(room)}
        self._record("observation", self._seen_in(room), shown, [here, *bare])

    def _in_view(self, room: str) -> tuple[dict[Fact, Value | None], list[Spot]]:
        """The places that a look around shows, and the spots that it shows to hold nothing else."""
        everything = self.convention.entering_reveals_all
        return self.scene.places_at(room, everything), [] if everything else self.scene.surfaces_at(room)

    def _seen_standing(self, room: str) -> list[str]:
        return self.scene.standing_in(room)

    def _open_chapter(self, room: str) -> None:
        """Only rooms with things in them have chapters, so a waiting room resets no exit order."""
        present = self.scene.people_at(room)
        if room != self.chapter.room or self.chapter.ended:
            self.chapter = Chapter(room)
        for person in present:
            self.chapter.join(person)

    def _show(
        self, occurrence: Occurrence, room: str, spots: dict[str, Spot], alone: str | None, opened: Iterable[str]
    ) -> None:
        """Show things' places to those in the room, or to one person `alone`."""
        if self.unsure:
            unsure = sorted(self.unsure.difference(occurrence.asides["watched"], occurrence.asides["missed"]))
            if unsure and not alone:
                raise Unclear(f"the story does not say whether {unsure[0]} sees this")
        present = [alone] if alone else self.scene.people_at(room)
        witnesses = [who for who in present if who not in occurrence.asides["missed"]]
        distracted = [who for who in occurrence.asides["missed"] if who in present]
        if not alone:
            distracted += self.scene.people_at(room, "distracted")
        unseen = [who for who in occurrence.asides["watched"] if who not in present]
        shown: dict[Fact, Value | None] = {Fact(thing, "place"): spot for thing, spot in spots.items()}
        shown |= self._rooms_of(spots)
        shown |= {Fact(container, "inspected"): "yes" for container in opened}
        emptied = [Spot("in", occurrence.action.container)] if isinstance(occurrence.action, act.Look) else []
        self._record("observation" if emptied else "change", witnessed(witnesses, distracted, unseen), shown, emptied)
        for witness in witnesses:
            self.scene.in_sight_of[witness].update(spots)

    def _rooms_of(self, spots: dict[str, Spot]) -> dict[Fact, Value | None]:
        """Whoever sees a thing in its holder sees which room the holder is in."""
        rooms = self.scene.room_of_thing
        holders = (spot.holder for spot in spots.values() if spot.holder in rooms)
        return {Fact(holder, "room"): Spot("at", rooms[holder]) for holder in holders}
