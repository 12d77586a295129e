"""A story's cast and plot points, and the plots that have a set shape: gatherings, and mislabelled containers."""

from dataclasses import dataclass, field
from random import Random

from doxa.simulator.convention import Convention
from doxa.simulator.story import Spot
from doxa.simulator.text.vocabulary import ANIMALS, MODIFIERS, Bank
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import Action, Place, Tell


@dataclass(frozen=True, slots=True)
class Cast:
    people: list[str]
    women: frozenset[str]
    things: list[str]
    spare_things: list[str]
    """Things that are only mentioned in passing."""
    containers: list[str]
    surfaces: list[str]
    rooms: list[str]

    def spot(self, rng: Random, holders: list[str]) -> Spot:
        holder = rng.choice(holders)
        if holder not in self.surfaces:
            return Spot("in", holder)
        return Spot(rng.choices(["on", "under", "behind"], [8, 1, 1])[0], holder)


def draw_cast(rng: Random, bank: Bank, people: int, things: int, containers: int, surfaces: int) -> Cast:
    glue = "_" if rng.random() < 0.3 else " "
    heads: set[str] = set()

    def nouns(pool: list[str], count: int) -> list[str]:
        # Two nouns with one head, such as "table" and "side table", might be one thing.
        drawn: list[str] = []
        for noun in rng.sample(pool, min(len(pool), count + 3)):
            if (head := noun.rsplit(" ", 1)[-1]) not in heads and len(drawn) < count:
                heads.add(head)
                drawn.append(noun.replace(" ", glue))
        return drawn

    if rng.random() < 0.35:
        plain = [noun for noun in bank.containers if " " not in noun]
        kinds = nouns(plain, containers // 2 + 1)
        boxes = rng.sample([f"{word}{glue}{kind}" for word in rng.sample(MODIFIERS, 3) for kind in kinds], containers)
    else:
        boxes = nouns(bank.containers, containers)
    names = rng.sample(bank.women + bank.men, people)
    objects = nouns(bank.things, things + 3)
    women = frozenset(name for name in names if name in bank.women)
    return Cast(
        names, women, objects[:things], objects[things:], boxes, nouns(bank.surfaces, surfaces), nouns(bank.rooms, 4)
    )


@dataclass(frozen=True, slots=True)
class PlotPoint:
    """One clause of a story: its action, and what its wording needs."""

    kind: str
    action: Action | None
    subject: tuple[str, ...] = ()
    slots: dict[str, str] = field(default_factory=dict)
    others: tuple[str, ...] = ()


def placing(rng: Random, action: Place, moved: bool) -> PlotPoint:
    slots = {"T": action.thing, "H": action.spot.holder, "in": action.spot.relation, "S": action.source or ""}
    if action.person is None:
        return PlotPoint("narrate", action, (), slots)
    if action.secret:
        kind = "move secretly"
    elif action.source:
        kind = "move from"
    elif not moved:
        kind = "put"
    else:
        kind = "move to" if action.spot.relation in ("in", "on") and rng.random() < 0.65 else "move"
    return PlotPoint(kind, action, (action.person,), slots)


def locating(rng: Random, holder: str, room: str) -> PlotPoint:
    return placing(rng, Place(holder, Spot("in", room)), moved=False)


def claiming(action: Tell) -> PlotPoint:
    if action.only:
        kind = "tell contents"
    elif action.lie:
        kind = "lie"
    else:
        kind = f"tell {action.channel}" if action.listeners else "announce"
    slots = {"T": action.thing, "H": action.spot.holder, "C": action.spot.holder, "in": action.spot.relation}
    return PlotPoint(kind, action, (action.person,), slots, action.listeners)


def idling(rng: Random, cast: Cast) -> PlotPoint:
    """A clause that changes nothing."""
    subject = (rng.choice(cast.people),)
    kind = rng.choices(["taste", "trifle", "scenery"], [5, 4, 1])[0]
    if kind == "scenery":
        return PlotPoint(kind, None)
    nouns = cast.spare_things + (cast.things + cast.containers if kind == "taste" else [])
    return PlotPoint(kind, None, subject, {"T": rng.choice(nouns), "X": rng.choice(ANIMALS)})


Plot = tuple[Cast, list[PlotPoint]]


def gatherings(rng: Random, bank: Bank, convention: Convention) -> Plot:
    """In each chapter a group meets, moves a thing about, leaves, and talks elsewhere."""
    chapters = rng.choices([1, 2, 3, 4], [8, 5, 4, 1])[0]
    cast = draw_cast(rng, bank, rng.randint(3, 6), chapters, rng.randint(4, 5 + 2 * chapters), rng.choice([0, 0, 1]))
    lobby, *rooms = cast.rooms
    holders = cast.containers + cast.surfaces
    sites: dict[str, str] = {}
    placed: dict[str, tuple[str, Spot]] = {}
    points: list[PlotPoint] = []

    def spot_at(room: str) -> Spot:
        free = [h for h in holders if convention.rooms_share_container_names or sites.get(h, room) == room]
        spot = cast.spot(rng, rng.sample(free or holders, min(len(free or holders), 4)))
        sites[spot.holder] = room
        return spot

    for chapter in range(chapters):
        size = len(cast.people) if chapter == 0 and rng.random() < 0.7 else rng.randint(2, len(cast.people))
        group = rng.sample(cast.people, size)
        room = rng.choice(rooms)
        thing = rng.choice(cast.things[: chapter + 1]) if rng.random() < 0.2 else cast.things[chapter]
        if thing in placed and (convention is not Convention.HITOM or rng.random() < 0.7):
            room, spot = placed[thing]
        else:
            spot = spot_at(room)
        points.append(PlotPoint("enter", act.Enter(tuple(group), room), tuple(group), {"R": room}))
        points.append(placing(rng, act.Place(thing, spot), moved=False))
        for person in group if rng.random() < 0.6 else rng.sample(group, size):
            luck = rng.random()
            if luck < 0.5:
                spot = spot_at(room)
                points.append(placing(rng, act.Place(thing, spot, person), moved=True))
            elif luck < 0.85:
                points.append(PlotPoint("stay", act.Stay((person,), room), (person,), {"R": room}))
            points.append(PlotPoint("leave room", act.Leave((person,), room), (person,), {"R": room}))
        placed[thing] = room, spot
        if chapter == chapters - 1 and rng.random() < 0.15:
            break
        meeting = tuple(cast.people if rng.random() < 0.15 else group)
        points.append(PlotPoint("enter", act.Enter(meeting, lobby), meeting, {"R": lobby}))
        for _ in range(rng.choice([0, 1, 2, 2, 3]) if convention.has_talk else 0):
            speaker, listener = rng.sample(meeting, 2)
            topic = thing if rng.random() < 0.9 else rng.choice(list(placed))
            claim = spot if rng.random() < 0.25 else cast.spot(rng, holders)
            private = rng.random() < 0.5
            points.append(
                claiming(act.Tell(speaker, (listener,) * private, topic, claim, "private" if private else "aloud"))
            )
    for _ in range(rng.randint(0, 2 + chapters)):
        points.insert(rng.randint(1, len(points)), idling(rng, cast))
    return cast, points


def mislabelling(rng: Random, bank: Bank, convention: Convention) -> Plot:
    """People come upon a container, and read its label, look inside or are told about it."""
    cast = draw_cast(rng, bank, rng.randint(1, 4), 3, 2, 0)
    box, other = cast.containers
    thing = cast.things[0]
    says = rng.choice(cast.things)
    points = [
        PlotPoint("fill", act.Place(thing, Spot("in", box)), (), {"C": box, "T": thing}),
        PlotPoint("label", act.Label(box, says), (), {"C": box, "T": says}),
    ]
    here: list[str] = []
    for _ in range(rng.randint(2, 4 + 2 * len(cast.people))):
        person = rng.choice(cast.people)
        subject, slots, luck = (person,), {"C": box}, rng.random()
        if person not in here:
            here.append(person)
            points.append(PlotPoint(rng.choice(["find", "find", "arrive"]), act.Enter(subject), subject, slots))
        elif luck < 0.35:
            points.append(PlotPoint("read label", act.ReadLabel(person, box), subject, slots))
        elif luck < 0.5:
            secret = len(here) > 1 and rng.random() < 0.4
            points.append(
                PlotPoint("look secretly" if secret else "look", act.Look(person, box, secret), subject, slots)
            )
        elif luck < 0.62:
            points.append(PlotPoint("not look", None, subject, slots))
        elif luck < 0.78:
            here.remove(person)
            points.append(PlotPoint("leave", act.Leave(subject), subject))
        elif luck < 0.9 and len(here) > 1:
            listener = rng.choice([who for who in here if who != person])
            points.append(claiming(act.Tell(person, (listener,), rng.choice(cast.things), Spot("in", box), only=True)))
        elif luck < 0.94:
            points.append(placing(rng, act.Place(thing, Spot("in", other), person), moved=True))
        else:
            points.append(idling(rng, cast))
    return cast, points
