"""What later sentences reveal about earlier ones: who was there, where it was, who noticed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from doxa.simulator.belief.beliefs import UNNAMED_ROOM
from doxa.simulator.support.errors import NotUnderstood
from doxa.simulator.world.actions import (
    Action,
    Aside,
    Attention,
    Carry,
    Enter,
    Leave,
    Look,
    Place,
    Stay,
    Step,
    Talk,
    Tell,
    people_in,
    rooms_in,
)


@dataclass(slots=True)
class Occurrence:
    """An action with what the rest of the story adds to it."""

    step: int
    action: Action
    asides: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    room: str | None = None
    """The container's room, where the next sentence gives it."""


def named_rooms(steps: Sequence[Step]) -> list[str]:
    """A room is any place that a person is in, enters or leaves."""
    return list(dict.fromkeys(room for step in steps for action in step.actions for room in rooms_in(action)))


def with_hindsight(steps: Sequence[Step], rooms: frozenset[str]) -> list[Occurrence]:
    occurrences: list[Occurrence] = []
    described: list[Occurrence] = []
    for index, step in enumerate(steps):
        if step.actions and not isinstance(step.actions[0], Aside):
            described = []
        for action in step.actions:
            occurrence = Occurrence(index, action)
            occurrences.append(occurrence)
            if isinstance(action, Aside):
                if why := _attach(action, described):
                    raise NotUnderstood(step.text, why, index + 1)
            elif isinstance(action, Place | Look | Talk):
                described.append(occurrence)
    for occurrence, following in pairwise(occurrences):
        first, second = occurrence.action, following.action
        if (
            isinstance(first, Place)
            and isinstance(second, Place)
            and second.person is None
            and second.thing == first.spot.holder
            and second.spot.holder in rooms
        ):
            occurrence.room = second.spot.holder
    return occurrences


def _attach(aside: Aside, described: list[Occurrence]) -> str | None:
    """Note the aside on the actions just described, or say why it fits none."""
    if aside.how in ("believed", "doubted"):
        described = [occurrence for occurrence in described if isinstance(occurrence.action, Tell)]
    actors = {people_in(occurrence.action)[:1] for occurrence in described}
    if len(actors) != 1 or len({type(occurrence.action) for occurrence in described}) != 1:
        return "it is not clear which event this is about"
    if actors == {(aside.person,)}:
        return f"{aside.person} is the one who did it"
    for occurrence in described:
        occurrence.asides[aside.how].append(aside.person)
    return None


def openings(occurrences: Sequence[Occurrence], rooms: Sequence[str]) -> list[str]:
    """The rooms in which the story may have opened, likeliest first."""
    for occurrence in occurrences:
        if isinstance(occurrence.action, Place) and occurrence.action.person:
            break
        if isinstance(occurrence.action, Enter | Leave | Stay) and occurrence.action.room:
            return [occurrence.action.room]
    return [UNNAMED_ROOM, *rooms[:3]]


def present_from_start(occurrences: Sequence[Occurrence]) -> dict[str, str | None]:
    """Those whose first action shows that they were already there, with their room if it is named."""
    present: dict[str, str | None] = {}
    met: set[str] = set()
    for occurrence in occurrences:
        action = occurrence.action
        newcomers = [person for person in people_in(action) if person not in met]
        met.update(newcomers)
        if isinstance(action, Stay | Leave):
            present.update(dict.fromkeys(newcomers, action.room))
        elif isinstance(action, Place | Carry | Attention) or (isinstance(action, Aside) and action.how == "missed"):
            present.update(dict.fromkeys(newcomers))
    return present
