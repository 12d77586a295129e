"""The people, things and places of one story."""

from dataclasses import dataclass
from random import Random

from doxa.simulator.text.vocabulary import MODIFIERS, Bank
from doxa.simulator.world.actions import Spot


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
