"""ExploreToM's rules. A thing's room and its container are separate beliefs, and all talk is believed."""

from doxa.simulator.story import Fact, Spot, Value
from doxa.simulator.support.errors import Unclear
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import people_in
from doxa.simulator.world.hindsight import Occurrence
from doxa.simulator.world.perception import witnessed
from doxa.simulator.world.rules import Rules

HEARD = "heard of it"
"""The value of a topic of talk."""


class ExploreToMRules(Rules):
    def _perform(self, occurrence: Occurrence) -> None:
        action = occurrence.action
        if isinstance(action, act.Place | act.Carry) and self.scene.held.get(action.thing):
            raise Unclear(f"under the {self.convention} convention, containers stay where they are")
        # A secret watcher sees the one action and no more.
        if not (isinstance(action, act.Aside) and action.how == "watched"):
            super()._perform(occurrence)

    def _rooms_of(self, spots: dict[str, Spot]) -> dict[Fact, Value | None]:
        rooms = self.scene.room_of_thing
        # A thing in someone's hands goes where they go, so it has no room of its own.
        return super()._rooms_of(spots) | {
            Fact(thing, "room"): None if spot.relation == "with" else Spot("in", rooms[thing])
            for thing, spot in spots.items()
        }

    def _seen_standing(self, room: str) -> list[str]:
        """Entering shows the containers, and no thing, even one that is in none."""
        return [name for name in super()._seen_standing(room) if name not in self.scene.spots]

    def _room_of_move(self, action: act.Place, person: str, occurrence: Occurrence) -> str:
        if action.room and self.scene.room_of_person.get(person) != action.room:
            raise Unclear(f"{person} does not seem to be in the {action.room}")
        if action.room and self.scene.room_of_thing.get(action.spot.holder, action.room) != action.room:
            # The sentence says where the container is, so this one is a namesake.
            self.scene.room_of_thing[action.spot.holder] = action.room
        return super()._room_of_move(action, person, occurrence)

    def _carry(self, action: act.Carry, occurrence: Occurrence) -> None:
        """Those left behind know only that it is gone. Those who see it arrive keep the container they believed in."""
        scene, spot = self.scene, Spot("in", action.room)
        place, room = Fact(action.thing, "place"), Fact(action.thing, "room")
        origin = scene.room_of_thing.get(action.thing) or scene.room_of_person.get(action.person, self.focus)
        self._act_in(action.person, origin)
        if self.unsure:
            raise Unclear(f"the story does not say whether {min(self.unsure)} sees this")
        self._record("change", self._seen_in(origin), {place: None, room: None})
        scene.put(action.thing, spot, action.room)
        self._walk([action.person], action.room, destination_known=True)
        self._record("change", witnessed([action.person]), {place: spot})
        self._record("change", self._seen_in(action.room), {room: spot})
        self.focus = action.room

    def _tell(self, action: act.Tell, occurrence: Occurrence) -> None:
        if action.lie or action.only or action.channel == "message":
            raise Unclear(f"the {self.convention} convention has no lies, messages or claims about contents")
        fact = Fact(action.thing, "room" if action.spot.holder in self.scene.rooms else "place")
        own = self.past.belief(fact, action.person)
        if isinstance(own, Spot) and own.holder != action.spot.holder:
            raise Unclear(f"{action.person} believes otherwise, and the {self.convention} convention has no lies")
        self._say(action, occurrence, fact, action.spot, private=action.channel != "aloud")

    def _converse(self, action: act.Discuss | act.TellWhere, occurrence: Occurrence) -> None:
        if isinstance(action, act.Discuss):
            self._say(action, occurrence, Fact(action.topic, "topic"), HEARD, private=bool(action.listeners))
        else:
            self._say(
                action,
                occurrence,
                Fact(action.who, "whereabouts"),
                Spot("at", action.room),
                private=bool(action.listeners),
            )

    def _say(self, action: act.Talk, occurrence: Occurrence, fact: Fact, value: Value, private: bool) -> None:
        """Private talk carries between rooms, and nobody else overhears it."""
        if occurrence.asides["doubted"]:
            raise Unclear(f"under the {self.convention} convention, everyone believes what they hear")
        for person in people_in(action):
            self._attend(act.Attention(person, "alert"))
        audience = list(people_in(action))
        deaf = list(occurrence.asides["missed"])
        if not private:
            room = self.scene.room_of_person.get(action.person)
            if room is None or self.unsure or not set(audience) <= set(self.scene.people_at(room)):
                raise Unclear("it is not clear who is there to hear it")
            deaf += self.scene.people_at(room, "distracted")
            audience = self.scene.people_at(room) + self.scene.people_at(room, "distracted")
        unseen = [who for who in occurrence.asides["watched"] if who not in audience]
        heard = witnessed([who for who in audience if who not in deaf], audience, unseen)
        self._record("claim", heard, {fact: value}, speaker=action.person)
