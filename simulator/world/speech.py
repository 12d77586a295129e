"""Who hears a claim, and who believes it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from doxa.simulator.story import Access, Audience, Fact
from doxa.simulator.support.errors import Unclear
from doxa.simulator.world.actions import Tell
from doxa.simulator.world.perception import Past, exceptions
from doxa.simulator.world.scene import Scene


@dataclass(slots=True)
class Chapter:
    """One gathering in a room, and the order in which its people left."""

    room: str | None = None
    exits: dict[str, float] = field(default_factory=dict)

    @property
    def ended(self) -> bool:
        return bool(self.exits) and math.inf not in self.exits.values()

    def join(self, person: str) -> None:
        self.exits[person] = math.inf

    def leave(self, person: str) -> None:
        self.exits[person] = 1 + max((rank for rank in self.exits.values() if rank < math.inf), default=0)

    def trusts(self, listener: str, speaker: str) -> bool:
        return listener not in self.exits or self.exits[listener] < self.exits.get(speaker, 0)


def hitom_audience(tell: Tell, scene: Scene, chapter: Chapter, people: Sequence[str]) -> Audience:
    """A Hi-ToM claim reaches no chain longer than two."""
    room = scene.room_of_person.get(tell.person)
    listeners = [who for who in tell.listeners or (scene.people_at(room) if room else people) if who != tell.person]
    trusting = [who for who in listeners if chapter.trusts(who, tell.person)]
    reached = [*zip(trusting), *((who, tell.person) for who in trusting), *((tell.person, who) for who in listeners)]
    return Audience(access=(Access((tell.person,), "rejects"), *(Access(chain, "accepts") for chain in reached)))


def everyday_audience(
    tell: Tell, asides: Mapping[str, list[str]], scene: Scene, past: Past, unread: bool = False
) -> Audience:
    """The speaker assumes that every hearer believed it. A doubter takes the speaker for a liar."""
    room = scene.room_of_person.get(tell.person)
    hearers = list(tell.listeners)
    deaf = [*asides["missed"], *(hearers if unread else [])]
    if tell.channel == "aloud" and room and all(scene.room_of_person.get(who) == room for who in hearers):
        distracted = [who for who in scene.people_at(room, "distracted") if who not in hearers]
        hearers += [who for who in scene.people_at(room) + distracted if who not in (tell.person, *hearers)]
        deaf += distracted
    if not hearers:
        raise Unclear("nobody is known to be there to hear it")
    unseen = [who for who in asides["watched"] if who not in hearers]
    for who in asides["believed"] + asides["doubted"]:
        if who not in hearers + unseen:
            raise Unclear(f"the story does not show that {who} heard it")
    doubters = [
        who
        for who in hearers + unseen
        if who in asides["doubted"] or (who not in asides["believed"] and _knows_better(who, tell, scene, past))
    ]
    sincere = not tell.lie and past.belief(Fact(tell.thing, "place"), tell.person) in (None, tell.spot)
    doubters = [who for who in doubters if who not in deaf or who in unseen]
    access = (
        *exceptions((who for who in hearers if who in deaf), "unaware"),
        *exceptions((who for who in unseen if who not in doubters), "accepts"),
        *exceptions(doubters if sincere else [tell.person, *doubters], "rejects"),
        *(Access((who, tell.person), "rejects") for who in doubters),
    )
    return Audience(frozenset([tell.person, *hearers]), access)


def _knows_better(listener: str, tell: Tell, scene: Scene, past: Past) -> bool:
    room = scene.room_of_person.get(listener)
    if room and scene.spots.get(tell.thing) != tell.spot:
        sees_it = scene.room_of_thing.get(tell.thing) == room and scene.in_plain_view(tell.thing)
        bare_surface = tell.spot.relation == "on" and scene.room_of_thing.get(tell.spot.holder) == room
        sees_other_contents = tell.only and not scene.in_sight_of[listener].isdisjoint(scene.held[tell.spot.holder])
        if sees_it or bare_surface or sees_other_contents or tell.thing in scene.in_sight_of[listener]:
            return True
    # A speaker who repeats what the listener knows to be outdated brings no news.
    fact = Fact(tell.thing, "place")
    own = past.belief(fact, listener)
    return own not in (None, tell.spot) and past.belief(fact, listener, tell.person) == tell.spot
