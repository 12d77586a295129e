"""Step accuracy on held-out simulated stories."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from random import Random
from typing import Any

from doxa.simulator.answers import answer_key
from doxa.simulator.writing.writer import LabelledStory
from doxa.verifier.marks import PASS_MARK
from doxa.verifier.scorer import PBMScorer


def step_accuracy(scored: Iterable[tuple[LabelledStory, PBMScorer]], seed: int) -> dict[str, Any]:
    """By order of the question. Each step is judged twice: with the right belief, and with a wrong one.

    The wrong one is a belief that the chain or reality holds at some step, where there is such a one.
    Those are the mistakes that a generator makes, and are harder than a place drawn at random.
    """
    rng = Random(seed)
    judged: defaultdict[int, list[bool]] = defaultdict(list)
    for story, scorer in scored:
        question = story.question
        reality = story.timeline.beliefs(replace(question, chain=(), at_start=False))
        tempting = sorted({answer_key(belief) for belief in (*story.beliefs, *reality)})
        for step, belief in enumerate(story.beliefs):
            right = answer_key(belief)
            wrong = [key for key in tempting if key != right] or [key for key in scorer.probabilities if key != right]
            judged[len(question.chain)] += [
                scorer.probability(right, step) >= PASS_MARK,
                scorer.probability(rng.choice(wrong), step) < PASS_MARK,
            ]
    return {
        str(order): {"n": len(rights), "accuracy": round(sum(rights) / len(rights), 5)}
        for order, rights in sorted(judged.items())
    }
