"""What the network made of one problem: readings drawn by their chances, and the answer that each gives."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from doxa.simulator.annotation import Awareness, ValueKind
from doxa.simulator.problem import Problem
from doxa.simulator.query import Who
from doxa.simulator.reader import Reading
from doxa.simulator.statements import Asked, Attitude, Sought, Statement, reading_of
from doxa.simulator.story import Entity, Gap
from doxa.simulator.text.answers import YES_OR_NO, listed
from doxa.simulator.text.clauses import doer_of
from doxa.verifier.reader.cast import Person
from doxa.verifier.reader.document import Document
from doxa.verifier.reader.draws import NONE, Draws, Integers, Truths
from doxa.verifier.reader.groups import among
from doxa.verifier.reader.network import GONE, Parse, Statements

Chances = NDArray[np.float64]
ASSUMED = "what is taken for granted"
_DRAWS = 2_000
_WORTH_SAYING = 0.2
_SAYS = r"(?::| (?:\w+ly |then |later )?(?:tells?|told|says?|said|claim\w*|lie[sd]|texts?|texted|insist\w*)\b)"
_OWN_CLAIM = _OWN_DEED = 4.0
_LEAD = re.compile(r"(?i)^(?:(?:in|into|inside|on|onto|at|to) )?(?:(?:the|an?) )?(?=\w)")


class Outcomes(NamedTuple):
    answers: list[str | None]
    given: Integers  # [statement, draw]: which answer the draw gives, on the text as far as that statement
    groups: Truths | None = None  # [answer, person]: for a question of who


@dataclass(frozen=True)
class Prediction:
    problem: Problem
    document: Document
    cast: list[Person]
    asked: Asked
    chain: list[int]
    is_other: bool
    """The question is about no fact or belief, and `asked` is only the nearest thing."""
    certainty: float
    """That the question was understood."""
    parse: Parse
    options: tuple[str, ...]
    """The choices as the network saw them, if the question asks for a value."""
    spans: list[range]
    exists: list[float]
    judged: Statements

    @cached_property
    def names(self) -> list[str]:
        """Of the values: the options, and then each statement's words."""
        quotes = [_LEAD.sub("", self.document.quote(span)) for span in self.spans]
        links = self.judged.antecedents.argmax(1).tolist()[1:]
        assumed = next((words for words, link in zip(quotes, links, strict=True) if link == 1), ASSUMED)
        return [*self.options, assumed, *quotes]

    @cached_property
    def perception(self) -> Tensor:
        """[person, statement, how]: logits. Whoever does a deed knows of it, whatever else they miss."""
        logits, kinds = self.judged.perception.clone(), self.judged.kinds[1:].argmax(1).tolist()
        for at in (at for at, kind in enumerate(kinds) if kind == ValueKind.REAL):
            step, _, end = self.document.span(self.spans[at])
            doer = doer_of(self.document.steps[step][:end], [person.names for person in self.cast])
            if doer is not None:
                logits[doer, at, Awareness.OPEN] += _OWN_DEED
        return logits

    @cached_property
    def rejects(self) -> Tensor:
        """[person, statement]: logits. Whoever has seen the truth is not fooled by a claim of their own."""
        judged, logits = self.judged, self.judged.rejects.clone()
        kinds, links = judged.kinds[1:].argmax(1).tolist(), (judged.antecedents[1:].argmax(1) - 2).tolist()
        aware = self.perception.softmax(-1)[..., 1:3].sum(-1) > 0.5
        for at in (at for at, kind in enumerate(kinds) if kind == ValueKind.CLAIM):
            step, start, _ = self.document.span(self.spans[at])
            since = [e for e in range(max(0, links[at] + 1), at) if kinds[e] == ValueKind.REAL and self.exists[e] > 0.5]
            for who, person in enumerate(self.cast):
                says = rf"(?i)\b(?:{'|'.join(map(re.escape, person.names))}){_SAYS}"
                if re.search(says, self.document.steps[step][:start]) and aware[who, since].any():
                    logits[who, at] += _OWN_CLAIM
        return logits

    @cached_property
    def _drawn(self) -> tuple[Draws, Chances]:
        """With each draw's log-probability. The first has the likeliest of every label."""
        rng, judged, likelihoods = np.random.default_rng(0), self.judged, np.zeros(_DRAWS)

        def drawn(chances: Tensor, counts: bool = True) -> Integers:
            table = chances.double().cpu().numpy()
            labels: Integers = (rng.random((_DRAWS, len(table), 1)) > table.cumsum(-1)[:, :-1]).sum(-1)
            labels[0 if counts else slice(None)] = table.argmax(-1)
            likelihoods[:] += np.log(table[np.arange(len(table)), labels] + 1e-12).sum(1)
            return labels

        def either(chances: Tensor) -> Tensor:
            return torch.stack([1 - chances, chances], -1)

        is_open = self.asked.attitude is Attitude.VALUE and not self.options
        assumed = 0.0 if is_open and self.names[0] == ASSUMED else float(judged.assumed.sigmoid())
        exists = drawn(either(torch.tensor([assumed, *self.exists])))
        kinds = np.pad(drawn(judged.kinds[1:].softmax(-1)), ((0, 0), (1, 0)), constant_values=ValueKind.CLAIM)
        matches = either(judged.asked.sigmoid()) if self.asked.attitude is Attitude.IS else judged.options.softmax(-1)
        values, matched = self._values(drawn(judged.antecedents.softmax(-1)) - 1, drawn(matches))
        perception, rejects = self.perception.softmax(-1), self.rejects.sigmoid()[..., None]
        heard = perception * perception.new_tensor([0, 1, 1, 0])
        awareness = torch.cat([perception - heard * rejects, heard.sum(-1, keepdim=True) * rejects], -1)
        people = np.stack(
            [drawn(own, at in self.chain or self.asked.sought is Sought.WHO) for at, own in enumerate(awareness)]
        )
        people = np.pad(people, ((0, 0), (0, 0), (1, 0)), constant_values=Awareness.OPEN)
        gone = kinds == GONE
        labels = np.where(gone, NONE, values), np.where(gone, ValueKind.CLAIM, kinds), (matched > 0) & ~gone
        return Draws(exists > 0, *labels, people), likelihoods

    def _values(self, antecedents: Integers, matches: Integers) -> tuple[Integers, Integers]:
        """Each value as an index of `names`. The same words are the same value, and so match the same things."""
        keys, offset = [name.casefold() for name in self.names], len(self.options)
        values, draws = np.zeros_like(matches), np.arange(_DRAWS)
        for at in range(matches.shape[1]):
            first = keys.index(keys[offset + at], offset) - offset
            earlier = antecedents[:, at]
            if first < at:
                matches[:, at], values[:, at] = matches[:, first], values[:, first]
            else:
                inherits = (earlier >= 0) & (matches[draws, earlier] == matches[:, at])
                values[:, at] = np.where(inherits, values[draws, earlier], offset + at)
        return np.where(matches > 0, matches - 1, values) if self.options else values, matches

    @cached_property
    def candidates(self) -> list[int]:
        """The people among whom a question of who seeks."""
        return among(self.cast, self.problem.question, self.chain)

    @cached_property
    def outcomes(self) -> Outcomes:
        asked, draws = self.asked, self._drawn[0]
        before = 1 + sum(self.document.span(span)[:2] < asked.moment[:2] for span in self.spans) if asked.moment else 0

        def answers(chain: list[int]) -> Integers:
            found = draws.answers(chain, asked.attitude, asked.tense, before)
            return np.where(found == NONE, NONE, 1 - found) if asked.negated else found

        if asked.attitude is Attitude.VALUE:
            return Outcomes([*self.names, None], answers(self.chain) % (len(self.names) + 1))
        if asked.sought is not Sought.WHO:
            return Outcomes([*YES_OR_NO[::-1], None], answers(self.chain) % 3)
        holds = np.zeros((len(self.spans) + 1, _DRAWS, len(self.cast) + 1), np.bool_)
        for person in self.candidates:
            holds[..., person] = answers([*self.chain, person]) == 1
        packed = np.packbits(holds, -1)
        _, firsts, which = np.unique(packed.view(f"V{packed.shape[-1]}"), return_index=True, return_inverse=True)
        groups = holds.reshape(-1, holds.shape[-1])[firsts, :-1]
        names = [listed([self.cast[at].entity.name for at in group.nonzero()[0]]) for group in groups]
        return Outcomes([*names], which.reshape(holds.shape[:2]), groups)

    def likeliest(self, allowed: Truths) -> int:
        """Of these draws."""
        return int(np.where(allowed, self._drawn[1], -np.inf).argmax())

    def statements(self, draw: int) -> list[Statement]:
        draws, named = self._drawn[0], (self.judged.named > 0).tolist()
        return [
            Statement(
                self.document.span(span),
                None if draws.values[draw, at] == NONE else self.names[draws.values[draw, at]],
                ValueKind(draws.kinds[draw, at]),
                {
                    person.entity.name: Awareness(how)
                    for person, how in zip(self.cast, draws.awareness[:, draw, at], strict=False)
                    if how
                },
                named[at],
                chance,
            )
            for at, (span, chance) in enumerate(zip(self.spans, self.exists, strict=True), 1)
            if draws.exists[draw, at]
        ]

    def question(self, draw: int) -> Asked:
        draws = self._drawn[0]
        values = (
            draws.values[draw, draws.asked[draw] & draws.exists[draw]] if self.asked.attitude is Attitude.IS else ()
        )
        return replace(self.asked, values=tuple(dict.fromkeys(self.names[value] for value in values)))

    def reading(self, draw: int) -> Reading:
        """Words that only may be a statement make no event. They are gaps, and the search may still propose them."""
        draws, people = self._drawn[0], [person.entity for person in self.cast]
        assumed = self.names[draws.values[draw, 0]] if draws.exists[draw, 0] else None
        reading = reading_of(self.problem.steps, people, self.statements(draw), self.question(draw), assumed)
        found = zip(self.names[len(self.options) + 1 :], self.spans, self.exists, draws.exists[draw, 1:], strict=True)
        left_out = [(name, self.document.span(span), chance) for name, span, chance, kept in found if not kept]
        story = replace(
            reading.story,
            entities=(*reading.story.entities, *(Entity(name, "value", span.step) for name, span, _ in left_out)),
            gaps=tuple(Gap(span, f"perhaps {name}") for name, span, chance in left_out if chance > _WORTH_SAYING),
            convention=self.problem.convention,
        )
        query = None if self.is_other else reading.query
        if isinstance(query, Who) and len(self.candidates) < len(people):
            query = replace(query, among=tuple(people[at].name for at in self.candidates))
        return Reading(story, query)
