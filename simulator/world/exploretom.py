"""ExploreToM's rules. A thing's room and its container are separate beliefs, and all talk is believed."""

from doxa.simulator.belief.timeline import HEARD
from doxa.simulator.support.errors import Unclear
from doxa.simulator.updates import Fact, Update, Value, View, witnessed
from doxa.simulator.world import actions as ev
from doxa.simulator.world.actions import Spot, people_in
from doxa.simulator.world.hindsight import Cue
from doxa.simulator.world.performance import Performance


class ExploreToMPerformance(Performance):
    def _perform(self, cue: Cue) -> None:
        event = cue.event
        if isinstance(event, ev.Place | ev.Carry) and self.scene.held.get(event.thing):
            raise Unclear(f"under the {self.convention} convention, containers stay where they are")
        # A secret watcher sees the one action and no more.
        if not (isinstance(event, ev.Aside) and event.how == "watched"):
            super()._perform(cue)

    def _rooms_of(self, spots: dict[str, Spot]) -> dict[Fact, Value | None]:
        rooms = self.scene.room_of_thing
        # A thing in someone's hands goes where they go, so it has no room of its own.
        return super()._rooms_of(spots) | {
            Fact("room", thing): None if spot.relation == "with" else Spot("in", rooms[thing])
            for thing, spot in spots.items()
        }

    def _seen_standing(self, room: str) -> list[str]:
        """Entering shows the containers, and no thing, even one that is in none."""
        return [name for name in super()._seen_standing(room) if name not in self.scene.spots]

    def _room_of_move(self, event: ev.Place, person: str, cue: Cue) -> str:
        if event.room and self.scene.room_of_person.get(person) != event.room:
            raise Unclear(f"{person} does not seem to be in the {event.room}")
        if event.room and self.scene.room_of_thing.get(event.spot.holder, event.room) != event.room:
            # The sentence says where the container is, so this one is a namesake.
            self.scene.room_of_thing[event.spot.holder] = event.room
        return super()._room_of_move(event, person, cue)

    def _carry(self, event: ev.Carry, cue: Cue) -> None:
        """Those left behind know only that it is gone. Those who see it arrive keep the container they believed in."""
        scene, spot = self.scene, Spot("in", event.room)
        place, room = Fact("place", event.thing), Fact("room", event.thing)
        origin = scene.room_of_thing.get(event.thing) or scene.room_of_person.get(event.person, self.focus)
        self._act_in(event.person, origin)
        if self.unsure:
            raise Unclear(f"the story does not say whether {min(self.unsure)} sees this")
        self.past.append(Update(self._seen_in(origin), {place: None, room: None}))
        scene.put(event.thing, spot, event.room)
        self._walk([event.person], event.room, destination_known=True)
        self.past += [Update(witnessed([event.person]), {place: spot}), Update(self._seen_in(event.room), {room: spot})]
        self.focus = event.room

    def _tell(self, event: ev.Tell, cue: Cue) -> None:
        if event.lie or event.only or event.channel == "message":
            raise Unclear(f"the {self.convention} convention has no lies, messages or claims about contents")
        fact = Fact("room" if event.spot.holder in self.scene.rooms else "place", event.thing)
        own = self.past.belief(fact, event.person)
        if isinstance(own, Spot) and own.holder != event.spot.holder:
            raise Unclear(f"{event.person} believes otherwise, and the {self.convention} convention has no lies")
        self._say(event, cue, fact, event.spot, private=event.channel != "aloud")

    def _converse(self, event: ev.Discuss | ev.TellWhere, cue: Cue) -> None:
        if isinstance(event, ev.Discuss):
            self._say(event, cue, Fact("topic", event.topic), HEARD, private=bool(event.listeners))
        else:
            self._say(event, cue, Fact("person", event.who), Spot("at", event.room), private=bool(event.listeners))

    def _say(self, event: ev.Talk, cue: Cue, fact: Fact, value: Value, private: bool) -> None:
        """Private talk carries between rooms, and nobody else overhears it."""
        if cue.asides["doubted"]:
            raise Unclear(f"under the {self.convention} convention, everyone believes what they hear")
        for person in people_in(event):
            self._attend(ev.Attention(person, "alert"))
        audience = list(people_in(event))
        deaf = list(cue.asides["missed"])
        if not private:
            room = self.scene.room_of_person.get(event.person)
            if room is None or self.unsure or not set(audience) <= set(self.scene.people_at(room)):
                raise Unclear("it is not clear who is there to hear it")
            deaf += self.scene.people_at(room, "distracted")
            audience = self.scene.people_at(room) + self.scene.people_at(room, "distracted")
        unseen = [who for who in cue.asides["watched"] if who not in audience]
        heard = witnessed([who for who in audience if who not in deaf], audience, unseen)
        self.past.append(Update(View(False, heard.others), {fact: value}))
