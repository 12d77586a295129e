"""What can happen in a story, and what can be asked about it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Spot(NamedTuple):
    """Where something is: in the box, on the table, with Anne."""

    relation: str
    holder: str

    @property
    def answer(self) -> str:
        return f"with {self.holder}" if self.relation == "with" else self.holder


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
    """How a person took the event just described."""

    person: str
    how: Literal["watched", "missed", "believed", "doubted"]


Talk = Tell | Discuss | TellWhere
Event = Enter | Leave | Stay | Away | Place | Carry | Look | Label | ReadLabel | Talk | ReadMessage | Attention | Aside


@dataclass(frozen=True, slots=True)
class Step:
    text: str
    events: tuple[Event, ...]


Form = Literal["plain", "room", "container", "whether", "who"]


@dataclass(frozen=True, slots=True)
class Question:
    """What chain[0] thinks chain[1] thinks ... about a matter. An empty chain asks for reality."""

    chain: tuple[str, ...]
    matter: Literal["place", "person", "contents", "topic"]
    subject: str
    at_start: bool = False
    form: Form = "plain"
    """What is wanted of the belief: itself, its room, its container, whether it is knowledge, or who has that."""
    before: tuple[int, ...] = ()
    """The steps that tell the move before which it asks."""
    replies: tuple[str, str] = ("yes", "no")


def people_in(event: Event) -> tuple[str, ...]:
    """Everyone whom the event names, the one who acts first."""
    if isinstance(event, Enter | Leave | Stay | Away):
        return event.people
    if isinstance(event, Talk):
        return (event.person, *event.listeners)
    return () if isinstance(event, Label) or event.person is None else (event.person,)
