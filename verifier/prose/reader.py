"""The prose network as a `Reader`: its predictions for one problem, and the likeliest story among them."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from doxa.simulator.annotation import Annotation, Awareness, PersonLabel, QuestionType, ValueKind, ValueLabel, restored
from doxa.simulator.problem import Problem
from doxa.simulator.reader import Reading
from doxa.simulator.story import Entity, Gap, Span
from doxa.simulator.support import limits
from doxa.simulator.text.answers import answer_key
from doxa.simulator.text.mentions import longer_names
from doxa.verifier.encoder import Encoder
from doxa.verifier.prose.beliefs import Chances
from doxa.verifier.prose.network import Logits, ProseNetwork, Spans
from doxa.verifier.prose.passage import Passage, passage
from doxa.verifier.prose.questions import possible_sorts
from doxa.verifier.prose.spans import Cast, find_cast, find_values
from doxa.verifier.reader.wording import polarities, with_stem

_LONGEST_QUESTION = 1024
_WORTH_SAYING = 0.2


@dataclass(frozen=True, slots=True)
class Prediction:
    problem: Problem
    passage: Passage
    sorts: Tensor
    cast: Cast
    spans: list[range]
    """The tokens of each value."""
    names: list[str | None]
    """Of each value. The last is None."""
    namers: list[int]
    """For each value, the one whose words it goes by: itself, unless it is only "put back"."""
    logits: Logits
    chances: Chances

    @property
    def sort(self) -> QuestionType:
        return QuestionType(int(self.sorts.argmax()))

    @property
    def wants_yes_or_no(self) -> bool:
        """Options can turn a question of value into one of whether, and the other way round."""
        choices = self.problem.choices
        whether = self.sort is QuestionType.WHETHER and (polarities(choices) or not choices)
        return bool(whether or polarities(choices, outright=True))

    def sources(self, chain: list[int], at_start: bool = False) -> Tensor:
        """[step, value]"""
        chances = self.chances.sources(chain, at_start).cpu()
        return torch.zeros_like(chances).index_add(1, torch.tensor(self.namers), chances)

    def sameness(self) -> Tensor:
        """[value, value]. Having no belief is the same as nothing, not even itself."""
        spelt = torch.tensor([[name == other for other in self.names] for name in self.names])
        same = torch.maximum(self.logits.same.sigmoid().cpu(), spelt)
        same[-1] = same[:, -1] = 0
        return same

    def annotation(self) -> Annotation:
        """The likeliest choice of each label."""
        chances, people = self.chances, self.cast.names
        roles, times = chances.roles.argmax(-1).T.tolist(), chances.times.argmax(-1).T.tolist()
        labels = []
        for at, name in enumerate(self.names):
            marks = zip(people, roles[at], times[at], strict=True)
            aware = {person: PersonLabel(Awareness(role), step) for person, role, step in marks if role}
            kind = ValueKind(int(chances.kinds[at].argmax())) if name else ValueKind.CLAIM
            span = self.passage.span(self.spans[at]) if at < len(self.spans) else Span(0)
            if chances.exists[at] > 0.5 and (name or aware):
                labels.append(ValueLabel(name, kind, span.step, aware, span[1:], float(chances.exists[at])))
        chain = tuple(people[at] for at in self.cast.chain)
        affirmed = (name for name, logit in zip(self.names, self.logits.asked, strict=True) if name and logit > 0)
        about = tuple(dict.fromkeys(affirmed)) if self.wants_yes_or_no else ()
        other_names = tuple(self.cast.other_names.items())
        return Annotation(self.passage.step_count, tuple(labels), tuple(people), chain, self.sort, about, other_names)

    def reading(self) -> Reading:
        """Words that only may give a value make no event. They are gaps, and the search may still propose them."""
        labels = self.annotation()
        if labels.question_type in (QuestionType.VALUE, QuestionType.FIRST, QuestionType.WHETHER):
            asks = QuestionType.FIRST if self.sort is QuestionType.FIRST else QuestionType.VALUE
            labels = replace(labels, question_type=QuestionType.WHETHER if self.wants_yes_or_no else asks)
        reading = labels.reading(self.problem.steps, self.problem.convention)
        found = list(zip(self.names, map(self.passage.span, self.spans), self.chances.exists.tolist(), strict=False))
        people = (entity for entity in reading.story.entities if entity.kind == "person")
        values = (Entity(name, "value", span.step) for name, span, _ in found if name)
        gaps = (Gap(span, f"perhaps {name}") for name, span, chance in found if _WORTH_SAYING < chance <= 0.5)
        return replace(reading, story=replace(reading.story, entities=(*people, *values), gaps=tuple(gaps)))


@dataclass(frozen=True, slots=True)
class ProseReader:
    network: ProseNetwork
    encoder: Encoder

    def predict(self, problem: Problem) -> Prediction:
        problem = with_stem(problem)
        with self.encoder.lease():
            tokens = passage(problem, self.encoder.tokenizer)
        asking = len(tokens.tokens) - tokens.story.stop
        limits.refuse_over(_LONGEST_QUESTION, asking, "The question and choices have {} tokens", "Shorten them.")
        return _predict(self.network, self.encoder, problem, tokens)


@torch.no_grad()
def _predict(network: ProseNetwork, encoder: Encoder, problem: Problem, passage: Passage) -> Prediction:
    hidden = network.read_whole(encoder, passage)
    tags = network.tag(hidden, [passage])
    values, cast = find_values(tags.value[0], passage), find_cast(network, hidden[0], tags, passage)
    (logits,) = network(hidden, tags, [passage], [Spans(cast.queries, values)])
    chances = Chances.of(logits, tags.value[0], values, passage)
    names = _names([passage.words(span) for span in values], logits.same.sigmoid().tolist())
    namers = list(range(len(values) + 1))
    earlier: list[tuple[str | None, ValueKind]] = []
    for at, kind in enumerate(map(ValueKind, chances.kinds[:-1].argmax(-1).tolist())):
        if kind is ValueKind.BACK and (name := restored(earlier)):
            names[at], namers[at] = name, names.index(name)
        if chances.exists[at] > 0.5:
            earlier.append((names[at], kind))
    possible = possible_sorts(passage.asked)
    sorts = (tags.sort[0].softmax(-1).cpu() + 1e-9) * torch.tensor([sort in possible for sort in QuestionType])
    return Prediction(problem, passage, sorts, cast, values, [*names, None], namers, logits, chances)


def _names(phrases: list[str], same: list[list[float]]) -> list[str]:
    """Each value under its fullest name: "the jar" is the "glass jar", if there is one such and they seem alike."""
    keys = list(map(answer_key, phrases))
    names = []
    for at, key in enumerate(keys):
        longer = {name for name in longer_names(key, keys) if same[at][keys.index(name)] > 0.5}
        names.append(phrases[keys.index(longer.pop() if len(longer) == 1 else key)])
    return names
