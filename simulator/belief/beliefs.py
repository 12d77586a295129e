"""What one chain believes at one moment, including what follows from where things are.

Any fact can be asked for. These attributes also work together, so that a box has contents and a key has a room:

    place        where a thing is, as a `Spot`
    whereabouts  the room that a person is in
    room         the room that a container was seen in
    label        what a container's label says
    inspected    that a container's inside was seen or told of
"""

from typing import NamedTuple

from doxa.simulator.belief.timeline import Belief, Moment, Timeline
from doxa.simulator.convention import Convention
from doxa.simulator.story import Chain, Event, Fact, Spot, value_words
from doxa.simulator.support.errors import Unclear
from doxa.simulator.text import lexicon
from doxa.simulator.text.answers import NOTHING

UNNAMED_ROOM = "room"


class Beliefs(NamedTuple):
    """A method raises `Unclear` where the story gives no sure answer."""

    timeline: Timeline
    chain: Chain
    moment: Moment
    evidence: list[Event]
    """Gains the event behind each belief that is looked up."""

    def of(self, person: str) -> "Beliefs":
        """What this chain thinks that the person believes."""
        return self._replace(chain=(*self.chain, person))

    def about(self, fact: Fact) -> Belief:
        belief = self.timeline.belief(fact, self.chain, self.moment)
        if belief.formed:
            self.evidence.append(belief.formed)
        return belief

    def words(self, fact: Fact) -> str | None:
        """The believed value as an answer, or None if there is no belief."""
        if words := value_words(self.about(fact).value):
            return words
        if fact.attribute == "contents":
            return self._contents(fact.subject)
        if fact.attribute == "place" and self.chain:
            labelled = (label.subject for label in self.timeline.facts_with(fact.subject) if label.attribute == "label")
            return next((container for container in labelled if self._label(container) == fact.subject), None)
        return None

    def spot(self, subject: str, attribute: str = "place") -> Spot | None:
        value = self.about(Fact(subject, attribute)).value
        return value if isinstance(value, Spot) else None

    def path(self, thing: str) -> list[Spot]:
        """The thing's spot, then its holder's, and so on outwards."""
        path: list[Spot] = []
        while (spot := self.spot(thing)) and spot not in path:
            path.append(spot)
            thing = spot.holder
        return path

    def container(self, thing: str) -> str | None:
        spot = self.spot(thing)
        if spot is None and self.spot(thing, "room") is None:
            return None
        if spot is None or spot.relation != "in" or self._is_room(spot.holder):
            raise Unclear(f"the {thing} is not known to be in a container")
        return spot.holder

    def room(self, thing: str) -> str | None:
        if thing in self.timeline.namesakes:
            raise Unclear(f"more than one room has a {thing}")
        path, seen, convention = self.path(thing), self.spot(thing, "room"), self.timeline.story.convention
        separate = convention is Convention.EXPLORETOM and seen and seen.relation == "in"
        room = seen.holder if seen and separate else self._outermost_room(thing, path)
        if room is None and not path:
            return None
        if room is None or room == UNNAMED_ROOM or not self._is_room(room):
            raise Unclear("the story does not say which room that is")
        for spot in path if convention is Convention.EVERYDAY else ():
            if lexicon.belongs_elsewhere(spot.holder, room) or lexicon.head(spot.holder) in lexicon.WORN:
                raise Unclear(f"it is not clear whether the {spot.holder} is in the {room}")
        return room

    def container_or_room(self, thing: str) -> str | None:
        """Under ExploreToM a chain may know the room alone, or hold a room and a container that do not fit."""
        spot, room = self.spot(thing), self.spot(thing, "room")
        if spot is None or self._is_room(spot.holder):
            return room.holder if room else spot and spot.holder
        around = self.spot(spot.holder, "room")
        if room and around and room.holder != around.holder:
            raise Unclear(
                'the room and the container that are believed in disagree; ask "in which room" or "container"'
            )
        return spot.answer

    def _contents(self, container: str) -> str | None:
        inside = Spot("in", container)
        things = [fact.subject for fact in self.timeline.facts_with(inside) if self.about(fact).value == inside]
        return " and ".join(dict.fromkeys(things)) or (
            NOTHING if self._inspected(container) else self._label(container)
        )

    def _label(self, container: str) -> str | None:
        """What the chain takes from the label, which yields to looking and to being told."""
        if not self.chain or self._inspected(container):
            return None
        return value_words(self.about(Fact(container, "label")).value)

    def _inspected(self, container: str) -> bool:
        return bool(self.about(Fact(container, "inspected")).value)

    def _is_room(self, name: str) -> bool:
        return name in self.timeline.rooms or lexicon.is_room(name)

    def _outermost_room(self, thing: str, path: list[Spot]) -> str | None:
        if room := next((spot.holder for spot in path if self._is_room(spot.holder)), None):
            return room
        holder, carried = path[-1].holder if path else thing, bool(path) and path[-1].relation == "with"
        if not carried and self.timeline.ever_believed(Fact(holder, "place"), self.chain, self.moment):
            # Its place was known and is no longer, so the room that it was seen in is out of date too.
            return None
        if holder in self.timeline.namesakes:
            raise Unclear(f"more than one room has a {holder}")
        seen = self.spot(holder, "whereabouts" if carried else "room")
        return seen.holder if seen else None


def doubt_of_knowledge(judge: Beliefs, person: str, fact: Fact) -> str | None:
    """Why it is too close to call whether the person knows the fact: they are right by luck, or only in part."""
    knower, partly = judge.of(person), f"{person} is right only in part, or by luck"
    truth, belief = judge.about(fact), knower.about(fact)
    lucky = bool(truth.formed and belief.confirmed and truth.formed.time > belief.confirmed.time)
    if fact.attribute != "place" or isinstance(truth.value, str):
        return partly if lucky and belief.value == truth.value else None

    thing = fact.subject
    believed, real = knower.path(thing), judge.path(thing)
    if not real:
        whose = f"{judge.chain[-1]} has no belief about" if judge.chain else "the story does not say"
        return f"{whose} where the {thing} is"
    bearer = real[-1].holder if real[-1].relation == "with" and real[-1].holder != person else None
    last_seen = bearer and knower.spot(bearer, "whereabouts")
    lost_track = bearer is not None and (last_seen is None or last_seen != judge.spot(bearer, "whereabouts"))
    if believed == real and not lucky and not lost_track:
        return None
    seen = knower.spot(thing, "room")
    guess = believed[0].holder if believed else knower.words(fact) or (seen and seen.holder)
    right = [spot.holder for spot in (*real, judge.spot(real[-1].holder, "room")) if spot]
    # ExploreToM can leave someone with the right room and an outdated container.
    return partly if guess in right or (seen is not None and seen.holder == real[0].holder) else None
