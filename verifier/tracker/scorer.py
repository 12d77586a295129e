"""The tracker as a scorer. It judges plainly worded stories, of any convention and with long chains."""

from pathlib import Path

import torch
from torch import Tensor, nn

from doxa.simulator.problem import Problem
from doxa.simulator.reader import TRACKER, Reading
from doxa.simulator.story import Entity, Story
from doxa.simulator.text.answers import NOTHING, UNKNOWN, answer_key, same_answer
from doxa.simulator.text.mentions import Kind
from doxa.verifier.checkpoint import TRACKER_WEIGHTS, TrackerCard
from doxa.verifier.encoder import Encoder
from doxa.verifier.scorer import PBMScorer, told_apart
from doxa.verifier.state import load_weights
from doxa.verifier.tracker.entities import LinkedStory, link_story
from doxa.verifier.tracker.network import Special, Tracker, collate
from doxa.verifier.tracker.tagger import Tagger, with_object

_MOST_TRACKS = 64
"""Memory grows with entities times steps. A story with more is far out of scope, and so unverified, anyway."""


class TrackerPBM(nn.Module):
    def __init__(self, card: TrackerCard, tagger: Tagger, tracker: Tracker) -> None:
        super().__init__()
        self.card = card
        self.tagger = tagger
        self.tracker = tracker

    @classmethod
    def load(cls, folder: Path, card: TrackerCard, encoder: Encoder) -> "TrackerPBM":
        width, blocks = card.settings.width, card.settings.blocks
        pbm = cls(card, Tagger(encoder.width, width), Tracker(encoder.width, width, blocks))
        load_weights(pbm, folder / TRACKER_WEIGHTS)
        return pbm.to(encoder.model.device).eval()

    @torch.no_grad()
    def scorer(self, problem: Problem, encoder: Encoder) -> PBMScorer:
        texts = [*problem.steps, problem.question]
        tagged = self.tagger.tag(encoder, texts)
        tagged[-1] = with_object(tagged[-1], tagged[:-1])
        story = link_story([t.sentence for t in tagged[:-1]], tagged[-1].sentence, problem.convention)
        objection = self.card.scope.objection(story, texts, [t.certainty for t in tagged])
        story = story.narrowed(_MOST_TRACKS)
        if story.entities:
            logits = self.tracker(collate([story], encoder).to(encoder.model.device)).belief[0]
        else:
            logits = torch.zeros(len(problem.steps), len(Special))
        probabilities = _by_answer(story, logits.softmax(-1).cpu())
        choices = _by_choice(probabilities, problem)
        return PBMScorer(probabilities, _reading(story, problem), objection, self.card.calibration, choices=choices)


def _by_choice(probabilities: dict[str, list[float]], problem: Problem) -> dict[str, float]:
    chances = dict.fromkeys(problem.choices, 0.0)
    for answer, column in probabilities.items():
        if choice := next((choice for choice in chances if same_answer(choice, answer)), None):
            chances[choice] += column[-1]
    return told_apart(chances, problem.steps)


def _by_answer(story: LinkedStory, probabilities: Tensor) -> dict[str, list[float]]:
    columns = {UNKNOWN: probabilities[:, Special.UNKNOWN], NOTHING: probabilities[:, Special.NOTHING]}
    for index, entity in enumerate(story.entities):
        key = answer_key(entity.name)
        columns[key] = columns.get(key, 0) + probabilities[:, len(Special) + index]
    return {key: column.clamp(max=1).tolist() for key, column in columns.items()}


def _reading(story: LinkedStory, problem: Problem) -> Reading:
    """The tracker finds no events. Its story has only the places, or else things, which carry none of its opinion."""
    asks_where = "where" in problem.question.casefold().split()
    kinds = {Kind.PLACE, Kind.SURFACE} if asks_where else {Kind.THING}
    values = [] if asks_where else [Entity(NOTHING, "value")]
    for index, entity in enumerate(story.entities):
        if entity.kinds & kinds and index != story.subject and entity.first_step < len(story.lines):
            values.append(Entity(entity.name, "value", entity.first_step))
    return Reading(Story(problem.steps, tuple(values), (), (), problem.convention, TRACKER), None)
