"""The PBM's network: from wordings and mentions to a distribution over beliefs at every step.

Each entity has a track through the story. A block lets the entities of a sentence meet in a summary
of the step, then carries what each has learnt along its own track, forwards and backwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from doxa.simulator.convention import Convention
from doxa.simulator.text.mentions import Kind
from doxa.verifier.encoder import Encoder
from doxa.verifier.tracker.entities import SLOTS, LinkedStory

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


_IMPOSSIBLE = -1e4


class Special(IntEnum):
    """Beliefs that are no single entity. In the output, the entities follow these."""

    UNKNOWN = 0
    NOTHING = 1
    SEVERAL = 2


@dataclass(frozen=True, slots=True)
class Logits:
    belief: Tensor  # [story, step, belief]
    # The rest only guide training.
    reality: Tensor  # [story, step, belief]
    chain_learns: Tensor  # [story, step]
    person_learns: Tensor  # [track, step]


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Tracker(nn.Module):
    def __init__(self, encoder_width: int, width: int, blocks: int) -> None:
        super().__init__()
        wide = 2 * width
        self.word = nn.Sequential(nn.LayerNorm(encoder_width), nn.Linear(encoder_width, width))
        self.slot = nn.Embedding(1 + len(Kind), width)
        self.wording = nn.GRU(width, width, batch_first=True, bidirectional=True)
        self.mention = _mlp(wide, wide, width)
        self.sentence = nn.Linear(wide, wide)
        self.question = nn.Linear(wide, wide)
        self.convention = nn.Embedding(len(CONVENTIONS), wide)
        self.order = nn.Embedding(POSITIONS + 1, wide)
        self.role = nn.Linear(ROLE_FEATURES, width)
        self.blocks = nn.ModuleList(_Block(width) for _ in range(blocks))
        self.cell_output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3))
        self.step_output = nn.Sequential(nn.LayerNorm(wide), nn.Linear(wide, 2 * len(Special) + 1))
        for embedding in (self.convention, self.order):
            nn.init.normal_(embedding.weight, std=0.2)
        nn.init.normal_(self.role.weight, std=0.4)

    def forward(self, batch: Batch) -> Logits:
        words, sentences = self._read(batch)
        asked = (
            self.question(sentences[batch.questions]) + self.convention(batch.conventions) + self.order(batch.orders)
        )
        steps = self.sentence(sentences)[batch.steps] + asked[:, None]
        track, step, wording, position = batch.mentions
        length = batch.steps.shape[1]
        mentioned = track * length + step
        cells = self.role(batch.roles).repeat_interleave(length, 0)
        cells = cells.index_add(0, mentioned, self.mention(words[wording, position])).unflatten(0, (-1, length))
        for block in self.blocks:
            cells, steps = block(cells, steps, batch, mentioned, batch.track_stories[track] * length + step)

        per_cell, per_step = self.cell_output(cells), self.step_output(steps)
        entities = steps.new_full((len(steps), int(batch.track_ranks.max()) + 1, length, 2), _IMPOSSIBLE)
        nouns = ~batch.is_person
        entities[batch.track_stories[nouns], batch.track_ranks[nouns]] = per_cell[nouns][..., :2]
        specials = per_step[..., :-1].unflatten(-1, (len(Special), 2))
        belief, reality = torch.cat([specials, entities.transpose(1, 2)], 2).unbind(-1)
        return Logits(belief, reality, per_step[..., -1], per_cell[..., 2])

    def _read(self, batch: Batch) -> tuple[Tensor, Tensor]:
        vocabulary = self.word(batch.word_vectors) * (batch.word_slots == 0)[:, None] + self.slot(batch.word_slots)
        lengths = batch.wording_lengths.cpu()
        packed = pack_padded_sequence(vocabulary[batch.wordings], lengths, batch_first=True, enforce_sorted=False)
        words, _ = pad_packed_sequence(self.wording(packed)[0], batch_first=True, padding_value=-1.0)
        return words, words.amax(1)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        wide = 2 * width
        self.cell_norm, self.mixed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.step_norm, self.summary_norm, self.told_norm = (nn.LayerNorm(wide), nn.LayerNorm(wide), nn.LayerNorm(wide))
        self.from_mention = nn.Sequential(nn.Linear(width, wide), nn.ReLU())
        self.from_chain = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.summary = _mlp(3 * wide, wide, wide)
        self.along_story = nn.LSTM(wide, width, batch_first=True, bidirectional=True)
        self.from_step = nn.Linear(wide, width)
        self.from_cell = nn.Linear(width, width)
        self.mix = nn.Linear(width, width)
        self.along_track = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)
        for lstm in (self.along_story, self.along_track):
            for name, bias in lstm.named_parameters():
                if name.startswith("bias_hh"):
                    # Most steps change nothing, so start out remembering.
                    nn.init.uniform_(bias[lstm.hidden_size : 2 * lstm.hidden_size], 0.0, 4.0)

    def forward(
        self, cells: Tensor, steps: Tensor, batch: Batch, mentioned: Tensor, mentioning: Tensor
    ) -> tuple[Tensor, Tensor]:
        seen = self.cell_norm(cells)
        stories, length, _ = steps.shape
        named = self.from_mention(seen.flatten(0, 1).index_select(0, mentioned))
        named = steps.new_zeros(stories * length, named.shape[-1]).index_add(0, mentioning, named).view_as(steps)
        blank = steps.new_zeros(stories, length, cells.shape[-1])
        members = self.from_chain(seen.index_select(0, batch.chain_tracks))
        chain = blank.index_add(0, batch.track_stories[batch.chain_tracks], members)
        subject = blank.index_add(
            0, batch.track_stories[batch.subject_tracks], seen.index_select(0, batch.subject_tracks)
        )
        steps = steps + self.summary(torch.cat([self.step_norm(steps), named, chain, subject], -1))
        steps = steps + self.along_story(self.summary_norm(steps))[0]

        told = self.from_step(self.told_norm(steps)).index_select(0, batch.track_stories)
        cells = cells + self.mix(torch.relu(self.from_cell(seen) + told))
        return cells + self.along_track(self.mixed_norm(cells))[0], steps
