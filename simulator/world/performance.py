"""Plays each event in turn, and records what it shows to whom."""

from collections.abc import Sequence

from doxa.simulator.belief.timeline import Timeline
from doxa.simulator.convention import Convention
from doxa.simulator.support.errors import NotUnderstood, Unclear
from doxa.simulator.updates import Fact, Update, View
from doxa.simulator.world import actions as ev
from doxa.simulator.world.actions import Spot, Step, people_in
from doxa.simulator.world.hindsight import Cue
from doxa.simulator.world.presence import Presence
from doxa.simulator.world.scene import UNNAMED_ROOM
from doxa.simulator.world.speech import claim_update, everyday_view, hitom_view


class Performance(Presence):
    def __init__(self, cues: Sequence[Cue], convention: Convention, rooms: frozenset[str], opening: str) -> None:
        super().__init__(cues, convention, rooms, opening)
        self.narrated_in_company: set[str] = set()
        self.inbox: dict[str, list[Cue]] = {}

    def play(self, steps: Sequence[Step]) -> Timeline:
        updates: list[list[Update]] = [[] for _ in steps]
        for room in dict.fromkeys(self.scene.room_of_person.values()):
            self._look_around(room)
        recorded = 0
        for cue in self.cues:
            try:
                self._perform(cue)
            except Unclear as why:
                raise NotUnderstood(steps[cue.step].text, str(why), cue.step + 1) from None
            updates[cue.step] += self.past[recorded:]
            recorded = len(self.past)
        return Timeline(updates, self.people, self.scene.rooms)

    def _perform(self, cue: Cue) -> None:
        match event := cue.event:
            case ev.Enter():
                self._enter(event)
            case ev.Leave():
                self._leave(event)
            case ev.Stay():
                self._stay(event)
            case ev.Away():
                self._away(event)
            case ev.Place():
                self._place(event, cue)
            case ev.Carry():
                self._carry(event, cue)
            case ev.Look():
                self._look(event, cue)
            case ev.Label():
                self._label(event)
            case ev.ReadLabel():
                self._read_label(event)
            case ev.Tell():
                self._tell(event, cue)
            case ev.Discuss() | ev.TellWhere():
                self._converse(event, cue)
            case ev.ReadMessage():
                self._read_messages(event.person)
            case ev.Attention():
                self._attend(event)
            case ev.Aside(how="watched"):
                # They may well go on watching, and the story does not say.
                if self.scene.room_of_person.get(event.person) != self.scene_of_action:
                    self.unsure.add(event.person)

    # Things

    def _place(self, event: ev.Place, cue: Cue) -> None:
        scene = self.scene
        before = scene.spots.get(event.thing)
        if event.source and (before is None or before.holder != event.source):
            raise Unclear(f"the {event.thing} was not there")
        room = self._room_of_move(event, event.person, cue) if event.person else self._room_of_narration(event, cue)
        destination = event.spot.holder if event.spot.holder in scene.rooms else room
        scene.put(event.thing, event.spot, destination)
        if event.person or not self.convention.rooms_share_container_names:
            scene.bring_along(event.thing, destination)
        opened = [spot.holder for spot in (before, event.spot) if spot and spot.relation == "in"]
        self._show(cue, room, {event.thing: event.spot}, event.person if event.secret else None, opened)
        if destination != room:
            if scene.people_at(destination):
                raise Unclear(f"the story does not say whether those in the {destination} see this")
            self.unsure.update(people_in(event))
        self.focus = self.scene_of_action = room
        self._open_chapter(room)

    def _room_of_move(self, event: ev.Place, person: str, cue: Cue) -> str:
        scene = self.scene
        room = scene.room_of_thing.get(event.thing)
        if room is None:
            room = scene.room_of_person.get(person) or scene.room_of_thing.get(event.spot.holder, self.focus)
            if person in self.presumed and room != UNNAMED_ROOM and set(scene.people_at(room)) - self.presumed:
                raise Unclear(f"the story does not say whether {person} is in the {room}")
        self._act_in(person, room)
        self._check_hides_nothing(event.thing)
        target = cue.room or scene.room_of_thing.get(event.spot.holder, room)
        if target != room and not self.convention.rooms_share_container_names:
            raise Unclear(f"the {event.spot.holder} seems to be in another room")
        return room

    def _room_of_narration(self, event: ev.Place, cue: Cue) -> str:
        scene, holder = self.scene, event.spot.holder
        known = None if self.convention.rooms_share_container_names else scene.room_of_thing.get(holder)
        room = holder if holder in scene.rooms else cue.room or known or self.focus
        if not self.convention.entering_reveals_all:
            if scene.spots.get(event.thing, event.spot) != event.spot:
                raise Unclear(f"the story does not say how the {event.thing} got there, or who saw it")
            if room not in scene.room_of_person.values() and scene.people_at(self.focus):
                raise Unclear("the story does not say who knows this")
            if scene.people_at(room):
                self.narrated_in_company.add(holder)
        return room

    def _carry(self, event: ev.Carry, cue: Cue) -> None:
        origin = self.scene.room_of_thing.get(event.thing) or self.scene.room_of_person.get(event.person, self.focus)
        self._act_in(event.person, origin)
        self._check_hides_nothing(event.thing)
        spots = {event.thing: Spot("in", event.room)}
        before = self.scene.spots.get(event.thing)
        self._show(cue, origin, spots, None, [before.holder] if before and before.relation == "in" else [])
        self._walk([event.person], event.room, destination_known=True)
        self.scene.put(event.thing, spots[event.thing], event.room)
        self.scene.bring_along(event.thing, event.room)
        self._show(cue, event.room, spots, None, [])
        self.focus = event.room

    def _check_hides_nothing(self, moved: str) -> None:
        """What is in or on a thing goes with it. What is under or behind it would be left, at no named place."""
        for thing in sorted(self.scene.held[moved]):
            if (relation := self.scene.spots[thing].relation) in ("under", "behind"):
                raise Unclear(f"it does not say what becomes of the {thing} {relation} the {moved}")

    def _at_container(self, person: str, container: str) -> str:
        room = self.scene.room_of_thing.get(container) or self.scene.room_of_person.get(person, self.focus)
        self._act_in(person, room)
        return room

    def _look(self, event: ev.Look, cue: Cue) -> None:
        room = self._at_container(event.person, event.container)
        inside = Spot("in", event.container)
        found = {
            thing: inside for thing in sorted(self.scene.held[event.container]) if self.scene.spots[thing] == inside
        }
        self._show(cue, room, found, event.person if event.secret else None, [event.container])

    def _label(self, event: ev.Label) -> None:
        if event.container in self.narrated_in_company:
            raise Unclear(f"the story does not say whether those present have seen inside the {event.container}")
        self.scene.labels[event.container] = event.says

    def _read_label(self, event: ev.ReadLabel) -> None:
        if event.container not in self.scene.labels:
            raise Unclear("the story has not said what the label says")
        room = self._at_container(event.person, event.container)
        self.past.append(
            Update(self._seen_in(room), {Fact("label", event.container): self.scene.labels[event.container]})
        )

    # Talk

    def _tell(self, event: ev.Tell, cue: Cue) -> None:
        if not self.convention.has_talk:
            raise Unclear(f"the {self.convention} convention has no talk")
        if self.convention.trusts_by_exit_order:
            if event.channel == "message" or any(cue.asides.values()):
                raise Unclear(f"under the {self.convention} convention, exit order alone decides who is believed")
            self.past.append(claim_update(event, hitom_view(event, self.scene, self.chapter, self.people)))
            return
        written = event.channel == "message"
        for person in [event.person] if written else people_in(event):
            self._attend(ev.Attention(person, "alert"))
        unread = written and not (cue.asides["believed"] or cue.asides["doubted"])
        self.past.append(claim_update(event, everyday_view(event, cue.asides, self.scene, self.past, unread)))
        for listener in event.listeners if unread else ():
            self.inbox.setdefault(listener, []).append(cue)
        rooms = {self.scene.room_of_person.get(person) for person in people_in(event)}
        apart = len(rooms) > 1 or (rooms == {None} and not self.visited.keys().isdisjoint(event.listeners))
        if event.channel in ("aloud", "private") and apart:
            self.unsure.update(people_in(event))

    def _converse(self, event: ev.Discuss | ev.TellWhere, cue: Cue) -> None:
        raise Unclear(f"the {self.convention} convention has only talk of where things are")

    def _read_messages(self, person: str) -> None:
        if person not in self.inbox:
            raise Unclear(f"{person} has no unread message")
        for cue in self.inbox.pop(person):
            assert isinstance(cue.event, ev.Tell)
            view = everyday_view(cue.event, cue.asides, self.scene, self.past)
            # The sender formed their view when sending, and may have learnt more since.
            self.past.append(claim_update(cue.event, View(False, {person: view.of(person)})))
