"""Trains the tracker on simulated stories, in rounds that a killed run resumes from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from doxa.simulator.belief.explanation import BeliefGrid, events_about
from doxa.simulator.belief.view import reaches
from doxa.simulator.support.progress import Monitor, Progress
from doxa.simulator.synthetic.writer import LabelledStory, write_story
from doxa.simulator.text.answers import NOTHING, answer_key
from doxa.simulator.text.mentions import noun_key
from doxa.verifier.encoder import Encoder
from doxa.verifier.optimiser import Muon, flushed_denormals, share_of_peak
from doxa.verifier.protocol import PASS_MARK
from doxa.verifier.scorer import PBMScorer
from doxa.verifier.settings import TrainSettings
from doxa.verifier.state import restore, store
from doxa.verifier.tracker.entities import LinkedStory, link_story
from doxa.verifier.tracker.network import Logits, Special, Tracker, collate

_UNLABELLED = -100


@dataclass(frozen=True, slots=True)
class Example:
    story: LinkedStory
    belief: list[int]
    reality: list[int]
    chain_learns: list[int]
    """Whether the step tells the chain anything about the fact."""
    person_learns: list[list[int]]
    """The same for each person on their own. Empty for a noun."""


def example(story: LabelledStory) -> Example:
    linked = link_story(story.sentences, story.asking, story.convention)
    question = story.question
    classes: dict[str, int] = {noun_key(e.name): len(Special) + index for index, e in enumerate(linked.entities)}
    classes |= {"": Special.UNKNOWN, NOTHING: Special.NOTHING}

    def classify(beliefs: Sequence[str | None]) -> list[int]:
        return [classes.get(noun_key(belief or ""), Special.SEVERAL) for belief in beliefs]

    events = events_about(story.reading.story, question.fact)

    def learns(chain: tuple[str, ...]) -> list[int]:
        return [any(reaches(event, chain) for event in step) for step in events]

    names = {noun_key(person): person for person in story.reading.story.people}
    people = [learns((names.get(noun_key(e.name), ""),)) if e.is_person else [] for e in linked.entities]
    reality = BeliefGrid(story.reading).history(())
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


_ROUND = 2_048
_BATCH = 32
_WARM_UP, _FALL = 3_000, 1.2


@flushed_denormals()
def train_tracker(encoder: Encoder, settings: TrainSettings, state: Path, monitor: Monitor) -> Tracker:
    """The last weights are the result: no checkpoint is chosen by its score."""
    with torch.random.fork_rng([]):
        torch.manual_seed(settings.seed)
        tracker = Tracker(encoder.width, settings.width, settings.blocks).to(encoder.model.device)
    matrices = {p for p in tracker.parameters() if p.ndim == 2 and min(p.shape) >= settings.width // 2}
    optimisers: list[torch.optim.Optimizer] = [
        Muon([p for p in tracker.parameters() if p in matrices], settings.peak_rate, weight_decay=0.02),
        torch.optim.AdamW([p for p in tracker.parameters() if p not in matrices], weight_decay=0),
    ]
    done = restore(state, tracker, optimisers)
    while done < settings.stories:
        numbers = range(done, min(done + _ROUND, settings.stories))
        examples = sorted((example(write_story(settings.seed, n)) for n in numbers), key=lambda e: len(e.belief))
        batches = [examples[at : at + _BATCH] for at in range(0, len(examples), _BATCH)]
        Random(done).shuffle(batches)
        for batch in batches:
            monitor.emit(Progress("Training the tracker", done, settings.stories))
            done += len(batch)
            tracker.zero_grad()
            inputs = collate([e.story for e in batch], encoder).to(encoder.model.device)
            loss(tracker(inputs), batch).backward()
            torch.nn.utils.clip_grad_norm_(tracker.parameters(), 1.0)
            rate = settings.peak_rate * share_of_peak(done, settings.stories, _WARM_UP, _FALL)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
        store(state, done, tracker, optimisers)
    return tracker.eval()


def step_accuracy(scored: Iterable[tuple[LabelledStory, PBMScorer]], seed: int) -> dict[str, Any]:
    """By order of the question. Each step is judged twice: with the right belief, and with a wrong one.

    The wrong one is a belief that the chain or reality holds at some step, where there is such a one.
    Those are the mistakes that a generator makes, and are harder than a place drawn at random.
    """
    rng = Random(seed)
    judged: defaultdict[int, list[bool]] = defaultdict(list)
    for story, scorer in scored:
        question = story.question
        reality = BeliefGrid(story.reading).history(())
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
