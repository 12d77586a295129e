"""BigToM's forward-belief questions. Each scenario is told twice: the person notices a change, or does not."""

import csv
from random import Random

from doxa.analysis.items import Item, half_of
from doxa.analysis.shortcuts import negation_and_overlap


def bigtom_items(true_belief: bytes, false_belief: bytes) -> list[Item]:
    random = Random(0)
    items = []
    for number, pair in enumerate(zip(_rows(true_belief), _rows(false_belief), strict=True)):
        for mistaken, (story, question, right, wrong) in zip((False, True), pair, strict=True):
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
                    shortcut=negation_and_overlap(story, choices),
                )
            )
    return items


def _rows(data: bytes) -> list[list[str]]:
    return [[cell.strip() for cell in row] for row in csv.reader(data.decode().splitlines(), delimiter=";") if row]
