"""Plots with a set shape: gatherings that people leave one by one, and mislabelled containers."""

from random import Random

from doxa.simulator.convention import Convention
from doxa.simulator.synthetic.beats import Beat, idling, placing, telling
from doxa.simulator.synthetic.cast import Cast, draw_cast
from doxa.simulator.text.vocabulary import Bank
from doxa.simulator.world import actions as ev
from doxa.simulator.world.actions import Spot

Plot = tuple[Cast, list[Beat]]


def gatherings(rng: Random, bank: Bank, convention: Convention) -> Plot:
    """In each chapter a group meets, moves a thing about, leaves, and talks elsewhere."""
    chapters = rng.choices([1, 2, 3, 4], [8, 5, 4, 1])[0]
    cast = draw_cast(rng, bank, rng.randint(3, 6), chapters, rng.randint(4, 5 + 2 * chapters), rng.choice([0, 0, 1]))
    lobby, *rooms = cast.rooms
    holders = cast.containers + cast.surfaces
    sites: dict[str, str] = {}
    placed: dict[str, tuple[str, Spot]] = {}
    beats: list[Beat] = []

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
        beats.append(Beat("enter", ev.Enter(tuple(group), room), tuple(group), {"R": room}))
        beats.append(placing(rng, ev.Place(thing, spot), moved=False))
        for person in group if rng.random() < 0.6 else rng.sample(group, size):
            deed = rng.random()
            if deed < 0.5:
                spot = spot_at(room)
                beats.append(placing(rng, ev.Place(thing, spot, person), moved=True))
            elif deed < 0.85:
                beats.append(Beat("stay", ev.Stay((person,), room), (person,), {"R": room}))
            beats.append(Beat("leave room", ev.Leave((person,), room), (person,), {"R": room}))
        placed[thing] = room, spot
        if chapter == chapters - 1 and rng.random() < 0.15:
            break
        meeting = tuple(cast.people if rng.random() < 0.15 else group)
        beats.append(Beat("enter", ev.Enter(meeting, lobby), meeting, {"R": lobby}))
        for _ in range(rng.choice([0, 1, 2, 2, 3]) if convention.has_talk else 0):
            speaker, listener = rng.sample(meeting, 2)
            topic = thing if rng.random() < 0.9 else rng.choice(list(placed))
            claim = spot if rng.random() < 0.25 else cast.spot(rng, holders)
            private = rng.random() < 0.5
            beats.append(
                telling(ev.Tell(speaker, (listener,) * private, topic, claim, "private" if private else "aloud"))
            )
    for _ in range(rng.randint(0, 2 + chapters)):
        beats.insert(rng.randint(1, len(beats)), idling(rng, cast))
    return cast, beats


def mislabelling(rng: Random, bank: Bank, convention: Convention) -> Plot:
    """People come upon a container, and read its label, look inside or are told about it."""
    cast = draw_cast(rng, bank, rng.randint(1, 4), 3, 2, 0)
    box, other = cast.containers
    thing = cast.things[0]
    says = rng.choice(cast.things)
    beats = [
        Beat("fill", ev.Place(thing, Spot("in", box)), (), {"C": box, "T": thing}),
        Beat("label", ev.Label(box, says), (), {"C": box, "T": says}),
    ]
    here: list[str] = []
    for _ in range(rng.randint(2, 4 + 2 * len(cast.people))):
        person = rng.choice(cast.people)
        subject, slots, deed = (person,), {"C": box}, rng.random()
        if person not in here:
            here.append(person)
            beats.append(Beat(rng.choice(["find", "find", "arrive"]), ev.Enter(subject), subject, slots))
        elif deed < 0.35:
            beats.append(Beat("read label", ev.ReadLabel(person, box), subject, slots))
        elif deed < 0.5:
            secret = len(here) > 1 and rng.random() < 0.4
            beats.append(Beat("look secretly" if secret else "look", ev.Look(person, box, secret), subject, slots))
        elif deed < 0.62:
            beats.append(Beat("not look", None, subject, slots))
        elif deed < 0.78:
            here.remove(person)
            beats.append(Beat("leave", ev.Leave(subject), subject))
        elif deed < 0.9 and len(here) > 1:
            listener = rng.choice([who for who in here if who != person])
            beats.append(telling(ev.Tell(person, (listener,), rng.choice(cast.things), Spot("in", box), only=True)))
        elif deed < 0.94:
            beats.append(placing(rng, ev.Place(thing, Spot("in", other), person), moved=True))
        else:
            beats.append(idling(rng, cast))
    return cast, beats
