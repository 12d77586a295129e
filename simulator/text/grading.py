"""Whether an answer is right."""

from collections.abc import Sequence

from doxa.simulator.text.answers import read_alike, same_answer
from doxa.simulator.text.choices import matching_choice


def is_right(answer: str | None, golds: Sequence[str], question: str, choices: Sequence[str]) -> bool:
    """`golds` are the gold answer and then its aliases."""
    if option := matching_choice(answer, choices):
        return option == matching_choice(golds[0], choices) or option in golds
    return any((read_alike if choices else same_answer)(answer, gold) for gold in golds)
