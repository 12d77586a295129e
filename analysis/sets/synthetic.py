"""Stories written on the spot, with names and nouns that the shipped PBM has never met."""

from doxa.analysis.items import Item
from doxa.simulator.synthetic.writer import write_story
from doxa.simulator.text.answers import UNKNOWN

SIZE = 200


def synthetic_item(seed: int, number: int) -> Item:
    # Training with seed 0 calibrates on the held-out stories of seed 0, so these are taken from another stream.
    story = write_story(seed, -number, "held-out")
    return Item(
        str(number),
        "\n".join(story.problem.steps),
        story.problem.question,
        story.beliefs[-1] or UNKNOWN,
        story.convention,
        order=len(story.question.chain),
        kind=story.convention.value,
    )


def synthetic_items(seed: int, count: int) -> list[Item]:
    return [synthetic_item(seed, number) for number in range(1, count + 1)]
