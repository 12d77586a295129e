"""Plays each action in turn, and records what it shows to whom."""

from collections.abc import Sequence
from typing import Literal

from doxa.simulator.belief.beliefs import UNNAMED_ROOM
from doxa.simulator.convention import Convention
from doxa.simulator.story import Audience, Entity, Fact, Span, Spot, Story, Value
from doxa.simulator.support.errors import NotUnderstood, Unclear
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import Step, people_in, rooms_in
from doxa.simulator.world.hindsight import Occurrence
from doxa.simulator.world.perception import exceptions
from doxa.simulator.world.presence import Presence
from doxa.simulator.world.speech import everyday_audience, hitom_audience


class Rules(Presence):
    def __init__(
        self, occurrences: Sequence[Occurrence], convention: Convention, rooms: frozenset[str], opening: str
    ) -> None:
        super().__init__(occurrences, convention, rooms, opening)
        self.narrated_in_company: set[str] = set()
        self.inbox: dict[str, list[Occurrence]] = {}

    def play(self, steps: Sequence[Step]) -> Story:
        for room in dict.fromkeys(self.scene.room_of_person.values()):
            self._look_around(room)
        narrating = None
        for occurrence in self.occurrences:
            step, action = occurrence.step, occurrence.action
            narrated = step if isinstance(action, act.Place) and action.person is None else None
            # The places that one sentence describes all hold at once.
            self.span, self.time = Span(step), self.time + (narrated is None or narrated != narrating)
            narrating = narrated
            try:
                self._perform(occurrence)
            except Unclear as why:
                raise NotUnderstood(steps[step].text, str(why), step + 1) from None
        return Story(tuple(step.text for step in steps), self._entities(), tuple(self.past), (), self.convention)

    def _entities(self) -> tuple[Entity, ...]:
        firsts: dict[tuple[str, Literal["thing", "place", "room"]], int] = {}
        for step, action in ((each.step, each.action) for each in self.occurrences):
            for room in rooms_in(action):
                firsts.setdefault((room, "room"), step)
            if isinstance(action, (act.Place, act.Carry, act.Tell, act.Label)):
                firsts.setdefault((action.says if isinstance(action, act.Label) else action.thing, "thing"), step)
            if isinstance(action, (act.Place, act.Tell)) and action.spot.relation != "with":
                holder = action.spot.holder
                firsts.setdefault((holder, "room" if holder in self.scene.rooms else "place"), step)
        people = (Entity(person, "person") for person in self.people)
        return (*people, *(Entity(name, kind, step) for (name, kind), step in firsts.items()))

    def _perform(self, occurrence: Occurrence) -> None:
        match action := occurrence.action:
            case act.Enter():
                self._enter(action)
            case act.Leave():
                self._leave(action)
            case act.Stay():
                self._stay(action)
            case act.Away():
                self._away(action)
            case act.Place():
                self._place(action, occurrence)
            case act.Carry():
                self._carry(action, occurrence)
            case act.Look():
                self._look(action, occurrence)
            case act.Label():
                self._label(action)
            case act.ReadLabel():
                self._read_label(action)
            case act.Tell():
                self._tell(action, occurrence)
            case act.Discuss() | act.TellWhere():
                self._converse(action, occurrence)
            case act.ReadMessage():
                self._read_messages(action.person)
            case act.Attention():
                self._attend(action)
            case act.Aside(how="watched"):
                # They may well go on watching, and the story does not say.
                if self.scene.room_of_person.get(action.person) != self.scene_of_action:
                    self.unsure.add(action.person)

    # Things

    def _place(self, action: act.Place, occurrence: Occurrence) -> None:
        scene = self.scene
        before = scene.spots.get(action.thing)
        if action.source and (before is None or before.holder != action.source):
            raise Unclear(f"the {action.thing} was not there")
        room = (
            self._room_of_move(action, action.person, occurrence)
            if action.person
            else self._room_of_narration(action, occurrence)
        )
        destination = action.spot.holder if action.spot.holder in scene.rooms else room
        scene.put(action.thing, action.spot, destination)
        if action.person or not self.convention.rooms_share_container_names:
            scene.bring_along(action.thing, destination)
        opened = [spot.holder for spot in (before, action.spot) if spot and spot.relation == "in"]
        self._show(occurrence, room, {action.thing: action.spot}, action.person if action.secret else None, opened)
        if destination != room:
            if scene.people_at(destination):
                raise Unclear(f"the story does not say whether those in the {destination} see this")
            self.unsure.update(people_in(action))
        self.focus = self.scene_of_action = room
        self._open_chapter(room)

    def _room_of_move(self, action: act.Place, person: str, occurrence: Occurrence) -> str:
        scene = self.scene
        room = scene.room_of_thing.get(action.thing)
        if room is None:
            room = scene.room_of_person.get(person) or scene.room_of_thing.get(action.spot.holder, self.focus)
            if person in self.presumed and room != UNNAMED_ROOM and set(scene.people_at(room)) - self.presumed:
                raise Unclear(f"the story does not say whether {person} is in the {room}")
        self._act_in(person, room)
        self._check_hides_nothing(action.thing)
        target = occurrence.room or scene.room_of_thing.get(action.spot.holder, room)
        if target != room and not self.convention.rooms_share_container_names:
            raise Unclear(f"the {action.spot.holder} seems to be in another room")
        return room

    def _room_of_narration(self, action: act.Place, occurrence: Occurrence) -> str:
        scene, holder = self.scene, action.spot.holder
        known = None if self.convention.rooms_share_container_names else scene.room_of_thing.get(holder)
        room = holder if holder in scene.rooms else occurrence.room or known or self.focus
        if not self.convention.entering_reveals_all:
            if scene.spots.get(action.thing, action.spot) != action.spot:
                raise Unclear(f"the story does not say how the {action.thing} got there, or who saw it")
            if room not in scene.room_of_person.values() and scene.people_at(self.focus):
                raise Unclear("the story does not say who knows this")
            if scene.people_at(room):
                self.narrated_in_company.add(holder)
        return room

    def _carry(self, action: act.Carry, occurrence: Occurrence) -> None:
        origin = self.scene.room_of_thing.get(action.thing) or self.scene.room_of_person.get(action.person, self.focus)
        self._act_in(action.person, origin)
        self._check_hides_nothing(action.thing)
        spots = {action.thing: Spot("in", action.room)}
        before = self.scene.spots.get(action.thing)
        self._show(occurrence, origin, spots, None, [before.holder] if before and before.relation == "in" else [])
        self._walk([action.person], action.room, destination_known=True)
        self.scene.put(action.thing, spots[action.thing], action.room)
        self.scene.bring_along(action.thing, action.room)
        self._show(occurrence, action.room, spots, None, [])
        self.focus = action.room

    def _check_hides_nothing(self, moved: str) -> None:
        """What is in or on a thing goes with it. What is under or behind it would be left, at no named place."""
        for thing in sorted(self.scene.held[moved]):
            if (relation := self.scene.spots[thing].relation) in ("under", "behind"):
                raise Unclear(f"it does not say what becomes of the {thing} {relation} the {moved}")

    def _at_container(self, person: str, container: str) -> str:
        room = self.scene.room_of_thing.get(container) or self.scene.room_of_person.get(person, self.focus)
        self._act_in(person, room)
        return room

    def _look(self, action: act.Look, occurrence: Occurrence) -> None:
        room = self._at_container(action.person, action.container)
        inside = Spot("in", action.container)
        found = {
            thing: inside for thing in sorted(self.scene.held[action.container]) if self.scene.spots[thing] == inside
        }
        self._show(occurrence, room, found, action.person if action.secret else None, [action.container])

    def _label(self, action: act.Label) -> None:
        if action.container in self.narrated_in_company:
            raise Unclear(f"the story does not say whether those present have seen inside the {action.container}")
        self.scene.labels[action.container] = action.says

    def _read_label(self, action: act.ReadLabel) -> None:
        if action.container not in self.scene.labels:
            raise Unclear("the story has not said what the label says")
        room = self._at_container(action.person, action.container)
        self._record(
            "observation", self._seen_in(room), {Fact(action.container, "label"): self.scene.labels[action.container]}
        )

    # Talk

    def _tell(self, action: act.Tell, occurrence: Occurrence) -> None:
        if not self.convention.has_talk:
            raise Unclear(f"the {self.convention} convention has no talk")
        if self.convention.trusts_by_exit_order:
            if action.channel == "message" or any(occurrence.asides.values()):
                raise Unclear(f"under the {self.convention} convention, exit order alone decides who is believed")
            self._claim(action, hitom_audience(action, self.scene, self.chapter, self.people))
            return
        written = action.channel == "message"
        for person in [action.person] if written else people_in(action):
            self._attend(act.Attention(person, "alert"))
        unread = written and not (occurrence.asides["believed"] or occurrence.asides["doubted"])
        self._claim(action, everyday_audience(action, occurrence.asides, self.scene, self.past, unread))
        for listener in action.listeners if unread else ():
            self.inbox.setdefault(listener, []).append(occurrence)
        rooms = {self.scene.room_of_person.get(person) for person in people_in(action)}
        apart = len(rooms) > 1 or (rooms == {None} and not self.visited.keys().isdisjoint(action.listeners))
        if action.channel in ("aloud", "private") and apart:
            self.unsure.update(people_in(action))

    def _claim(self, tell: act.Tell, audience: Audience) -> None:
        facts: dict[Fact, Value | None] = {Fact(tell.thing, "place"): tell.spot}
        if tell.spot.relation == "in":
            facts[Fact(tell.spot.holder, "inspected")] = "yes"
        self._record("claim", audience, facts, [tell.spot] if tell.only else [], tell.person)

    def _converse(self, action: act.Discuss | act.TellWhere, occurrence: Occurrence) -> None:
        raise Unclear(f"the {self.convention} convention has only talk of where things are")

    def _read_messages(self, person: str) -> None:
        if person not in self.inbox:
            raise Unclear(f"{person} has no unread message")
        for occurrence in self.inbox.pop(person):
            assert isinstance(occurrence.action, act.Tell)
            witnesses, access, _ = everyday_audience(occurrence.action, occurrence.asides, self.scene, self.past)
            # Only this person takes it in now. The sender did so when sending, and may have learnt more since.
            own = tuple(each for each in access if each.chain[0] == person)
            others = exceptions(sorted(witnesses - {person}), "unaware")
            self._claim(occurrence.action, Audience(witnesses, own + others))
