"""The network as a `Reader`: it reads a text once, and then finds each question's fact and people in it."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from doxa.simulator.annotation import Awareness
from doxa.simulator.problem import Problem
from doxa.simulator.statements import Attitude, Sought, Tense
from doxa.simulator.story import Entity
from doxa.simulator.support import limits
from doxa.simulator.support.progress import Monitor
from doxa.verifier.checkpoint import READER_WEIGHTS, NetworkCard
from doxa.verifier.encoder import Encoder
from doxa.verifier.reader.backbone import Backbone, backbone_of
from doxa.verifier.reader.cast import Follow, Person, called, find_cast, nearly_called, stacked, within_sentence
from doxa.verifier.reader.document import PRONOUNS, Document
from doxa.verifier.reader.groups import is_listed
from doxa.verifier.reader.network import Parse, People, ReaderNetwork
from doxa.verifier.reader.prediction import Prediction
from doxa.verifier.reader.probes import Part, Text, person_probe, probe, question_probe, read
from doxa.verifier.reader.questions import find_believers, find_form
from doxa.verifier.reader.spans import find_moment, find_statements, on_topic, presupposed
from doxa.verifier.reader.wording import asks_what_is_found, polarities, with_stem
from doxa.verifier.state import load_weights

_LONGEST_QUESTION = 1024
_KEPT_TOKENS = 16_000
_PEOPLE_AT_ONCE = 8
_LAYOUT = 2.5
"""Added to the logit of missing what the layout keeps from someone. The text can still say that they found out."""
_NEAR_NAME = 0.9
"""How sure it is that a name which the text lacks means the one that is spelt most like it."""


@dataclass(frozen=True, slots=True)
class _Read:
    text: Text
    tokens: Tensor
    cast: list[Person]


@dataclass(frozen=True, slots=True)
class LearnedReader:
    """Not for two threads at once."""

    network: ReaderNetwork
    backbone: Backbone
    _kept: OrderedDict[tuple[str, ...], _Read] = field(default_factory=OrderedDict)

    @classmethod
    def load(cls, folder: Path, card: NetworkCard, encoder: Encoder) -> "LearnedReader":
        network = ReaderNetwork(encoder.model.config, card.settings.tuned_layers)
        load_weights(network, folder / READER_WEIGHTS)
        return cls(network.to(encoder.model.device).eval(), backbone_of(encoder))

    @torch.no_grad()
    def predict(self, problem: Problem, encoder: Encoder, monitor: Monitor) -> Prediction:
        problem = with_stem(problem)
        # The encoder would take options in their order, which should not matter.
        options = () if polarities(problem.choices, outright=True) else tuple(sorted(problem.choices))
        with encoder.lease():
            probes = [
                question_probe(problem.question, each, encoder.tokenizer) for each in dict.fromkeys([(), options])
            ]
            size = len(probes[-1].tokens)
            limits.refuse_over(_LONGEST_QUESTION, size, "The question and choices have {} tokens", "Shorten them.")
            story = self._read(problem.steps, encoder, monitor)
            bare, *offered = self.network.questions(story.text, story.tokens, self._probed(story.text, probes))
            follow = partial(self._follow, story.text, story.tokens, encoder, monitor)
            cast, chain, sureness = self._believers(story, bare, probes[0], follow)
            nobody = [] if cast else follow([("nobody",)])
        asked, is_other, certainty = find_form(problem, bare)
        if asked.attitude is not Attitude.VALUE and asked.sought is not Sought.WHO and not chain:
            asked = replace(asked, attitude=Attitude.IS)
        parse, options = (offered[0], options) if offered and asked.attitude is Attitude.VALUE else (bare, ())
        document = story.text.document
        spans, chances = find_statements(parse, document, on_topic(problem, document, cast))
        chances = presupposed(chances, document) if options else chances
        moment = find_moment(parse.moment, spans, document) if asked.tense is Tense.AT else None
        asked = replace(asked, chain=tuple(cast[person].entity.name for person in chain), moment=moment)
        # A few at a time, since a long text's tracks are too large to copy whole.
        groups = nobody or (stacked(cast[at : at + _PEOPLE_AT_ONCE]) for at in range(0, len(cast), _PEOPLE_AT_ONCE))
        parts = [self.network.judge(story.text, story.tokens, people, parse, spans) for people in groups]
        judged = parts[0]._replace(
            perception=torch.cat([each.perception for each in parts]),
            rejects=torch.cat([each.rejects for each in parts]),
        )
        for own, person in zip(judged.perception, cast, strict=False):
            shut_out = document.shut_out(
                person.names, [name for other in cast if other is not person for name in other.names]
            )
            missed = [at for at, span in enumerate(spans) if shut_out[document.spans[span.start].step]]
            own[missed, Awareness.UNAWARE] += _LAYOUT
        understood = asked, chain, is_other, certainty * sureness
        return Prediction(problem, document, cast, *understood, parse, options, spans, chances, judged)

    def _believers(
        self, story: _Read, parse: Parse, question: Document, follow: Follow
    ) -> tuple[list[Person], list[int], float]:
        """The cast, with any believer whom it lacked; which of them the believers are; and how surely."""
        cast, chain = list(story.cast), []
        believers, sureness = find_believers(parse, question)
        believers = [each for each in believers if not is_listed(question.steps[0], question.span(each).start)]
        for believer in () if asks_what_is_found(question.steps[0]) else believers:
            person, chance = self._referent(story, cast, parse, believer, question.quote(believer))
            if person is None:
                name, person = within_sentence(question.quote(believer)), len(cast)
                cast.append(Person(Entity(name, "person"), [], follow([(name,)])[0]))
            chain.append(person)
            sureness = min(sureness, chance)
        return cast, chain, sureness

    def _read(self, steps: tuple[str, ...], encoder: Encoder, monitor: Monitor) -> _Read:
        if steps not in self._kept:
            document = Document(steps, encoder.tokenizer)
            while (
                self._kept
                and len(document.tokens) + sum(len(each.tokens) for each in self._kept.values()) > _KEPT_TOKENS
            ):
                self._kept.popitem(last=False)
            (text,) = read(self.backbone, self.network.adapters, [document], monitor)
            tokens = self.network.tokens(text)
            tags = self.network.names(tokens)
            cast = find_cast(document, tags, partial(self._follow, text, tokens, encoder, monitor))
            self._kept[steps] = _Read(text, tokens, cast)
        self._kept.move_to_end(steps)
        return self._kept[steps]

    def _probed(self, text: Text, probes: Sequence[Document]) -> list[list[Part]]:
        return probe(self.backbone, self.network.adapters, [(text, probes)])[0]

    def _follow(
        self, text: Text, tokens: Tensor, encoder: Encoder, monitor: Monitor, people: Sequence[tuple[str, ...]]
    ) -> list[People]:
        tracks = []
        starts = range(0, len(people), _PEOPLE_AT_ONCE)
        for start in monitor.track("Following the people", starts) if starts[1:] else starts:
            some = people[start : start + _PEOPLE_AT_ONCE]
            parts = [part for (part,) in self._probed(text, [person_probe(names, encoder.tokenizer) for names in some])]
            features = torch.stack([text.document.person_features(names) for names in some]).to(tokens.device)
            together = self.network.people(text, tokens, parts, features)
            tracks += [People(*own) for own in zip(*(each.split(1) for each in together), strict=True)]
        return tracks

    def _referent(
        self, story: _Read, cast: Sequence[Person], parse: Parse, believer: range, words: str
    ) -> tuple[int | None, float]:
        """Which of the cast a believer is, if any, and how surely."""
        spelt = called(cast, words)
        if len(spelt) == 1:
            return spelt[0], 1.0
        document = story.text.document
        if (
            not (spelt or words.casefold() in PRONOUNS or document.find(words))
            and len(near := nearly_called(cast, words)) == 1
        ):
            return near[0], _NEAR_NAME
        if not cast or (not spelt and words.casefold() not in PRONOUNS and document.find(words)):
            return None, 0.5
        spelling = document.name_features([words]).to(story.tokens.device)
        meant = self.network.referents(story.tokens, parse, believer, spelling).softmax(0)
        chances = {at: float(meant @ cast[at].track.in_context[0, :, 0].sigmoid()) for at in spelt or range(len(cast))}
        likeliest = max(chances, key=chances.__getitem__)
        is_stranger = chances[likeliest] < 0.15 and not spelt and words.casefold() not in PRONOUNS
        return (None, 0.0) if is_stranger else (likeliest, chances[likeliest])
