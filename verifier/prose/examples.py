"""A tale's labels as the prose network's targets, and the loss on them."""

import re
from dataclasses import dataclass, replace
from random import Random
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from doxa.simulator.accounts import News, Role, Sort, Standing, Uptake
from doxa.simulator.scripts.corpus import Tale
from doxa.simulator.scripts.marks import Span
from doxa.verifier.prose.beliefs import Chances
from doxa.verifier.prose.network import BEGINS, CONTINUES, Logits, Spans, Tags
from doxa.verifier.prose.passage import Passage, passage

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

_UNLABELLED = -100
_PRONOUN = re.compile(r"(?i)\b(?:they|them|their|we|us|our|you|your|i|me|my|she|her|he|him|his|herself|himself)\b")
_MOST_PEOPLE = 4


@dataclass(frozen=True, slots=True)
class Lesson:
    tale: Tale
    passage: Passage
    people: list[str]
    spans: Spans
    mentions: list[tuple[range, str]]
    """With no letters where the script does not say who is meant."""
    believers: list[range]

    @property
    def news(self) -> list[News]:
        """Always ending with the place found empty, even if by nobody."""
        news = list(self.tale.telling.account.news)
        return news if len(news) > len(self.spans.values) else [*news, News(None, Standing.CLAIM, 0, {})]


def lesson(rng: Random, tale: Tale, tokenizer: "PreTrainedTokenizerBase") -> Lesson:
    problem = tale.problem
    if rng.random() < 0.07 and "".join((*problem.steps, problem.question)).isascii():
        problem = replace(problem, steps=tuple(map(str.lower, problem.steps)), question=problem.question.lower())
    if rng.random() < 0.07:
        problem = replace(problem, question=problem.question.removesuffix("?"))
    read = passage(problem, tokenizer)
    shift = len(read.text) - len(problem.question)
    named = [*tale.telling.people, *(Span(a + shift, b + shift, who) for a, b, who in tale.asked.marked.people)]
    loose = (Span(*word.span(), "") for word in _PRONOUN.finditer(read.text))
    named += [word for word in loose if not any(span.start <= word.start < span.end for span in named)]
    believers = [read.locate(start + shift, end + shift) for start, end, _ in tale.asked.marked.braces]

    # As when answering, a believer is known by their words in the question, and others by a name in the story.
    queries = dict(zip(tale.asked.chain, believers, strict=True))
    singles = [span for span in tale.telling.people if len(span.note) == 1]
    rng.shuffle(singles)
    for start, end, who in sorted(singles, key=lambda span: bool(_PRONOUN.fullmatch(read.text, span.start, span.end))):
        if len(queries) < _MOST_PEOPLE:
            queries.setdefault(who, read.locate(start, end))
    spans = Spans(list(queries.values()), [read.locate(start, end) for start, end, _ in tale.telling.spans])
    return Lesson(tale, read, list(queries), spans, [(read.locate(a, b), who) for a, b, who in named], believers)


def losses(lesson: Lesson, tags: Tags, row: int, logits: Logits) -> dict[str, Tensor]:
    parts = {"question": _question_loss(lesson, tags, row), "people": _people_loss(lesson, tags.person[row], logits)}
    if lesson.tale.asked.sort is Sort.OTHER:
        return parts
    return parts | {
        "values": _value_loss(lesson, tags.value[row], logits),
        "uptakes": _uptake_loss(lesson, logits),
        "clues": _clue_loss(lesson, logits),
        "matches": _match_loss(lesson, logits),
        "belief": _belief_loss(lesson, tags.value[row], logits),
    }


def _binary(scores: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
    weights = None if weights is None else weights.to(scores)
    return binary_cross_entropy_with_logits(scores, targets.to(scores), weights, reduction="sum")


def _categorical(scores: Tensor, targets: Tensor | list[int]) -> Tensor:
    labels = torch.as_tensor(targets, dtype=torch.long, device=scores.device).flatten()
    return cross_entropy(scores.reshape(-1, scores.shape[-1]), labels, ignore_index=_UNLABELLED, reduction="sum")


def _question_loss(lesson: Lesson, tags: Tags, row: int) -> Tensor:
    question, sort = lesson.passage.question, lesson.tale.asked.sort
    loss = 0.5 * _categorical(tags.sort[row], [sort])
    if sort is Sort.OTHER:
        return loss
    believes = torch.tensor([any(at in span for span in lesson.believers) for at in question])
    return loss + 0.3 * _binary(tags.believer[row, question.start : question.stop], believes)


def _people_loss(lesson: Lesson, person: Tensor, logits: Logits) -> Tensor:
    end = lesson.passage.question.stop
    tags, refers = torch.zeros(end, dtype=torch.long), torch.zeros(len(lesson.people), end)
    weights = torch.ones(end)
    for span, who in lesson.mentions:
        tokens = slice(span.start, span.stop)
        tags[tokens] = CONTINUES if who else _UNLABELLED
        tags[span.start : span.start + 1] = BEGINS if who else _UNLABELLED
        weights[tokens] = len(span) ** -0.5 if who else 0
        refers[:, tokens] = torch.tensor([float(person in who) for person in lesson.people])[:, None]
    return 0.04 * _categorical(person[:end], tags) + 0.1 * _binary(logits.mentions[:, :end], refers, weights)


def _value_loss(lesson: Lesson, value: Tensor, logits: Logits) -> Tensor:
    end = lesson.passage.story.stop
    inside, weights = torch.zeros(end), torch.ones(end)
    for span in lesson.spans.values:
        # The edges of a long value are a matter of taste.
        weights[span.start - 1 : span.stop + 1] = min(1, 2 / len(span))
        inside[span.start : span.stop] = 1
    standings = _categorical(logits.standings[:-1], [news.standing for news in lesson.news[:-1]])
    return 0.3 * _binary(value[:end], inside, weights) + 0.3 * standings


def _uptake_loss(lesson: Lesson, logits: Logits) -> Tensor:
    unaware = Uptake(Role.UNAWARE, _UNLABELLED)
    uptakes = [news.uptakes.get(person, unaware) for person in lesson.people for news in lesson.news]
    roles, times = [uptake.role.value for uptake in uptakes], [uptake.step for uptake in uptakes]
    return 0.5 * _categorical(logits.roles, roles) + 0.15 * _categorical(logits.times, times)


def _clue_loss(lesson: Lesson, logits: Logits) -> Tensor:
    """Only guides training. Left to find the deciding sentence by itself, the network is slow to."""
    tale = lesson.tale
    clues = (clue for person in lesson.people for number in tale.telling.names for clue in tale.clues(person, number))
    return 0.15 * _categorical(logits.clues[:, :-1], [0 if clue is None else 1 + clue for clue in clues])


def _match_loss(lesson: Lesson, logits: Logits) -> Tensor:
    asked, values = lesson.tale.asked, [news.value for news in lesson.news]
    worded = torch.tensor([news.standing is not Standing.BACK for news in lesson.news])
    same = torch.tensor([[value == other for other in values] for value in values])
    loss = 0.2 * _binary(logits.same, same, (worded[:, None] & worded).triu(1))
    if asked.sort is Sort.WHETHER:
        loss = loss + 0.5 * _binary(logits.asked, torch.tensor([value == asked.about for value in values]), worded)
    if asked.options:
        offered = [value for _, value in asked.options]
        columns = torch.tensor([1 + offered.index(value) if value in offered else 0 for value in values])
        loss = loss + 0.6 * _categorical(logits.options, columns.masked_fill(~worded, _UNLABELLED))
    return loss


def _belief_loss(lesson: Lesson, value: Tensor, logits: Logits) -> Tensor:
    """On the answer itself, which forgives marks that differ and come to the same."""
    asked = lesson.tale.asked
    at_start = asked.sort is Sort.FIRST
    chances = Chances.of(logits, value, lesson.spans.values, lesson.passage)
    sources = chances.sources([lesson.people.index(who) for who in asked.chain], at_start)[-1]
    belief = lesson.tale.telling.account.beliefs(asked.chain, at_start)[-1]
    return -0.7 * (sources[[news.value == belief for news in lesson.news]].sum() + 0.01).log()
