"""The compact Process Belief Model. One pass over a story scores every belief at every step."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from doxa.simulator.answers import NOTHING, UNKNOWN, answer_key
from doxa.simulator.errors import DoxaError
from doxa.simulator.files import write_atomically
from doxa.simulator.mentions import Kind
from doxa.simulator.problem import Problem
from doxa.simulator.trace import TraceStep
from doxa.verifier.batch import collate
from doxa.verifier.calibration import Calibration
from doxa.verifier.checkpoint import WEIGHTS, Card, read_card, write_card
from doxa.verifier.encoder import Encoder
from doxa.verifier.entities import LinkedStory, link_story
from doxa.verifier.protocol import Verdict
from doxa.verifier.tagger import Tagger, with_object
from doxa.verifier.tracker import Special, Tracker

_MOST_TRACKS = 64
"""Memory grows with entities times steps. A story with more is far out of scope, and so unverified, anyway."""


class CompactPBM(nn.Module):
    def __init__(self, card: Card, tagger: Tagger, tracker: Tracker) -> None:
        super().__init__()
        self.card = card
        self.tagger = tagger
        self.tracker = tracker

    @classmethod
    def load(cls, folder: Path, encoder_width: int) -> "CompactPBM":
        card = read_card(folder)
        width, blocks = card.settings.width, card.settings.blocks
        pbm = cls(card, Tagger(encoder_width, width), Tracker(encoder_width, width, blocks))
        try:
            pbm.load_state_dict(load_file(folder / WEIGHTS))
        except (SafetensorError, RuntimeError):
            raise DoxaError(f"{folder / WEIGHTS} is damaged. Restore it, or make it again with `doxa train`.") from None
        return pbm.eval()

    def save(self, folder: Path) -> None:
        write_atomically(folder / WEIGHTS, save({name: w.cpu().clone() for name, w in self.state_dict().items()}))
        write_card(folder, self.card)

    @torch.no_grad()
    def read(self, problem: Problem, encoder: Encoder) -> "PBMScorer":
        self.to(encoder.model.device)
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
        return PBMScorer(story, _by_answer(story, logits.softmax(-1).cpu()), objection, self.card.calibration)


def _by_answer(story: LinkedStory, probabilities: Tensor) -> dict[str, list[float]]:
    columns = {UNKNOWN: probabilities[:, Special.UNKNOWN], NOTHING: probabilities[:, Special.NOTHING]}
    for index, entity in enumerate(story.entities):
        key = answer_key(entity.name)
        columns[key] = columns.get(key, 0) + probabilities[:, len(Special) + index]
    return {key: column.clamp(max=1).tolist() for key, column in columns.items()}


@dataclass(frozen=True, slots=True)
class PBMScorer:
    story: LinkedStory
    probabilities: dict[str, list[float]]
    """For each answer, its probability at each step."""
    out_of_scope: str | None
    calibration: Calibration | None

    def score(self, traces: Sequence[Sequence[TraceStep]]) -> list[float]:
        return [self.probability(trace[-1].belief, len(trace) - 1) for trace in traces]

    def probability(self, belief: str | None, step: int) -> float:
        column = self.probabilities.get(answer_key(belief))
        return column[step] if column else 0.0

    def verdict(self, trace: Sequence[TraceStep]) -> Verdict:
        if self.out_of_scope:
            return Verdict(None, self.out_of_scope)
        if self.calibration is None or self.calibration.threshold is None:
            return Verdict(None, "This PBM has no calibrated threshold. Train it on more stories.")
        weakest, number = min((step.score or 0.0, number) for number, step in enumerate(trace, 1))
        confidence = self.calibration.confidence(weakest)
        if weakest < self.calibration.threshold:
            needed = self.calibration.threshold
            return Verdict(confidence, f"The PBM gives step {number} only {weakest:.2f}, and passing takes {needed}.")
        # A step's scores sum to one and the threshold is at least a half, so no rival can pass as well.
        return Verdict(confidence, None)

    def options(self, question: str) -> list[tuple[str, ...]]:
        """The beliefs worth proposing at each step: the places, or else things, mentioned by then.

        They come from the tagger alone, so they carry none of the tracker's opinion.
        """
        asks_where = "where" in question.casefold().split()
        kinds = {Kind.PLACE, Kind.SURFACE} if asks_where else {Kind.THING}
        named: list[list[str]] = [[] for _ in self.story.lines]
        for index, entity in enumerate(self.story.entities):
            if entity.kinds & kinds and index != self.story.subject and entity.first_step < len(named):
                named[entity.first_step].append(entity.name)
        so_far = [] if asks_where else [NOTHING]
        return [tuple(so_far := so_far + names) for names in named]
