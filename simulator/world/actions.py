"""What people can do in a story: the grammar and the story writer both speak in these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from doxa.simulator.story import Spot
from doxa.simulator.text.answers import listed


@dataclass(frozen=True, slots=True)
class Enter:
    """People arrive. With no room, they arrive where things were last handled."""

    people: tuple[str, ...]
    room: str | None = None
    returning: bool = False


@dataclass(frozen=True, slots=True)
class Leave:
    people: tuple[str, ...]
    room: str | None = None
    destination: str | None = None


@dataclass(frozen=True, slots=True)
class Stay:
    """People are, or remain, in a room."""

    people: tuple[str, ...]
    room: str | None = None
    alone: bool = False


@dataclass(frozen=True, slots=True)
class Away:
    """People are not at the scene."""

    people: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Place:
    """A thing is put or moved by `person`, or its place is narrated."""

    thing: str
    spot: Spot
    person: str | None = None
    source: str | None = None
    secret: bool = False
    room: str | None = None
    """Where the sentence says that this happens."""


@dataclass(frozen=True, slots=True)
class Carry:
    """A person takes a thing, and whatever is in it, to another room."""

    person: str
    thing: str
    room: str


@dataclass(frozen=True, slots=True)
class Look:
    person: str
    container: str
    secret: bool = False


@dataclass(frozen=True, slots=True)
class Label:
    container: str
    says: str


@dataclass(frozen=True, slots=True)
class ReadLabel:
    person: str
    container: str


@dataclass(frozen=True, slots=True)
class Tell:
    """A claim about a thing's place. With no listeners it is made to everyone in the room."""

    person: str
    listeners: tuple[str, ...]
    thing: str
    spot: Spot
    channel: Literal["aloud", "private", "call", "message"] = "aloud"
    lie: bool = False
    only: bool = False
    """The claim is that the container holds this and nothing else."""


@dataclass(frozen=True, slots=True)
class Discuss:
    """Talk about a topic: in private to the listeners or, with none, to everyone in the room."""

    person: str
    listeners: tuple[str, ...]
    topic: str


@dataclass(frozen=True, slots=True)
class TellWhere:
    """A claim about the room that `who` is in, heard as a `Discuss` is."""

    person: str
    listeners: tuple[str, ...]
    who: str
    room: str


@dataclass(frozen=True, slots=True)
class ReadMessage:
    person: str


@dataclass(frozen=True, slots=True)
class Attention:
    """Others know that a sleeper sees nothing, but think that a distracted person sees."""

    person: str
    state: Literal["asleep", "distracted", "alert"]


@dataclass(frozen=True, slots=True)
class Aside:
    """How a person took the action just described."""

    person: str
    how: Literal["watched", "missed", "believed", "doubted"]


Talk = Tell | Discuss | TellWhere
Action = Enter | Leave | Stay | Away | Place | Carry | Look | Label | ReadLabel | Talk | ReadMessage | Attention | Aside


@dataclass(frozen=True, slots=True)
class Step:
    text: str
    actions: tuple[Action, ...]


def rooms_in(action: Action) -> list[str]:
    if not isinstance(action, (Enter, Leave, Stay, Carry, Place)):
        return []
    return [room for room in (action.room, action.destination if isinstance(action, Leave) else None) if room]


def people_in(action: Action) -> tuple[str, ...]:
    """Everyone whom the action names, the one who acts first."""
    if isinstance(action, (Enter, Leave, Stay, Away)):
        return action.people
    if isinstance(action, Talk):
        return (action.person, *action.listeners)
    return () if isinstance(action, Label) or action.person is None else (action.person,)


_ASIDES = {"watched": "sees that", "missed": "misses that", "believed": "believes that", "doubted": "doubts that"}


def paraphrase(step: Step) -> str:
    """How the sentence was read, so that a user can check it."""
    return "; ".join(map(_words, step.actions)) or "changes nothing"


def _words(action: Action) -> str:
    match action:
        case Enter(people, room):
            return f"{listed(people)} in" + (f"to the {room}" if room else "")
        case Leave(people, room, destination):
            return (
                f"{listed(people)} out" + f" of the {room}" * bool(room) + f" to the {destination}" * bool(destination)
            )
        case Stay(people, room):
            return f"{listed(people)} {f'in the {room}' if room else 'present'}"
        case Away(people):
            return f"{listed(people)} away"
        case Place(thing, spot, person):
            placed = f"the {thing} {_spot(spot)}"
            return f"{person} {'secretly ' * action.secret}puts {placed}" if person else placed
        case Carry(person, thing, room):
            return f"{person} carries the {thing} to the {room}"
        case Look(person, container):
            return f"{person} {'secretly ' * action.secret}looks in the {container}"
        case Label(container, says):
            return f"the {container} is labelled {says}"
        case ReadLabel(person, container):
            return f"{person} reads the label of the {container}"
        case Tell(person, listeners, thing, spot):
            verb = "lies to" if action.lie else "writes to" if action.channel == "message" else "tells"
            return f"{person} {verb} {_hearers(listeners)}: the {thing} {_spot(spot)}"
        case TellWhere(person, listeners, who, room):
            return f"{person} tells {_hearers(listeners)}: {who} in the {room}"
        case Discuss(person, listeners, topic):
            return f"{person} tells {_hearers(listeners)} about {topic}"
        case ReadMessage(person):
            return f"{person} reads the message"
        case Attention(person, state):
            return f"{person} {state}"
        case Aside(person, how):
            return f"{person} {_ASIDES[how]}"


def _spot(spot: Spot) -> str:
    return spot.answer if spot.relation == "with" else f"{spot.relation} the {spot.holder}"


def _hearers(listeners: Sequence[str]) -> str:
    return listed(listeners) if listeners else "those present"
