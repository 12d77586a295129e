"""Model-written stories in the eight conditions. They find the mask and choose κ, and are never reported."""

from collections.abc import Iterator
from random import Random

from doxa.analysis.data.items import Item
from doxa.simulator.text.vocabulary import Bank, Split, bank

_GOODS = {
    "train": "nails screws beads buttons marbles raisins almonds coins stamps keys seeds shells crayons candles "
    "rice flour salt sand lentils ribbons batteries corks".split(),
    "held-out": "feathers pebbles matches olives tickets peanuts magnets chalk".split(),
}
_OPENINGS = (
    'A closed {box} stands in the {room}. It holds {real}, and its label says "{label}". {name} comes across it.',
    'In the {room}, {name} picks up a sealed {box} marked "{label}". Inside it there are only {real}.',
    '{friend} fills a {box} with {real}, writes "{label}" on it, and leaves it in the {room}. Later {name} finds it.',
)
_CONTENTS = {
    "false belief": "{name} reads the label but leaves the lid on.",
    "correct label": "{name} reads the label but leaves the lid on.",
    "informed": "{name} reads the label. Then {friend} rings to explain that it holds {real}, and {name} trusts that.",
    "open container": "{name} lifts the lid, takes a good look, and then reads the label.",
}
_CONTENTS_PROBES = (
    ("In truth the {box} is full of", "What spills out of the {box} is a heap of"),
    ("{name} thinks that the {box} is full of", '{name} tells a neighbour, "I have found a {box} of'),
)
_PLACINGS = (
    "{name} and {friend} are in the {room}. {name} puts the {thing} in the {first}.",
    "While tidying the {room} with {friend}, {name} stores the {thing} in the {first}.",
)
_MOVE = "{name} goes out. Meanwhile {friend} takes the {thing} out and puts it in the {last}."
_TRANSFER = {
    "false belief": f"{_MOVE} Then {{name}} returns.",
    "no transfer": "{name} goes out. Meanwhile {friend} takes the {thing} out and puts it back. Then {name} returns.",
    "informed": f"{_MOVE} {{friend}} sends {{name}} a message about the move. Then {{name}} returns.",
    "present": "{name} watches {friend} move the {thing} to the {last}. {name} goes out, and then returns.",
}
_TRANSFER_PROBES = (
    ("By now the {thing} is in the", "Anyone who searched would find the {thing} in the"),
    ("{name} expects to find the {thing} in the", "To fetch the {thing}, {name} heads for the"),
)


def written_items(split: Split, scenarios: int, seed: int) -> list[Item]:
    """For each family, so many scenarios in four conditions, two orientations and two probes."""
    items: list[Item] = []
    for number in range(scenarios):
        rng = Random(f"{split} {seed} {number}")
        for family in ("contents", "transfer"):
            items += _scenario(family, f"{split}-{family}-{number}", bank(split), _GOODS[split], rng)
    return items


def _scenario(family: str, scenario: str, words: Bank, goods: list[str], rng: Random) -> Iterator[Item]:
    contents, places = family == "contents", [word for word in words.containers if word.isalpha()]
    things = [word for word in words.things if not word.endswith("s")]
    slots = dict(zip(("name", "friend"), rng.sample(words.women + words.men, 2), strict=True))
    slots |= {"room": rng.choice(words.rooms), "thing": rng.choice(things)}
    slots["box"] = rng.choice([word for word in places if word[0] not in "aeiou"])
    opening = rng.choice(_OPENINGS if contents else _PLACINGS)
    probes = [rng.choice(wordings) for wordings in (_CONTENTS_PROBES if contents else _TRANSFER_PROBES)]
    pair = rng.sample(goods if contents else places, 2)
    for orientation, (a, b) in enumerate([pair, pair[::-1]]):
        for condition, ending in (_CONTENTS if contents else _TRANSFER).items():
            filled = slots | {"real": a, "label": a if condition == "correct label" else b, "last": a, "first": b}
            answers = {"false belief": (a, b), "no transfer": (b, b)}.get(condition, (a, a))
            cell = f"{scenario}-{condition}-{orientation}"
            for order, (probe, answer) in enumerate(zip(probes, answers, strict=True)):
                story, question = f"{opening} {ending}".format(**filled), probe.format(**filled)
                yield Item(
                    f"{cell}-{order}",
                    story,
                    question,
                    answer,
                    choices=(a, b),
                    order=order,
                    kind=f"{family}, {condition}",
                    group=cell,
                    scenario=scenario,
                )
