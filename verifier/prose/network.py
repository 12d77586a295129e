"""The prose network: which words give the fact a value, and whether, how and when each person learns of it.

The encoder reads the story with the question. Each person then has a track along the tokens, which is told
where that person is mentioned.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from doxa.simulator.annotation import Awareness, QuestionType, ValueKind
from doxa.verifier.encoder import Encoder
from doxa.verifier.prose.backbone import encode, upper_layers
from doxa.verifier.prose.passage import Passage

OUTSIDE, BEGINS, CONTINUES = range(3)
_WIDTH = 128
_REACH = 4
_IMPOSSIBLE = -1e4
_WINDOW, _MARGIN = 384, 48


@dataclass(frozen=True, slots=True)
class Tags:
    """Logits for each token of each passage."""

    value: Tensor
    person: Tensor  # [passage, token, OUTSIDE | BEGINS | CONTINUES]
    believer: Tensor
    sort: Tensor  # [passage, QuestionType]


@dataclass(frozen=True, slots=True)
class Spans:
    """The tokens to ask about in one passage."""

    people: Sequence[range]
    values: Sequence[range]


@dataclass(frozen=True, slots=True)
class Logits:
    """For one passage. The last value is "no belief", which has no words."""

    mentions: Tensor  # [person, token]
    kinds: Tensor  # [value, ValueKind]
    roles: Tensor  # [person, value, Awareness]
    times: Tensor  # [person, value, step]
    clues: Tensor  # [person, value, step, 3]: the step says nothing, that they miss it, that they take it
    options: Tensor  # [value, 1 + option]: first comes none of them
    asked: Tensor  # [value]: it is the one that the question gives
    same: Tensor  # [value, value]


def _mlp(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, outputs))


class ProseNetwork(nn.Module):
    def __init__(self, base: Any, tuned_layers: int) -> None:
        """`base` is not kept: it is the pool's, and is passed to each call."""
        super().__init__()
        width = base.config.hidden_size
        self.upper = upper_layers(base, tuned_layers)
        self.token = _mlp(width, 5)
        self.sort = _mlp(2 * width, len(QuestionType))
        # Checkpoints store each layer under its name, so these keep theirs.
        self.standing = _mlp(width, len(ValueKind))
        self.tracks = _Tracks(width)
        self.matcher = _Matcher(width)
        with torch.no_grad():
            self.token.get_parameter("2.bias").copy_(torch.tensor([-3.0, 2.0, 0.0, 0.0, -2.0]))

    def read(self, base: Any, rows: Sequence[list[int]]) -> Tensor:
        """[row, token, width]"""
        tokens = pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=-1).to(base.device)
        return encode(base, self.upper, tokens.clamp(min=0), tokens >= 0)

    def read_whole(self, encoder: Encoder, passage: Passage) -> Tensor:
        """[1, token, width]. A long story is read in overlapping windows, each with the question."""
        tokens, story = passage.tokens, passage.story
        stride = _WINDOW if len(story) <= _WINDOW else _WINDOW - 2 * _MARGIN
        parts = []
        for start in story[::stride]:
            window = range(max(story.start, start - _MARGIN), min(story.stop, start + stride + _MARGIN))
            row = tokens[:1] + tokens[window.start : window.stop] + tokens[story.stop :]
            with encoder.lease():
                (hidden,) = self.read(encoder.model, [row])
            parts.append(hidden[1 + start - window.start :][: min(stride, story.stop - start)])
        return torch.cat([hidden[:1], *parts, hidden[1 + len(window) :]])[None]

    def tag(self, hidden: Tensor, passages: Sequence[Passage]) -> Tags:
        token = self.token(hidden)
        questions = torch.cat([_pooled(rows, [p.question]) for rows, p in zip(hidden, passages, strict=True)])
        return Tags(token[..., 0], token[..., 1:4], token[..., 4], self.sort(torch.cat([hidden[:, 0], questions], 1)))

    def forward(self, hidden: Tensor, tags: Tags, passages: Sequence[Passage], spans: Sequence[Spans]) -> list[Logits]:
        people = [_pooled(rows, each.people) for rows, each in zip(hidden, spans, strict=True)]
        mentions, tracks = self.tracks(hidden, tags.value.detach().sigmoid(), people, passages)
        logits = []
        for rows, passage, each, named, track in zip(hidden, passages, spans, mentions, tracks, strict=True):
            # The opening token stands for having no belief.
            places = [*each.values, range(1)]
            values = _pooled(rows, places)
            awareness = self.tracks.awareness(track, values, places, passage)
            logits.append(Logits(named, self.standing(values), *awareness, *self.matcher(rows, places, passage)))
        return logits

    def mentions(self, hidden: Tensor, people: Sequence[range]) -> Tensor:
        """[person, token] of one passage: the logit that the token refers to the person."""
        return self.tracks.mentions(hidden, _pooled(hidden, people))


def _pooled(rows: Tensor, spans: Sequence[range]) -> Tensor:
    """The mean over each span, of the last axis but one."""
    bounds = torch.tensor([(span.start, span.stop) for span in spans], device=rows.device).reshape(-1, 2)
    positions = torch.arange(rows.shape[-2], device=rows.device)
    inside = ((bounds[:, :1] <= positions) & (positions < bounds[:, 1:])).float()
    return inside / inside.sum(1, keepdim=True) @ rows


class _Tracks(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.token = nn.Linear(width, 3 * _WIDTH)
        self.person = nn.Linear(width, _WIDTH)
        self.identity, self.reference = nn.Linear(width, _WIDTH), nn.Linear(width, _WIDTH + 1)
        self.is_value = nn.Parameter(torch.randn(_WIDTH))
        self.is_mention = nn.Parameter(torch.randn(_WIDTH))
        self.norms = nn.ModuleList(nn.LayerNorm(_WIDTH) for _ in range(3))
        self.along = nn.ModuleList(nn.LSTM(_WIDTH, _WIDTH // 2, batch_first=True, bidirectional=True) for _ in range(2))
        self.value = nn.Linear(width, _WIDTH)
        self.from_value, self.from_step = nn.Linear(2 * _WIDTH, _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.distance = nn.Embedding(2 * _REACH + 1, _WIDTH)
        self.superseded = nn.Embedding(3, _WIDTH)
        self.pair = nn.Sequential(nn.GELU(), nn.Linear(_WIDTH, _WIDTH), nn.GELU())
        self.time, self.clue = nn.Linear(_WIDTH, 1), nn.Linear(_WIDTH, 3)
        self.role = _mlp(3 * _WIDTH, len(Awareness))
        with torch.no_grad():
            self.reference.weight.copy_(torch.cat([self.identity.weight, torch.zeros(1, width)]))
            for embedding in (self.distance, self.superseded):
                embedding.weight.mul_(0.5)
            for name, bias in self.along.named_parameters():
                if "bias_hh" in name:
                    # Most words change nothing, so start out remembering.
                    bias[_WIDTH // 2 : _WIDTH].uniform_(0.0, 5.0)

    def mentions(self, hidden: Tensor, people: Tensor) -> Tensor:
        references = self.reference(hidden)
        logits: Tensor = self.identity(people) @ references[:, 1:].T / _WIDTH**0.5 + references[:, 0] - 3
        return logits

    def forward(
        self, hidden: Tensor, is_value: Tensor, people: list[Tensor], passages: Sequence[Passage]
    ) -> tuple[list[Tensor], list[Tensor]]:
        mentions, inputs = [], []
        for rows, marked, persons, passage in zip(hidden, is_value, people, passages, strict=True):
            mentions.append(self.mentions(rows, persons))
            end = passage.story.stop
            plain, if_named, by_person = self.token(rows[:end]).chunk(3, -1)
            named = mentions[-1][:, :end, None].sigmoid()
            mixed = named * (if_named + self.is_mention) + by_person * self.person(persons)[:, None]
            inputs += (plain + marked[:end, None] * self.is_value + mixed).unbind()
        if not inputs:
            return mentions, [hidden.new_zeros(0, passage.story.stop, _WIDTH) for passage in passages]
        tracks = pad_sequence(inputs, batch_first=True)
        real = pad_sequence([torch.ones_like(rows[:, :1]) for rows in inputs], batch_first=True)
        for norm, lstm in zip(self.norms, self.along, strict=False):
            tracks = tracks + lstm(norm(tracks) * real)[0]
        each = self.norms[-1](tracks).split([len(persons) for persons in people])
        return mentions, [rows[:, : passage.story.stop] for rows, passage in zip(each, passages, strict=True)]

    def awareness(self, tracks: Tensor, values: Tensor, places: list[range], passage: Passage) -> list[Tensor]:
        """Each value meets each step from its own on, since a note or a call may come long after."""
        device = tracks.device
        token_steps = torch.tensor(passage.steps, device=device)
        steps = tracks.new_zeros(len(tracks), passage.step_count, _WIDTH)
        steps = steps.scatter_reduce(1, token_steps[:, None].expand_as(tracks), tracks, "amax", include_self=False)
        own = torch.cat([_pooled(tracks, places), self.value(values).expand(len(tracks), -1, -1)], -1)
        starts = token_steps[[place.start for place in places]]
        distances = torch.arange(passage.step_count, device=device) - starts[:, None]
        so_far = (distances[:-1] >= 0).sum(0)
        newer = (so_far - torch.arange(1, len(places) + 1, device=device)[:, None]).clamp(0, 2)
        where = self.distance(distances.clamp(-_REACH, _REACH) + _REACH) + self.superseded(newer)
        pairs = self.pair(self.from_value(own)[:, :, None] + self.from_step(steps)[:, None] + where)
        times = self.time(pairs)[..., 0].masked_fill(distances < 0, _IMPOSSIBLE)
        return [self.role(torch.cat([own, pairs.amax(2)], -1)), times, self.clue(pairs)]


class _Matcher(nn.Module):
    """Whether a value is what an option, the question or another value says."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.value, self.other = nn.Linear(width, _WIDTH), nn.Linear(width, _WIDTH)
        self.overlap = nn.Linear(3, _WIDTH)
        self.output = _mlp(4 * _WIDTH, 3)
        nn.init.normal_(self.overlap.weight)

    def forward(self, rows: Tensor, places: list[range], passage: Passage) -> tuple[Tensor, Tensor, Tensor]:
        others = [*passage.options, passage.question, *places]
        overlap = torch.tensor([[_overlaps(passage, a, b) for b in others] for a in places], device=rows.device)
        left, right = torch.broadcast_tensors(
            self.value(_pooled(rows, places))[:, None], self.other(_pooled(rows, others))
        )
        scores = self.output(torch.cat([left * right, (left - right).abs(), left + right, self.overlap(overlap)], -1))
        count = len(passage.options)
        options, same = scores[:, :count, 0], scores[:, count + 1 :, 2]
        return nn.functional.pad(options, (1, 0)), scores[:, count, 1], (same + same.T) / 2


def _overlaps(passage: Passage, value: range, other: range) -> tuple[float, float, float]:
    """The share of tokens in common, from each side, and of the other's that stand near the value."""
    near = range(max(0, value.start - 8), min(passage.story.stop, value.stop + 4))
    ours, theirs, around = (set(passage.tokens[span.start : span.stop]) for span in (value, other, near))
    return len(ours & theirs) / len(ours), len(ours & theirs) / len(theirs), len(around & theirs) / len(theirs)
