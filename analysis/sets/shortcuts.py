"""Rules with no theory of mind. A score means little unless it stands beside its set's shortcut."""

import re
from collections.abc import Sequence

from doxa.agent.search.graph import read
from doxa.simulator.problem import Problem
from doxa.simulator.text.sentences import split_sentences
from doxa.simulator.world.actions import Leave, Place

_NEGATION = re.compile(r"\b(?:not|never|unaware|without)\b|n't\b", re.IGNORECASE)


def first_to_leave(problem: Problem) -> str | None:
    """Where the thing was when the first of the chain's people left. Returns and claims are ignored."""
    reading = read(problem)
    chain, thing = set(reading.question.chain), reading.question.subject
    place = None
    for event in (event for step in reading.steps for event in step.events):
        if isinstance(event, Place) and event.thing == thing:
            place = event.spot.holder
        elif isinstance(event, Leave) and place and chain.intersection(event.people):
            break
    return place


def negation_and_overlap(story: str, choices: Sequence[str]) -> str:
    """The option that shares most words with the change, or fewest if the last sentence has a negation.

    The change is the last sentence but one. Words that were there before it count against an option.
    """
    *setting, change, last = split_sentences(story)
    new, old = _words(change), _words(" ".join(setting))
    ranked = sorted(choices, key=lambda choice: len(_words(choice) & new) - len(_words(choice) & old))
    return ranked[0] if _NEGATION.search(last) else ranked[-1]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
