"""What later sentences reveal about earlier ones: who was there, where it was, who noticed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from doxa.simulator.support.errors import NotUnderstood
from doxa.simulator.world.actions import (
    Aside,
    Attention,
    Carry,
    Enter,
    Event,
    Leave,
    Look,
    Place,
    Stay,
    Step,
    Talk,
    Tell,
    people_in,
)
from doxa.simulator.world.scene import UNNAMED_ROOM


@dataclass(slots=True)
class Cue:
    """An event with what the rest of the story adds to it."""

    step: int
    event: Event
    asides: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    room: str | None = None
    """The container's room, where the next sentence gives it."""


def named_rooms(steps: Sequence[Step]) -> list[str]:
    """A room is any place that a person is in, enters or leaves."""
    rooms: list[str | None] = []
    for step in steps:
        for event in step.events:
            if isinstance(event, Enter | Leave | Stay | Carry | Place):
                rooms.append(event.room)
            if isinstance(event, Leave):
                rooms.append(event.destination)
    return [room for room in dict.fromkeys(rooms) if room]


def cue_sheet(steps: Sequence[Step], rooms: frozenset[str]) -> list[Cue]:
    cues: list[Cue] = []
    described: list[Cue] = []
    for index, step in enumerate(steps):
        if step.events and not isinstance(step.events[0], Aside):
            described = []
        for event in step.events:
            cue = Cue(index, event)
            cues.append(cue)
            if isinstance(event, Aside):
                if why := _attach(event, described):
                    raise NotUnderstood(step.text, why, index + 1)
            elif isinstance(event, Place | Look | Talk):
                described.append(cue)
    for cue, following in pairwise(cues):
        first, second = cue.event, following.event
        if (
            isinstance(first, Place)
            and isinstance(second, Place)
            and second.person is None
            and second.thing == first.spot.holder
            and second.spot.holder in rooms
        ):
            cue.room = second.spot.holder
    return cues


def _attach(aside: Aside, described: list[Cue]) -> str | None:
    """Note the aside on the events just described, or say why it fits none."""
    if aside.how in ("believed", "doubted"):
        described = [cue for cue in described if isinstance(cue.event, Tell)]
    actors = {people_in(cue.event)[:1] for cue in described}
    if len(actors) != 1 or len({type(cue.event) for cue in described}) != 1:
        return "it is not clear which event this is about"
    if actors == {(aside.person,)}:
        return f"{aside.person} is the one who did it"
    for cue in described:
        cue.asides[aside.how].append(aside.person)
    return None


def openings(cues: Sequence[Cue], rooms: Sequence[str]) -> list[str]:
    """The rooms in which the story may have opened, likeliest first."""
    for cue in cues:
        if isinstance(cue.event, Place) and cue.event.person:
            break
        if isinstance(cue.event, Enter | Leave | Stay) and cue.event.room:
            return [cue.event.room]
    return [UNNAMED_ROOM, *rooms[:3]]


def present_from_start(cues: Sequence[Cue]) -> dict[str, str | None]:
    """Those whose first deed shows that they were already there, with their room if it is named."""
    present: dict[str, str | None] = {}
    met: set[str] = set()
    for cue in cues:
        event = cue.event
        newcomers = [person for person in people_in(event) if person not in met]
        met.update(newcomers)
        if isinstance(event, Stay | Leave):
            present.update(dict.fromkeys(newcomers, event.room))
        elif isinstance(event, Place | Carry | Attention) or (isinstance(event, Aside) and event.how == "missed"):
            present.update(dict.fromkeys(newcomers))
    return present
