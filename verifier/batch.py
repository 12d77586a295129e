"""Linked stories as tensors. Each entity of each story is one track, with one cell per step."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from doxa.simulator.conventions import Convention
from doxa.verifier.encoder import Encoder
from doxa.verifier.entities import SLOTS, LinkedStory

POSITIONS = 5
"""Places in a chain that are told apart. Later ones count as the fifth."""
ROLE_FEATURES = POSITIONS + 4
CONVENTIONS = (Convention.EVERYDAY, Convention.TOMI, Convention.HITOM)
_BLANK = ("",)


@dataclass(frozen=True, slots=True)
class Batch:
    word_vectors: Tensor  # [distinct word, encoder width]
    word_slots: Tensor  # [distinct word]: 0, or 1 + the kind of mention
    wordings: Tensor  # [distinct wording, position]: word
    wording_lengths: Tensor
    steps: Tensor  # [story, step]: wording
    questions: Tensor  # [story]: wording
    conventions: Tensor  # [story]
    orders: Tensor  # [story]
    track_stories: Tensor  # [track]: story
    track_ranks: Tensor  # [track]: position among its story's entities
    roles: Tensor  # [track, role feature]
    chain_tracks: Tensor  # tracks of the people in a chain
    subject_tracks: Tensor  # tracks that a question is about
    mentions: Tensor  # [4, mention]: track, step, wording, position

    @property
    def is_person(self) -> Tensor:
        return self.roles[:, 0] > 0

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(getattr(self, name).to(device) for name in self.__slots__))


def collate(stories: Sequence[LinkedStory], encoder: Encoder) -> Batch:
    """Short stories are padded with blank steps, at which nothing happens."""
    length = max(len(story.lines) for story in stories)
    wordings: dict[tuple[str, ...], int] = {}
    steps, questions, mentions = [], [], []
    roles, chain_tracks, subject_tracks = [], [], []
    track_stories: list[int] = []
    track_ranks: list[int] = []
    for number, story in enumerate(stories):
        first = len(track_stories)
        spoken = [line.words for line in story.lines] + [_BLANK] * (length - len(story.lines))
        row = [wordings.setdefault(words, len(wordings)) for words in spoken]
        steps.append(row)
        questions.append(wordings.setdefault(story.question.words, len(wordings)))
        mentions += [
            (first + entity, step, row[step], position)
            for step, line in enumerate(story.lines)
            for position, entity in line.links
        ]
        roles += _roles(story)
        track_stories += [number] * len(story.entities)
        track_ranks += range(len(story.entities))
        chain_tracks += [first + entity for entity in dict.fromkeys(story.chain)]
        subject_tracks += [] if story.subject is None else [first + story.subject]

    words: dict[str, int] = {}
    longest = max(map(len, wordings))
    spelt = [
        [words.setdefault(w, len(words)) for w in wording] + [0] * (longest - len(wording)) for wording in wordings
    ]
    slots = {slot: 1 + kind for kind, slot in SLOTS.items()}
    return Batch(
        encoder.words_alone(list(words)),
        _indices([slots.get(word, 0) for word in words]),
        _indices(spelt),
        _indices([len(wording) for wording in wordings]),
        _indices(steps),
        _indices(questions),
        _indices([CONVENTIONS.index(story.convention) for story in stories]),
        _indices([min(len(story.chain), POSITIONS) for story in stories]),
        _indices(track_stories),
        _indices(track_ranks),
        torch.tensor(roles).reshape(-1, ROLE_FEATURES),
        _indices(chain_tracks),
        _indices(subject_tracks),
        _indices(mentions).reshape(-1, 4).T,
    )


def _indices(values: Sequence[object]) -> Tensor:
    return torch.tensor(values, dtype=torch.long)


def _roles(story: LinkedStory) -> list[list[float]]:
    chain, subject = story.chain, story.subject
    roles = [
        [float(entity.is_person), float(index == subject), float(index in chain), float([index] == chain[-1:])]
        + [0.0] * POSITIONS
        for index, entity in enumerate(story.entities)
    ]
    for position, person in enumerate(chain):
        roles[person][4 + min(position, POSITIONS - 1)] = 1.0
    return roles
