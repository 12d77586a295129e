"""An example's labels as the prose network's targets, and the loss on them."""

import re
from dataclasses import dataclass, replace
from random import Random
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from doxa.simulator.annotation import Awareness, PersonLabel, QuestionType, ValueKind, ValueLabel
from doxa.simulator.scripts.corpus import Example
from doxa.simulator.scripts.marks import Mark
from doxa.verifier.prose.beliefs import Chances
from doxa.verifier.prose.network import BEGINS, CONTINUES, Logits, Spans, Tags
from doxa.verifier.prose.passage import Passage, passage

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

_UNLABELLED = -100
_PRONOUN = re.compile(r"(?i)\b(?:they|them|their|we|us|our|you|your|i|me|my|she|her|he|him|his|herself|himself)\b")
_MOST_PEOPLE = 4


@dataclass(frozen=True, slots=True)
class Targets:
    example: Example
    passage: Passage
    people: list[str]
    spans: Spans
    mentions: list[tuple[range, str]]
    """With no letters where the script does not say who is meant."""
    believers: list[range]

    @property
    def labels(self) -> list[ValueLabel]:
        """Always ending with the place found empty, even if by nobody."""
        labels = list(self.example.variant.labels)
        return labels if len(labels) > len(self.spans.values) else [*labels, ValueLabel(None, ValueKind.CLAIM, 0, {})]


def targets_of(rng: Random, example: Example, tokenizer: "PreTrainedTokenizerBase") -> Targets:
    problem = example.problem
    if rng.random() < 0.07 and "".join((*problem.steps, problem.question)).isascii():
        problem = replace(problem, steps=tuple(map(str.lower, problem.steps)), question=problem.question.lower())
    if rng.random() < 0.07:
        problem = replace(problem, question=problem.question.removesuffix("?"))
    read = passage(problem, tokenizer)
    shift = len(read.text) - len(problem.question)
    named = [*example.variant.people, *(Mark(a + shift, b + shift, who) for a, b, who in example.asked.marked.people)]
    loose = (Mark(*word.span(), "") for word in _PRONOUN.finditer(read.text))
    named += [word for word in loose if not any(span.start <= word.start < span.end for span in named)]
    believers = [read.locate(start + shift, end + shift) for start, end, _ in example.asked.marked.braces]

    # As when answering, a believer is known by their words in the question, and others by a name in the story.
    queries = dict(zip(example.asked.chain, believers, strict=True))
    singles = [span for span in example.variant.people if len(span.note) == 1]
    rng.shuffle(singles)
    for start, end, who in sorted(singles, key=lambda span: bool(_PRONOUN.fullmatch(read.text, span.start, span.end))):
        if len(queries) < _MOST_PEOPLE:
            queries.setdefault(who, read.locate(start, end))
    spans = Spans(list(queries.values()), [read.locate(start, end) for start, end, _ in example.variant.spans])
    return Targets(example, read, list(queries), spans, [(read.locate(a, b), who) for a, b, who in named], believers)


def losses(targets: Targets, tags: Tags, row: int, logits: Logits) -> dict[str, Tensor]:
    parts = {"question": _question_loss(targets, tags, row), "people": _people_loss(targets, tags.person[row], logits)}
    if targets.example.asked.type is QuestionType.OTHER:
        return parts
    return parts | {
        "values": _value_loss(targets, tags.value[row], logits),
        "awareness": _awareness_loss(targets, logits),
        "clues": _clue_loss(targets, logits),
        "matches": _match_loss(targets, logits),
        "belief": _belief_loss(targets, tags.value[row], logits),
    }


def _binary(scores: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
    weights = None if weights is None else weights.to(scores)
    return binary_cross_entropy_with_logits(scores, targets.to(scores), weights, reduction="sum")


def _categorical(scores: Tensor, targets: Tensor | list[int]) -> Tensor:
    labels = torch.as_tensor(targets, dtype=torch.long, device=scores.device).flatten()
    return cross_entropy(scores.reshape(-1, scores.shape[-1]), labels, ignore_index=_UNLABELLED, reduction="sum")


def _question_loss(targets: Targets, tags: Tags, row: int) -> Tensor:
    question, sort = targets.passage.question, targets.example.asked.type
    loss = 0.5 * _categorical(tags.sort[row], [sort])
    if sort is QuestionType.OTHER:
        return loss
    believes = torch.tensor([any(at in span for span in targets.believers) for at in question])
    return loss + 0.3 * _binary(tags.believer[row, question.start : question.stop], believes)


def _people_loss(targets: Targets, person: Tensor, logits: Logits) -> Tensor:
    end = targets.passage.question.stop
    tags, refers = torch.zeros(end, dtype=torch.long), torch.zeros(len(targets.people), end)
    weights = torch.ones(end)
    for span, who in targets.mentions:
        tokens = slice(span.start, span.stop)
        tags[tokens] = CONTINUES if who else _UNLABELLED
        tags[span.start : span.start + 1] = BEGINS if who else _UNLABELLED
        weights[tokens] = len(span) ** -0.5 if who else 0
        refers[:, tokens] = torch.tensor([float(person in who) for person in targets.people])[:, None]
    return 0.04 * _categorical(person[:end], tags) + 0.1 * _binary(logits.mentions[:, :end], refers, weights)


def _value_loss(targets: Targets, value: Tensor, logits: Logits) -> Tensor:
    end = targets.passage.story.stop
    inside, weights = torch.zeros(end), torch.ones(end)
    for span in targets.spans.values:
        # The edges of a long value are a fact of taste.
        weights[span.start - 1 : span.stop + 1] = min(1, 2 / len(span))
        inside[span.start : span.stop] = 1
    kinds = _categorical(logits.kinds[:-1], [label.kind for label in targets.labels[:-1]])
    return 0.3 * _binary(value[:end], inside, weights) + 0.3 * kinds


def _awareness_loss(targets: Targets, logits: Logits) -> Tensor:
    unaware = PersonLabel(Awareness.UNAWARE, _UNLABELLED)
    awareness = [label.people.get(person, unaware) for person in targets.people for label in targets.labels]
    roles, times = [each.awareness.value for each in awareness], [each.step for each in awareness]
    return 0.5 * _categorical(logits.roles, roles) + 0.15 * _categorical(logits.times, times)


def _clue_loss(targets: Targets, logits: Logits) -> Tensor:
    """Only guides training. Left to find the deciding sentence by itself, the network is slow to."""
    example = targets.example
    clues = (
        clue for person in targets.people for number in example.variant.names for clue in example.clues(person, number)
    )
    return 0.15 * _categorical(logits.clues[:, :-1], [0 if clue is None else 1 + clue for clue in clues])


def _match_loss(targets: Targets, logits: Logits) -> Tensor:
    asked, values = targets.example.asked, [label.value for label in targets.labels]
    worded = torch.tensor([label.kind is not ValueKind.BACK for label in targets.labels])
    same = torch.tensor([[value == other for other in values] for value in values])
    loss = 0.2 * _binary(logits.same, same, (worded[:, None] & worded).triu(1))
    if asked.type is QuestionType.WHETHER:
        loss = loss + 0.5 * _binary(logits.asked, torch.tensor([value == asked.about for value in values]), worded)
    if asked.options:
        offered = [value for _, value in asked.options]
        columns = torch.tensor([1 + offered.index(value) if value in offered else 0 for value in values])
        loss = loss + 0.6 * _categorical(logits.options, columns.masked_fill(~worded, _UNLABELLED))
    return loss


def _belief_loss(targets: Targets, value: Tensor, logits: Logits) -> Tensor:
    """On the answer itself, which forgives marks that differ and come to the same."""
    asked = targets.example.asked
    at_start = asked.type is QuestionType.FIRST
    chances = Chances.of(logits, value, targets.spans.values, targets.passage)
    sources = chances.sources([targets.people.index(who) for who in asked.chain], at_start)[-1]
    belief = targets.example.variant.beliefs(asked.chain, at_start)[-1]
    return -0.7 * (sources[[label.value == belief for label in targets.labels]].sum() + 0.01).log()
