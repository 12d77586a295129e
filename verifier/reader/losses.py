"""A labelled passage as the reader's inputs, and how far the network is from its labels."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from random import Random
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from doxa.simulator.annotation import Awareness
from doxa.simulator.passages.passage import NO_BELIEF, Passage, Question
from doxa.simulator.statements import Attitude, Sought, Statement
from doxa.simulator.story import Span
from doxa.verifier.reader.backbone import membership
from doxa.verifier.reader.document import PRONOUNS, Document
from doxa.verifier.reader.network import (
    BEGINS,
    CONTINUES,
    GONE,
    MARGIN,
    OUTSIDE,
    PERCEPTIONS,
    Parse,
    People,
    ReaderNetwork,
)
from doxa.verifier.reader.probes import Part, Text, person_probe, question_probe

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

Losses = dict[str, Tensor]
_IGNORED = -100
_DROPOUT = 0.25
_WEIGHTS = {"names": 0.1, "mentions": 0.1, "speakers": 0.02, "presence": 0.012, "inside": 0.1, "perception": 1.5}
_WEIGHTS |= {"statements": 0.6, "direct": 0.7, "believers": 0.4, "parse": 0.6, "referents": 0.3}


@dataclass(frozen=True, slots=True)
class Example:
    passage: Passage
    document: Document
    names: list[tuple[str, ...]]
    """What each of the cast is called in their probe."""
    probes: list[Document]
    """The people's, then the questions'."""

    @property
    def size(self) -> int:
        return len(self.document.tokens) + sum(len(each.tokens) + len(each.steps) + 1 for each in self.probes)


def example_of(rng: Random, passage: Passage, tokenizer: "PreTrainedTokenizerBase") -> Example:
    """A person is often asked after by one name only, since the reader has to find the others by itself."""
    names = [own[:3] if rng.random() < 0.6 else (rng.choice(own),) for own in passage.cast.values()]
    probes = [person_probe(own, tokenizer) for own in names]
    probes += [question_probe(each.text, [text for text, _ in each.options], tokenizer) for each in passage.questions]
    return Example(passage, Document(passage.steps, tokenizer), names, probes)


@dataclass(frozen=True, slots=True)
class Encoded:
    """What the people's tracks need of an example. They can learn from it again without the encoder."""

    example: Example
    text: Text
    people: list[Part]
    features: Tensor
    mentioned: Tensor

    def kept(self) -> "Encoded":
        """Without gradients or keys, and in the encoder's precision, so that many fit in memory."""
        sections = [replace(each, hidden=each.hidden.detach().to(each.dtype), memory=[]) for each in self.text.sections]
        people = [Part(words, hidden.detach().clone(), attention.clone()) for words, hidden, attention in self.people]
        return replace(self, text=replace(self.text, sections=sections), people=people)


def rehearsal_losses(network: ReaderNetwork, encoded: Encoded, generator: torch.Generator) -> Losses:
    """With dropout, since the same vectors come up several times."""
    with torch.no_grad():
        tokens = network.tokens(encoded.text)
        tokens *= (torch.rand(tokens.shape, generator=generator) > _DROPOUT).to(tokens.device) / (1 - _DROPOUT)
    people = network.people(encoded.text, tokens, encoded.people, encoded.features)
    return _weighted(_person_losses(network, encoded.example, tokens, people, encoded.mentioned))


def losses(network: ReaderNetwork, example: Example, text: Text, parts: list[list[Part]]) -> tuple[Losses, Encoded]:
    passage, document, count = example.passage, example.document, len(example.names)
    tokens = network.tokens(text)
    features = torch.stack([document.person_features(own) for own in example.names]).to(tokens.device)
    tags, mentioned = (each.to(tokens.device) for each in _mentions(passage, document))
    encoded = Encoded(example, text, [part for (part,) in parts[:count]], features, mentioned)
    people = network.people(text, tokens, encoded.people, features)
    found = [("names", cross_entropy(network.names(tokens), tags, reduction="sum"))]
    found += _person_losses(network, example, tokens, people, mentioned)
    parses = network.questions(text, tokens, parts[count:]) if passage.questions else []
    for question, probe, parse in zip(passage.questions, example.probes[count:], parses, strict=True):
        believers = [probe.locate(Span(0, *offsets)) for offsets in question.believers]
        found += _parse_losses(question, parse, believers)
        for who, believer in zip(question.asked.chain, believers, strict=False):
            if (own := mentioned[list(passage.cast).index(who)] == 1).any():
                spelling = document.name_features([probe.quote(believer)]).to(tokens.device)
                found.append(("referents", _any_of(network.referents(tokens, parse, believer, spelling), own)))
        if question.asked.attitude is not Attitude.OTHER or question.fact.statements:
            found += _statement_losses(document, question, parse)
        if question.asked.attitude is not Attitude.OTHER:
            found += _fact_losses(network, passage, text, tokens, people, question, parse)
    return _weighted(found), encoded.kept()


def _weighted(found: Iterable[tuple[str, Tensor]]) -> Losses:
    sums = defaultdict(list)
    for name, loss in found:
        sums[name].append(loss)
    return {name: _WEIGHTS.get(name, 0.5) * torch.stack(each).sum() for name, each in sums.items()}


def _binary(logits: Tensor, labels: Tensor | Sequence[float] | float) -> Tensor:
    """A label below zero is unknown."""
    truth = torch.as_tensor(labels, dtype=torch.float, device=logits.device)
    return binary_cross_entropy_with_logits(logits, truth.clamp(min=0), (truth >= 0).float(), reduction="sum")


def _classes(logits: Tensor, labels: Sequence[int] | int) -> Tensor:
    return cross_entropy(logits, torch.tensor(labels, dtype=torch.long, device=logits.device), reduction="sum")


def _any_of(logits: Tensor, allowed: Tensor) -> Tensor:
    return (logits.logsumexp(-1) - logits.masked_fill(~allowed.to(logits.device), -1e4).logsumexp(-1)).sum()


def _mentions(passage: Passage, document: Document) -> tuple[Tensor, Tensor]:
    """Each token's tag as part of a name, and [person, token] whether it refers to them."""
    letters = list(passage.cast)
    tags = torch.full((len(document.tokens),), OUTSIDE if passage.facts else _IGNORED)
    mentioned = torch.zeros(len(letters), len(tags))
    mentioned[:, [word in PRONOUNS for word in document.words]] = -1
    names = [(span, who) for who, own in passage.cast.items() for name in own for span in document.find(name)]
    # Longer names come last and win, so that "Ann's sister" is not Ann.
    for span, who in sorted(names, key=lambda each: (each[0].end or 0) - each[0].start):
        own = document.locate(span)
        if passage.facts and (document.quote(own).casefold() not in PRONOUNS or document.quote(own) == "I"):
            tags[own.start], tags[own.start + 1 : own.stop] = BEGINS, CONTINUES
        mentioned[:, own.start : own.stop] = torch.tensor([letter == who for letter in letters])[:, None]
    for span, meant in passage.mentions:
        own = document.locate(span)
        mentioned[:, own.start : own.stop] = torch.tensor([int(each in meant) if meant else -1 for each in letters])[
            :, None
        ]
    return tags, mentioned


def _person_losses(
    network: ReaderNetwork, example: Example, tokens: Tensor, people: People, mentioned: Tensor
) -> Iterator[tuple[str, Tensor]]:
    passage, document = example.passage, example.document
    yield "mentions", _binary(people.mentions, mentioned) + _binary(people.in_context[..., 0], mentioned)
    speaks, present = torch.full_like(mentioned, -1), torch.full_like(mentioned, _IGNORED).long()
    for span, who in passage.speakers:
        own = document.locate(span)
        speaks[:, own.start : own.stop] = torch.tensor([letter == who for letter in passage.cast])[:, None]
    yield "speakers", _binary(people.in_context[..., 1], speaks)
    for point, here in passage.presence:
        labels = [_perception(here.get(who, Awareness.UNAWARE)) for who in passage.cast]
        present[:, document.locate(point).start :] = torch.tensor(labels)[:, None]
    yield "presence", cross_entropy(people.presence.flatten(0, 1), present.flatten(), reduction="sum")
    if statements := [each for fact in passage.facts for each in fact.statements]:
        logits, _ = network.perceived(tokens, people, [document.locate(each.span) for each in statements])
        yield (
            "perception",
            _any_of(logits, torch.tensor([[_allowed(each, who) for each in statements] for who in passage.cast])),
        )


def _perception(awareness: Awareness) -> Awareness:
    return Awareness.OPEN if awareness is Awareness.REJECTS else awareness


def _allowed(statement: Statement, who: str) -> list[bool]:
    """Alone, it makes no difference whether one perceives openly or in secret."""
    own = _perception(statement.people.get(who, Awareness.UNAWARE))
    alone = list(statement.people) == [who] and own is not Awareness.MISSED
    return [each == own or (alone and each in (Awareness.OPEN, Awareness.SECRET)) for each in range(PERCEPTIONS)]


def _parse_losses(question: Question, parse: Parse, believers: Sequence[range]) -> Iterator[tuple[str, Tensor]]:
    asked = question.asked
    yield "parse", _classes(parse.attitude, asked.attitude)
    if asked.attitude is Attitude.OTHER:
        return
    yield "parse", _classes(parse.sought, asked.sought) + _classes(parse.tense, asked.tense)
    yield "parse", _binary(parse.negated, float(asked.negated))
    naming, depth = parse.believers.T
    yield "believers", _binary(naming, membership(believers, len(naming), naming.device).any(0))
    for outer, inner in combinations(believers, 2):
        yield "believers", softplus(depth[inner.start : inner.stop].mean() - depth[outer.start : outer.stop].mean())
    meanings = [meaning for _, meaning in question.options]
    yield "options", _binary(parse.no_belief, [meaning == NO_BELIEF for meaning in meanings])
    if question.answer in meanings:
        yield "direct", _any_of(parse.direct[1:], torch.tensor([meaning == question.answer for meaning in meanings]))
    elif question.answer in ("yes", "no") and asked.sought is Sought.ANSWER:
        yield "direct", _binary(parse.direct[0], float(question.answer == "yes"))


def _statement_losses(document: Document, question: Question, parse: Parse) -> Iterator[tuple[str, Tensor]]:
    fact, tokens, device = question.fact, document.tokens, parse.values.device
    spans = [document.locate(each.span) for each in fact.statements]
    inside = membership(spans, len(tokens), device)
    near = membership([range(span.start - MARGIN, span.stop + MARGIN) for span in spans], len(tokens), device)
    # The odds that a statement is there are the sum of its tokens' odds.
    there = parse.values.expand_as(inside).masked_fill(~inside, -math.inf).logsumexp(1)
    yield "statements", softplus(-there).sum() + softplus(parse.values[~near.any(0)]).sum()
    worded = [document.step_tokens[each.span.step] for each in fact.statements if each.span.end is not None]
    yield (
        "inside",
        _binary(parse.inside, torch.where(membership(worded, len(tokens), device).any(0), inside.any(0).float(), -1)),
    )
    if question.asked.moment:
        earlier = inside.int().argmax(1)[:, None] < torch.arange(len(tokens), device=device)
        yield (
            "moment",
            _any_of(parse.moment, earlier.sum(0) == earlier[:, document.locate(question.asked.moment).start].sum()),
        )


def _fact_losses(
    network: ReaderNetwork,
    passage: Passage,
    text: Text,
    tokens: Tensor,
    people: People,
    question: Question,
    parse: Parse,
) -> Iterator[tuple[str, Tensor]]:
    fact = question.fact
    judged = network.judge(text, tokens, people, parse, [text.document.locate(each.span) for each in fact.statements])
    values = [fact.assumed, *(each.value for each in fact.statements)]
    yield "assumed", _binary(judged.assumed, float(bool(fact.assumed)))
    yield "kinds", _classes(judged.kinds[1:], [each.kind if each.value else GONE for each in fact.statements])
    yield "kinds", _binary(judged.named[1:], [each.named for each in fact.statements])
    same = [
        [bool(value) and value == other and before < at for before, other in enumerate(values)]
        for at, value in enumerate(values)
    ]
    yield "antecedents", _any_of(judged.antecedents, torch.tensor([[not any(row), *row] for row in same]))
    if question.asked.attitude is Attitude.IS:
        yield "asked", _binary(judged.asked, [value in question.asked.values if value else -1 for value in values])
    if meanings := [meaning for _, meaning in question.options]:
        fits = [[value not in meanings, *(not value or value == each for each in meanings)] for value in values]
        yield "options", _any_of(judged.options, torch.tensor(fits))
    hearing = {Awareness.OPEN: 0, Awareness.SECRET: 0, Awareness.REJECTS: 1}
    doubts = [
        [hearing.get(each.people.get(who, Awareness.UNAWARE), -1) for each in fact.statements] for who in passage.cast
    ]
    yield "rejects", _binary(judged.rejects, torch.tensor(doubts).reshape(judged.rejects.shape))
