"""Finds the people, things and places in a sentence. It learns them from the writer's own marks."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence, unpack_sequence

from doxa.simulator.text.mentions import Kind, Mention, Sentence
from doxa.verifier.encoder import Encoder
from doxa.verifier.tracker.entities import WORD

OUTSIDE, CONTINUES, BEGINS = 0, 1, 2
"""A word's tag. A mention of kind k begins with BEGINS + k."""
_SHAPES = 3


@dataclass(frozen=True, slots=True)
class Tagged:
    sentence: Sentence
    certainty: float
    """The least probability that any word has of being in or out of a mention as tagged."""


def word_features(encoder: Encoder, texts: Sequence[str]) -> list[Tensor]:
    sentences = [WORD.findall(text) or [""] for text in texts]
    shapes = (torch.tensor([[w[:1].isupper(), "_" in w, at == 0] for at, w in enumerate(words)]) for words in sentences)
    return [torch.cat(pair, 1) for pair in zip(encoder.words_in_context(sentences), shapes, strict=True)]


def word_tags(sentence: Sentence) -> Tensor:
    def tag(word: re.Match[str]) -> int:
        inside = next((m for m in sentence.mentions if m.start <= word.start() < m.end), None)
        return OUTSIDE if inside is None else BEGINS + inside.kind if inside.start == word.start() else CONTINUES

    return torch.tensor([tag(word) for word in WORD.finditer(sentence.text)])


def packed(sentences: Sequence[Tensor]) -> PackedSequence:
    return pack_sequence(list(sentences), enforce_sorted=False)


class Tagger(nn.Module):
    def __init__(self, encoder_width: int, width: int) -> None:
        super().__init__()
        self.word = nn.Sequential(nn.Dropout(0.2), nn.Linear(encoder_width + _SHAPES, 2 * width), nn.ReLU())
        self.context = nn.GRU(2 * width, width, bidirectional=True)
        self.output = nn.Linear(4 * width, BEGINS + len(Kind))

    def forward(self, features: Sequence[Tensor]) -> PackedSequence:
        words = packed([rows.to(self.output.weight.device) for rows in features])
        words = words._replace(data=self.word(words.data))
        in_context = self.context(words)[0]
        return words._replace(data=self.output(torch.cat([words.data, in_context.data], 1)))

    @torch.no_grad()
    def tag(self, encoder: Encoder, texts: Sequence[str]) -> list[Tagged]:
        distinct = list(dict.fromkeys(texts))
        logits = unpack_sequence(self(word_features(encoder, distinct)))
        tagged = {text: _decode(text, rows.softmax(-1).cpu()) for text, rows in zip(distinct, logits, strict=True)}
        return [tagged[text] for text in texts]


def with_object(question: Tagged, story: Sequence[Tagged]) -> Tagged:
    """A bare "Where will she look?" is about the thing most mentioned, and is only certain if there is no other."""
    text = question.sentence.text.rstrip("?.! ")
    sentences = (tagged.sentence for tagged in story)
    things = Counter(s.text[m.start : m.end].casefold() for s in sentences for m in s.mentions if m.kind is Kind.THING)
    del things["it"]
    if not things or not text.endswith((" look", " search")):
        return question
    lead, thing = f"{text} for the ", things.most_common(1)[0][0]
    mentions = (*question.sentence.mentions, Mention(len(lead), len(lead + thing), Kind.THING))
    return Tagged(Sentence(lead + thing, mentions), question.certainty if len(things) == 1 else 0.0)


def _decode(text: str, probabilities: Tensor) -> Tagged:
    roles = torch.cat([probabilities[:, :BEGINS], probabilities[:, BEGINS:].sum(1, keepdim=True)], 1)
    kinds = probabilities[:, BEGINS:].argmax(1).tolist()
    mentions: list[Mention] = []
    previous = OUTSIDE
    for word, role, kind in zip(WORD.finditer(text), roles.argmax(1).tolist(), kinds, strict=False):
        if role == CONTINUES and previous != OUTSIDE:
            mentions[-1] = mentions[-1]._replace(end=word.end())
        elif role != OUTSIDE:
            mentions.append(Mention(word.start(), word.end(), Kind(kind)))
        previous = role
    return Tagged(Sentence(text, tuple(mentions)), float(roles.amax(1).min()))
