"""The simulator's labels for a written story, in the form that the tracker is trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from doxa.simulator.answers import NOTHING
from doxa.simulator.nouns import noun_key
from doxa.simulator.writing.writer import LabelledStory
from doxa.verifier.entities import LinkedStory, link_story
from doxa.verifier.tracker import Logits, Special

_UNLABELLED = -100


@dataclass(frozen=True, slots=True)
class Example:
    story: LinkedStory
    belief: list[int]
    reality: list[int]
    chain_learns: list[int]
    """Whether the step tells the chain anything about the matter."""
    person_learns: list[list[int]]
    """The same for each person on their own. Empty for a noun."""


def example(story: LabelledStory) -> Example:
    linked = link_story(story.sentences, story.asking, story.convention)
    question = story.question
    classes: dict[str, int] = {noun_key(e.name): len(Special) + index for index, e in enumerate(linked.entities)}
    classes |= {"": Special.UNKNOWN, NOTHING: Special.NOTHING}

    def classify(beliefs: Sequence[str | None]) -> list[int]:
        return [classes.get(noun_key(belief or ""), Special.SEVERAL) for belief in beliefs]

    views = story.timeline.news(question)

    def learns(chain: tuple[str, ...]) -> list[int]:
        return [any(view.reaches(chain) for view in step) if step else 0 for step in views]

    names = {noun_key(person): person for person in story.timeline.people}
    people = [learns((names.get(noun_key(e.name), ""),)) if e.is_person else [] for e in linked.entities]
    reality = story.timeline.beliefs(replace(question, chain=(), at_start=False))
    return Example(linked, classify(story.beliefs), classify(reality), learns(question.chain), people)


def loss(logits: Logits, examples: Sequence[Example]) -> Tensor:
    length = logits.belief.shape[1]

    def padded(rows: Sequence[list[int]]) -> Tensor:
        return torch.tensor([row + [_UNLABELLED] * (length - len(row)) for row in rows], device=logits.belief.device)

    def categorical(scores: Tensor, rows: Sequence[list[int]]) -> Tensor:
        return cross_entropy(scores.flatten(0, 1), padded(rows).flatten(), ignore_index=_UNLABELLED)

    def binary(scores: Tensor, rows: Sequence[list[int]]) -> Tensor:
        targets = padded(rows)
        known = targets != _UNLABELLED
        return binary_cross_entropy_with_logits(scores[known], targets[known].float())

    return (
        categorical(logits.belief, [e.belief for e in examples])
        + 0.3 * categorical(logits.reality, [e.reality for e in examples])
        + 2 * binary(logits.chain_learns, [e.chain_learns for e in examples])
        + 4 * binary(logits.person_learns, [row for e in examples for row in e.person_learns])
    )
