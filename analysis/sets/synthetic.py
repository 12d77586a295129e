"""Stories written on the spot, with names and nouns that the shipped PBM has never met."""

from doxa.analysis.items import Item
from doxa.simulator.answers import UNKNOWN
from doxa.simulator.writing.writer import write_story

SIZE = 200


def synthetic_items(seed: int, count: int) -> list[Item]:
    # Training with seed 0 calibrates on the held-out stories of seed 0, so these are taken from another stream.
    stories = (write_story(seed, -1 - number, "held-out") for number in range(count))
    return [
        Item(
            str(number),
            "\n".join(story.problem.steps),
            story.problem.question,
            story.beliefs[-1] or UNKNOWN,
            story.convention,
            order=len(story.question.chain),
            kind=story.convention.value,
        )
        for number, story in enumerate(stories, 1)
    ]
