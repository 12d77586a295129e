"""A beat is one clause of a story: its event, and what its wording needs."""

from dataclasses import dataclass, field
from random import Random

from doxa.simulator.synthetic.cast import Cast
from doxa.simulator.text.vocabulary import ANIMALS
from doxa.simulator.world.actions import Event, Place, Spot, Tell


@dataclass(frozen=True, slots=True)
class Beat:
    kind: str
    event: Event | None
    subject: tuple[str, ...] = ()
    slots: dict[str, str] = field(default_factory=dict)
    others: tuple[str, ...] = ()


def placing(rng: Random, event: Place, moved: bool) -> Beat:
    slots = {"T": event.thing, "H": event.spot.holder, "in": event.spot.relation, "S": event.source or ""}
    if event.person is None:
        return Beat("narrate", event, (), slots)
    if event.secret:
        kind = "move secretly"
    elif event.source:
        kind = "move from"
    elif not moved:
        kind = "put"
    else:
        kind = "move to" if event.spot.relation in ("in", "on") and rng.random() < 0.65 else "move"
    return Beat(kind, event, (event.person,), slots)


def locating(rng: Random, holder: str, room: str) -> Beat:
    return placing(rng, Place(holder, Spot("in", room)), moved=False)


def telling(event: Tell) -> Beat:
    if event.only:
        kind = "tell contents"
    elif event.lie:
        kind = "lie"
    else:
        kind = f"tell {event.channel}" if event.listeners else "announce"
    slots = {"T": event.thing, "H": event.spot.holder, "C": event.spot.holder, "in": event.spot.relation}
    return Beat(kind, event, (event.person,), slots, event.listeners)


def idling(rng: Random, cast: Cast) -> Beat:
    """A clause that changes nothing."""
    subject = (rng.choice(cast.people),)
    kind = rng.choices(["taste", "trifle", "scenery"], [5, 4, 1])[0]
    if kind == "scenery":
        return Beat(kind, None)
    nouns = cast.spare_things + (cast.things + cast.containers if kind == "taste" else [])
    return Beat(kind, None, subject, {"T": rng.choice(nouns), "X": rng.choice(ANIMALS)})
