"""BigToM's forward questions. Each scenario is told twice: the person notices a change, or does not."""

import csv
import re
from collections.abc import Sequence
from random import Random

from doxa.analysis.data.items import Item, half_of
from doxa.simulator.text.sentences import split_sentences

_ENDINGS = {False: "does not fail to notice what has happened.", True: "is somewhere else the whole time."}
"""By whether the belief is false. In the published last sentences, a negation marks just the false beliefs."""

_NEGATION = re.compile(r"\b(?:not|never|unaware|without)\b|n't\b", re.IGNORECASE)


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
                    shortcut=_negation_and_overlap(story, choices),
                )
            )
    return items


def _rows(data: bytes) -> list[list[str]]:
    return [[cell.strip() for cell in row] for row in csv.reader(data.decode().splitlines(), delimiter=";") if row]


def _negation_and_overlap(story: str, choices: Sequence[str]) -> str:
    """The shortcut: the option that shares most words with the change, or fewest if the last sentence has a negation.

    The change is the last sentence but one. Words that were there before it count against an option.
    """
    *setting, change, last = split_sentences(story)
    new, old = _words(change), _words(" ".join(setting))
    ranked = sorted(choices, key=lambda choice: len(_words(choice) & new) - len(_words(choice) & old))
    return ranked[0] if _NEGATION.search(last) else ranked[-1]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
