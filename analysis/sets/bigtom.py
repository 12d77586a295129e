"""BigToM's forward questions. Each scenario is told twice: the person notices a change, or does not."""

import csv
from random import Random

from doxa.analysis.items import Item, half_of
from doxa.analysis.sets.shortcuts import negation_and_overlap
from doxa.simulator.text.sentences import split_sentences

_ENDINGS = {False: "does not fail to notice what has happened.", True: "is somewhere else the whole time."}
"""By whether the belief is false. In the published last sentences, a negation marks just the false beliefs."""


def bigtom_items(true_belief: bytes, false_belief: bytes, reworded: bool = False) -> list[Item]:
    random = Random(0)
    items = []
    for number, pair in enumerate(zip(_rows(true_belief), _rows(false_belief), strict=True)):
        for mistaken, (story, question, right, wrong) in zip((False, True), pair, strict=True):
            if reworded:
                story = " ".join([*split_sentences(story)[:-1], f"{story.split()[0]} {_ENDINGS[mistaken]}"])
            # The files always give the right option first.
            choices = tuple(random.sample([right, wrong], 2))
            items.append(
                Item(
                    f"{number}-{'false' if mistaken else 'true'}",
                    story,
                    question,
                    right,
                    choices=choices,
                    order=1,
                    half=half_of(number),
                    false_belief=mistaken,
                    group=str(number),
                    scenario=str(number),
                    shortcut=negation_and_overlap(story, choices),
                )
            )
    return items


def _rows(data: bytes) -> list[list[str]]:
    return [[cell.strip() for cell in row] for row in csv.reader(data.decode().splitlines(), delimiter=";") if row]
