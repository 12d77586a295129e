"""The learned reader's heads. Each makes one small judgement, and the belief engine does the rest.

A person's track along the text says what they perceive, and never sees a question. A question's track says where
the text gives its fact a value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize, pad
from torch.nn.utils.rnn import pad_sequence

from doxa.simulator.statements import Attitude, Sought, Tense
from doxa.verifier.reader.backbone import Adapters, membership
from doxa.verifier.reader.document import NAME_FEATURES, PERSON_FEATURES, content_words
from doxa.verifier.reader.probes import Part, Text

OUTSIDE, BEGINS, CONTINUES = range(3)
PERCEPTIONS = 4
"""Those of `Awareness` but the last: whether someone rejects what they hear depends on the fact."""
GONE = 3
"""A kind of statement, in the place of `ValueKind.BACK`."""
MARGIN = 2
"""Tokens on each side of a statement that may count for it, since writers differ on where one ends."""
_WIDE, _WIDTH = 256, 128
_IMPOSSIBLE = -1e4
_REACH = 6


class People(NamedTuple):
    """Each tensor starts [person, token]."""

    mentions: Tensor
    """By the token alone, which is cheap enough to ask of every name in a long text."""
    tracks: Tensor
    in_context: Tensor  # [..., 2]: the token mentions them, and they speak it
    presence: Tensor  # [..., perception]


@dataclass(frozen=True, slots=True)
class Parse:
    """Logits for one question."""

    attitude: Tensor
    sought: Tensor
    negated: Tensor
    tense: Tensor
    believers: Tensor  # [token of the question, 2]: it names a believer, and how far out in the chain
    direct: Tensor  # [1 + option]: that the answer is yes, then each option, judged with no reading
    no_belief: Tensor  # [option]: it says that they do not know
    track: Tensor  # [token, width]
    values: Tensor  # [token]: a statement of the fact is here
    inside: Tensor  # [token]: the word is one of a statement's
    moment: Tensor  # [token]: the question is about the time just before it
    parts: Sequence[Part]
    summaries: Tensor  # [part, wide]
    words: Tensor  # [token of the question, wide]


class Statements(NamedTuple):
    """Logits for one question's statements. The first is the value that is taken for granted, which has no words."""

    assumed: Tensor
    kinds: Tensor  # [statement, kind]
    named: Tensor
    antecedents: Tensor  # [statement, 1 + statement]: its value is new, or that of an earlier one
    asked: Tensor  # [statement]: its value is the one that the question gives
    options: Tensor  # [statement, 1 + option]: first comes none of them
    perception: Tensor  # [person, statement but the first, perception]
    rejects: Tensor  # [person, statement but the first]


def _mlp(inputs: int, outputs: int, width: int = _WIDTH) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.GELU(), nn.Linear(width, outputs))


def _means(spans: Sequence[range], rows: Tensor) -> Tensor:
    """Over each span, of the last axis but one."""
    return normalize(membership(spans, rows.shape[-2], rows.device).float(), p=1) @ rows


class _Track(nn.Module):
    """How a probe bears on each token of a text, and a state that is carried along the text in both directions."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.plain, self.features = nn.Linear(_WIDE, _WIDE), nn.Linear(features, _WIDE)
        self.alike = nn.Linear(_WIDE, 3 * _WIDTH, bias=False)
        self.products = nn.Linear(3 * _WIDTH + 1, _WIDE)
        self.narrow, self.step = nn.Linear(_WIDE, _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.norms = nn.ModuleList(nn.LayerNorm(_WIDTH) for _ in range(3))
        self.along = nn.ModuleList(nn.LSTM(_WIDTH, _WIDTH // 2, batch_first=True, bidirectional=True) for _ in range(2))
        with torch.no_grad():
            self.features.weight.mul_(4)
            for name, bias in self.along.named_parameters():
                if "bias_hh" in name:
                    # Most words change nothing, so start out remembering.
                    bias[_WIDTH // 2 : _WIDTH].uniform_(0.0, 5.0)

    def inputs(self, text: Text, tokens: Tensor, probes: Sequence[Tensor], features: Tensor) -> Tensor:
        """[probe, token, width]. Each probe is [section, its token, wide]."""
        is_halved = text.sections[0].dtype is torch.bfloat16
        with torch.autocast(tokens.device.type, torch.bfloat16, is_halved):
            return self._inputs(text, tokens, probes, features).float()

    def _inputs(self, text: Text, tokens: Tensor, probes: Sequence[Tensor], features: Tensor) -> Tensor:
        padded = pad_sequence([each.transpose(0, 1) for each in probes], batch_first=True)
        real = pad_sequence([each.new_ones(each.shape[1]) for each in probes], batch_first=True)[:, None]
        products = []
        for at, section in enumerate(text.sections):
            keys, values, gates = self.alike(tokens[section.tokens.start : section.tokens.stop]).chunk(3, -1)
            own_keys, own_values, own_gates = self.alike(padded[:, :, at]).chunk(3, -1)
            likeness = keys @ own_keys.mT / _WIDTH**0.5 + (1 - real) * _IMPOSSIBLE
            met, whole = likeness.softmax(-1) @ own_values, normalize(real, p=1, dim=-1) @ own_gates
            products.append(torch.cat([met, met * values, whole * gates, likeness.amax(-1, keepdim=True)], -1))
        mixed: Tensor = self.narrow(
            gelu(self.plain(tokens) + self.features(features) + self.products(torch.cat(products, 1)))
        )
        return mixed

    def forward(self, text: Text, inputs: Tensor) -> Tensor:
        steps = text.document.token_steps.to(inputs.device)
        sums = inputs.new_zeros(len(inputs), len(text.document.steps), _WIDTH).index_add(1, steps, inputs)
        tracks = inputs + self.step(sums / steps.bincount()[:, None] ** 0.75).index_select(1, steps)
        for norm, lstm in zip(self.norms, self.along, strict=False):
            tracks = tracks + lstm(norm(tracks))[0]
        normed: Tensor = self.norms[-1](tracks)
        return normed


class ReaderNetwork(nn.Module):
    def __init__(self, config: Any, tuned_layers: int) -> None:
        super().__init__()
        width, attention = 2 * config.hidden_size, config.num_hidden_layers * config.num_attention_heads
        self.adapters = Adapters(config, tuned_layers)
        self.narrow = nn.Sequential(nn.Linear(width, _WIDE), nn.LayerNorm(_WIDE))
        self.opens_step = nn.Embedding(2, _WIDE)
        self.names = _mlp(_WIDE, 3)

        self.person = _Track(attention + PERSON_FEATURES)
        self.mention, self.if_mentioned = nn.Linear(_WIDTH, 1), nn.Linear(_WIDE, _WIDTH)
        self.layout = nn.Linear(PERSON_FEATURES, _WIDTH)
        self.in_context = _mlp(_WIDTH, 2 + PERCEPTIONS)
        self.perception = _mlp(2 * _WIDTH + _WIDE, PERCEPTIONS)

        self.question = _Track(2 * attention + 4)
        self.summary = nn.Sequential(nn.Linear(2 * _WIDE, _WIDE), nn.LayerNorm(_WIDE))
        self.on_track = _mlp(_WIDTH, 3)
        self.parse = _mlp(_WIDE, len(Attitude) + len(Sought) + len(Tense) + 1)
        self.believers, self.direct = _mlp(_WIDE + 1, 2), _mlp(_WIDE, 3)
        self.reference, self.spelling = nn.Linear(_WIDE, _WIDTH), nn.Linear(NAME_FEATURES, 1)

        self.statement = _mlp(2 * _WIDTH + 2 * _WIDE + _WIDE, _WIDTH, _WIDE)
        self.statements = nn.GRU(_WIDTH, _WIDTH // 2, batch_first=True, bidirectional=True)
        self.kinds = _mlp(_WIDTH, GONE + 3)
        self.comparable = nn.Linear(_WIDE, _WIDTH)
        self.antecedent, self.distance = _mlp(4 * _WIDTH + 3, 1), nn.Embedding(_REACH + 1, 1)
        self.is_new = nn.Linear(_WIDTH, 1)
        self.match = _mlp(2 * attention + 4 * _WIDTH + 6, 2, _WIDE)
        self.inherit = _mlp(_WIDTH, 2)
        self.doubt_input = nn.Linear(2 * _WIDTH + PERCEPTIONS + GONE + 2, _WIDTH)
        self.doubt_along = nn.GRU(_WIDTH, _WIDTH // 2, batch_first=True, bidirectional=True)
        self.doubt = _mlp(2 * _WIDTH, 1)
        with torch.no_grad():
            self.opens_step.weight.mul_(0.3)
            self.distance.weight.zero_()
            self.spelling.weight.fill_(2.0)
            self.mention.bias.fill_(-3.0)
            self.on_track.get_parameter("2.bias").copy_(torch.tensor([-5.0, -1.0, 0.0]))

    def tokens(self, text: Text) -> Tensor:
        """[token, wide]"""
        hidden = torch.cat([section.hidden for section in text.sections]).float()
        opens = torch.zeros(len(hidden), dtype=torch.long)
        opens[[tokens.start for tokens in text.document.step_tokens]] = 1
        narrowed: Tensor = self.narrow(hidden) + self.opens_step(opens.to(hidden.device))
        return narrowed

    def mentions(self, text: Text, tokens: Tensor, parts: Sequence[Part], features: Tensor) -> tuple[Tensor, Tensor]:
        """[person, token]: the logit that the token refers to them, and what their track starts from."""
        spelt = normalize(features[..., 0] + 0.1 * features[..., 1], p=1) @ tokens
        probes = [
            torch.cat([self.narrow(part.hidden[:, 1:]), named.expand(len(text.sections), 1, -1)], 1)
            for part, named in zip(parts, spelt, strict=True)
        ]
        attention = torch.stack([part.attention for part in parts])
        inputs = self.person.inputs(text, tokens, probes, torch.cat([attention, features], -1)) + self.layout(features)
        return self.mention(inputs)[..., 0] + 2 * features[..., 0], inputs

    def people(self, text: Text, tokens: Tensor, parts: Sequence[Part], features: Tensor) -> People:
        mentions, inputs = self.mentions(text, tokens, parts, features)
        tracks = self.person(text, inputs + mentions.sigmoid()[..., None] * self.if_mentioned(tokens))
        logits = self.in_context(tracks)
        return People(mentions, tracks, logits[..., :2] + pad(mentions[..., None], (0, 1)), logits[..., 2:])

    def questions(self, text: Text, tokens: Tensor, questions: Sequence[Sequence[Part]]) -> list[Parse]:
        """Each is a question and then its options."""
        narrowed = [[self.narrow(part.hidden) for part in parts] for parts in questions]
        features = []
        for question, *options in questions:
            offered = (
                sum((option.attention for option in options), 0 * question.attention) / max(1, len(options)) ** 0.5
            )
            wordings = question.words, " ".join(option.words for option in options)
            shared = (text.document.shared_words(words).to(tokens.device) for words in wordings)
            features.append(torch.cat([question.attention, offered, *shared], -1))
        inputs = self.question.inputs(text, tokens, [parts[0] for parts in narrowed], torch.stack(features))
        tracks = self.question(text, inputs)
        each = zip(questions, narrowed, tracks, self.on_track(tracks), strict=True)
        return [self._parse(parts, [part.mean(0) for part in rows], *along) for parts, rows, *along in each]

    def _parse(self, parts: Sequence[Part], rows: Sequence[Tensor], track: Tensor, on_track: Tensor) -> Parse:
        summaries = self.summary(torch.stack([torch.cat([part[0], part[1:].mean(0)]) for part in rows]))
        attitude, sought, tense, negated = self.parse(summaries[0]).split([len(Attitude), len(Sought), len(Tense), 1])
        words = rows[0][1:]
        order = torch.arange(len(words), device=words.device)[:, None] / 4
        believers = self.believers(torch.cat([words, order / 4], 1)) - pad(order, (1, 0))
        direct = self.direct(summaries)
        values, inside, moment = on_track.T
        judged = torch.cat([direct[:1, 0], direct[1:, 1]]), direct[1:, 2]
        return Parse(
            attitude,
            sought,
            negated[0],
            tense,
            believers,
            *judged,
            track,
            values,
            inside,
            moment,
            parts,
            summaries,
            words,
        )

    def referents(self, tokens: Tensor, parse: Parse, believer: range, spelling: Tensor) -> Tensor:
        """[token]: logits for the mention that a believer in the question stands for."""
        meant = self.reference(parse.words[believer.start : believer.stop].mean(0))
        logits: Tensor = self.reference(tokens) @ meant / _WIDTH**0.5 + self.spelling(spelling)[:, 0]
        return logits

    def perceived(self, tokens: Tensor, people: People, spans: Sequence[range]) -> tuple[Tensor, Tensor]:
        """[person, span, …]: how they perceive the words, and their track there."""
        tracks, words = _means(spans, people.tracks), _means(spans, tokens)
        edges = people.tracks[:, [span[-1] for span in spans]]
        logits = self.perception(torch.cat([tracks, edges, words.expand(len(tracks), -1, -1)], -1))
        return logits + _means(spans, people.presence), tracks

    def judge(self, text: Text, tokens: Tensor, people: People, parse: Parse, spans: Sequence[range]) -> Statements:
        document = text.document
        steps = [document.step_tokens[document.spans[span.start].step] for span in spans]
        # The value that is taken for granted has no words, and the whole text for its sentence.
        places = [range(0), *spans, range(len(tokens)), *steps]
        words, sentences = _means(places, tokens).chunk(2)
        on_track, around = _means(places, parse.track).chunk(2)
        on_track = torch.cat([parse.track.amax(0, keepdim=True), on_track[1:]])
        states = self.statement(torch.cat([on_track, around, words, sentences, parse.summaries[0].expand_as(words)], 1))
        states = states + self.statements(states)[0]
        kinds, named, assumed = self.kinds(states).split([GONE + 1, 1, 1], 1)
        quotes = [set(), *(content_words(document.quote(span)) for span in spans)]
        compared = self.comparable(words)
        antecedents = self._antecedents(states, compared, quotes)
        asked, options = self._matches(text, parse, places, states, compared, quotes, antecedents)
        if not spans:
            nobody = tokens.new_zeros(len(people.tracks), 0, PERCEPTIONS)
            return Statements(assumed[0, 0], kinds, named[:, 0], antecedents, asked, options, nobody, nobody[..., 0])
        perception, tracks = self.perceived(tokens, people, spans)
        repeats = antecedents.softmax(1).diagonal()[:, None]
        common = torch.cat([states, kinds.softmax(1), repeats], 1)[1:].expand(len(tracks), -1, -1)
        inputs = self.doubt_input(torch.cat([tracks, perception.detach().softmax(-1), common], -1))
        rejects = self.doubt(torch.cat([inputs, self.doubt_along(inputs)[0]], -1))[..., 0] - 2
        return Statements(assumed[0, 0], kinds, named[:, 0], antecedents, asked, options, perception, rejects)

    def _antecedents(self, states: Tensor, words: Tensor, quotes: Sequence[set[str]]) -> Tensor:
        overlap = states.new_tensor([[_overlap(one, other) for other in quotes] for one in quotes])
        own, earlier = torch.broadcast_tensors(states[:, None], states)
        pairs = torch.cat([own, earlier, own * earlier, words[:, None] * words, 3 * overlap], -1)
        order = torch.arange(len(states), device=states.device)
        apart = order[:, None] - order
        logits = (self.antecedent(pairs) + self.distance(apart.clamp(0, _REACH)))[..., 0] + 3 * overlap[..., 2]
        return torch.cat([self.is_new(states) + 1, logits.masked_fill(apart <= 0, _IMPOSSIBLE)], 1)

    def _matches(
        self,
        text: Text,
        parse: Parse,
        places: Sequence[range],
        states: Tensor,
        words: Tensor,
        quotes: Sequence[set[str]],
        antecedents: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Words that name no value, such as "told her everything", inherit the matches of their antecedent."""
        attention = torch.cat(_means(places, torch.stack([part.attention for part in parse.parts])).chunk(2, 1), -1)
        sentences = [set(), *({*text.document.words[step.start : step.stop]} for step in places[len(quotes) + 1 :])]
        wordings = [content_words(part.words) for part in parse.parts]
        overlap = states.new_tensor(
            [
                [(*_overlap(own, a), *_overlap(own, b)) for a, b in zip(quotes, sentences, strict=True)]
                for own in wordings
            ]
        )
        parts, states, words = torch.broadcast_tensors(self.comparable(parse.summaries)[:, None], states, words)
        scores = self.match(torch.cat([4 * attention, parts, states, parts * words, parts * states, 3 * overlap], -1))
        own = torch.cat([scores[:1, :, 0], scores[1:, :, 1] + 3 * overlap[1:, :, 2]]).T
        kept, inherited = self.inherit(states[0]).sigmoid().T[..., None]
        links = antecedents.softmax(1)[:, 1:]
        matches = 2 * kept * own + 2 * inherited * (links @ own)
        return matches[:, 0], pad(matches[:, 1:], (1, 0))


def _overlap(one: set[str], other: set[str]) -> tuple[float, float, float]:
    """The share of words in common: of each side's, and of all."""
    shared = len(one & other)
    return shared / max(1, len(one)), shared / max(1, len(other)), shared / max(1, len(one | other))
