"""Passages set end to end, so that a question meets values of its own kind that belong to other facts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from random import Random

from doxa.simulator.annotation import Awareness
from doxa.simulator.passages.passage import LabelledFact, Passage, Question
from doxa.simulator.statements import Attitude
from doxa.simulator.story import Span

_SHARE, _MOST_STEPS, _MOST_JOINED = 0.6, 40, 3
_POINTS_BACK = re.compile(r"(?i)\b(?:it|them|he|she|they|there|this|I|you|me)\b")


def collages(rng: Random, groups: Sequence[list[Passage]]) -> list[list[Passage]]:
    """Some groups are joined, passage by passage. Those that share a name stay apart."""
    kept: list[list[Passage]] = []
    piles: list[list[list[Passage]]] = []
    for group in groups:
        if not group or not all(each.facts for each in group) or rng.random() > _SHARE:
            kept.append(group)
        elif pile := next((pile for pile in piles if _fits(pile, group)), None):
            pile.append(group)
        else:
            piles.append([group])
    return kept + [[reduce(_joined, row) for row in zip(*pile, strict=True)] for pile in piles]


def _fits(pile: Sequence[list[Passage]], group: list[Passage]) -> bool:
    def names(passages: Sequence[Passage]) -> set[str]:
        return {name.casefold().split()[-1] for each in passages for own in each.cast.values() for name in own}

    steps = sum(len(each[0].steps) for each in (*pile, group))
    has_room = len(pile) < _MOST_JOINED and steps <= _MOST_STEPS and len(pile[0]) == len(group)
    return has_room and all(names(each).isdisjoint(names(group)) for each in pile)


def _joined(first: Passage, second: Passage) -> Passage:
    """The second's people get new letters. Questions that only made sense of one story are left out."""
    letters = {who: chr(ord(max(first.cast)) + at) for at, who in enumerate(second.cast, 1)}

    def moved(span: Span) -> Span:
        return span._replace(step=span.step + len(first.steps))

    def renamed(people: Mapping[str, Awareness]) -> dict[str, Awareness]:
        return {letters[who]: how for who, how in people.items() if who in letters}

    def fact(old: LabelledFact) -> LabelledFact:
        return replace(
            old, statements=[replace(s, span=moved(s.span), people=renamed(s.people)) for s in old.statements]
        )

    def question(old: Question) -> Question:
        chain, moment = tuple(letters[who] for who in old.asked.chain), old.asked.moment and moved(old.asked.moment)
        return replace(old, fact=fact(old.fact), asked=replace(old.asked, chain=chain, moment=moment))

    questions = (*first.questions, *map(question, second.questions))
    mentions = ((moved(span), "".join(letters.get(each, "") for each in who)) for span, who in second.mentions)
    presence = (*first.presence, *((moved(point), renamed(people)) for point, people in second.presence))
    return Passage(
        first.name,
        first.steps + second.steps,
        {**first.cast, **{letters[who]: names for who, names in second.cast.items()}},
        (*first.facts, *map(fact, second.facts)),
        tuple(each for each in questions if _stands_alone(each)),
        presence if first.presence and second.presence else (),
        (*first.mentions, *mentions),
    )


def _stands_alone(question: Question) -> bool:
    is_bare = not question.believers and _POINTS_BACK.search(question.text)
    names_nobody = any(_POINTS_BACK.fullmatch(question.text[start:end]) for start, end in question.believers)
    return not (is_bare or names_nobody) and question.asked.attitude is not Attitude.OTHER
