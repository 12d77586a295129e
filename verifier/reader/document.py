"""A text as the reader's tokens, with what its spelling and layout say of each person."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import accumulate
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from doxa.simulator.story import Span
from doxa.simulator.text.turns import Turn, turns

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

PRONOUNS = frozenset(
    """i me my mine myself you your yours yourself he him his himself she her hers herself we us our ours ourselves
    they them their theirs themselves thou thee thy""".split()
)
FUNCTION_WORDS = PRONOUNS | frozenset(
    """the a an of and or in on at to for with from by that this it is are was were be been do does did has have had
    what where who s mr mrs ms miss dr""".split()
)
NAME_FEATURES, PERSON_FEATURES = 3, 14
_WORD = re.compile(r"[^\W_]+")
_TO_ALL = re.compile(r"(?i)\b(?:all|every\w+|team|staff|list|group|family|members|committee)\b")
_STEM = 5


class Document:
    """The steps of a story, or the parts of a question."""

    def __init__(self, steps: Sequence[str], tokenizer: "PreTrainedTokenizerBase") -> None:
        self.steps = steps
        plain = list(map(_plain, steps))
        encoded = tokenizer(plain, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        rows = [row or [tokenizer.unk_token_id] for row in encoded["input_ids"]]
        self.tokens: list[int] = [token for row in rows for token in row]
        ends = list(accumulate(map(len, rows)))
        self.step_tokens = [range(end - len(row), end) for end, row in zip(ends, rows, strict=True)]
        self.spans = [
            Span(step, end - len(plain[step][start:end].lstrip()), end)
            for step, offsets in enumerate(encoded["offset_mapping"])
            for start, end in offsets or [(0, 0)]
        ]

    @cached_property
    def words(self) -> list[str]:
        """For each token, the word that it is part of, in lower case. Punctuation has none."""
        letters = [
            {at: word[0].casefold() for word in _WORD.finditer(s) for at in range(*word.span())} for s in self.steps
        ]
        return [letters[step].get(start, "") if start != end else "" for step, start, end in self.spans]

    @cached_property
    def token_steps(self) -> Tensor:
        return torch.tensor([span.step for span in self.spans])

    def locate(self, span: Span) -> range:
        """The tokens that overlap the span. A point gets the token that follows it, if there is one."""
        inside = self.step_tokens[span.step]
        spans = self.spans[inside.start : inside.stop]
        first = min(bisect_right([each.end or 0 for each in spans], span.start), len(spans) - 1)
        last = len(spans) if span.end is None else bisect_left([each.start for each in spans], span.end)
        return inside[first : max(last, first + 1)]

    def span(self, tokens: range) -> Span:
        """Grown to whole words. The tokens are of one step."""
        step, start, _ = self.spans[tokens[0]]
        text, end = self.steps[step], self.spans[tokens[-1]].end or 0
        # "s flat" is a piece of "sister's flat".
        while start and (_is_within_word(text, start) or re.match(r"(?:\w's|'s) ", text[start - 1 :])):
            start -= 1
        while _is_within_word(text, end):
            end += 1
        return Span(step, start, end)

    def quote(self, tokens: range) -> str:
        step, start, end = self.span(tokens)
        return self.steps[step][start:end].strip(" \"'.,;:!?()[]")

    def find(self, name: str) -> list[Span]:
        pattern = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE if len(name) > 1 else 0)
        return [Span(step, *found.span()) for step, text in enumerate(self.steps) for found in pattern.finditer(text)]

    def shared_words(self, text: str) -> Tensor:
        """[token, 2]: whether the text has the token's word, and whether it has one that starts alike."""
        words = content_words(text)
        stems = {word[:_STEM] for word in words}
        return torch.tensor([(word in words, word[:_STEM] in stems) for word in self.words], dtype=torch.float)

    def name_features(self, names: Sequence[str]) -> Tensor:
        """[token, feature]: a whole name, a word of one, and a word that is much like one."""
        words = content_words(" ".join(names))
        alike = {word for word in set(self.words) if any(_is_alike(word, own) for own in words)}
        features = torch.tensor([(False, word in words, word in alike) for word in self.words], dtype=torch.float)
        features[[at for name in names for span in self.find(name) for at in self.locate(span)], 0] = 1
        return features

    def person_features(self, names: Sequence[str]) -> Tensor:
        """[token, feature]: the name's, then the person's part in the step's turn, and how far off a mention is."""
        spelt, words = self.name_features(names), content_words(" ".join(names))
        roles = {turn: _roles(turn, partial(_has_any, words)) for turn in set(self._turns)}
        speaks, addressed, blind, leaves, joins, passed_over = zip(*(roles[turn] for turn in self._turns), strict=True)
        named = [bool(spelt[tokens.start : tokens.stop, :2].any()) for tokens in self.step_tokens]
        distances = (_nearness(flags[::way])[::way] for flags in (named, speaks) for way in (1, -1))
        columns = speaks, addressed, blind, passed_over, _away(speaks, leaves, joins), *distances
        by_step = torch.tensor([*columns, [bool(turn.speaker) for turn in self._turns], named], dtype=torch.float)
        return torch.cat([spelt, by_step.T[self.token_steps]], 1)

    def shut_out(self, names: Sequence[str], others: Sequence[str]) -> list[bool]:
        """For each step, whether the person had left the chat, or was not sent a mail that went to others by name."""
        words = content_words(" ".join(names))
        # Ann Smith's leaving says nothing of Bob Smith, or of Anna.
        theirs = content_words(" ".join(others))
        if any(_is_alike(word, own) for word in theirs - words for own in words) or not words - theirs:
            return [False] * len(self.steps)
        roles = {turn: _roles(turn, partial(_has_any, words - theirs)) for turn in set(self._turns)}
        speaks, addressed, _, leaves, joins, passed_over = zip(*(roles[turn] for turn in self._turns), strict=True)
        gets_mail = any(addressed) or any(speaks)
        return [
            away or (gets_mail and omitted and not _TO_ALL.search(turn.addressees))
            for away, omitted, turn in zip(_away(speaks, leaves, joins), passed_over, self._turns, strict=True)
        ]

    @cached_property
    def _turns(self) -> list[Turn]:
        return turns(self.steps)


def content_words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold())) - FUNCTION_WORDS


def _has_any(words: set[str], text: str) -> bool:
    return any(_is_alike(word, own) for word in content_words(text) for own in words)


def _roles(turn: Turn, is_named: Callable[[str], bool]) -> tuple[bool, ...]:
    roles = tuple(map(is_named, (turn.speaker, turn.addressees, turn.blind_copies, turn.leaving, turn.joining)))
    return *roles, bool(turn.addressees) and not any(roles)


def _away(speaks: Sequence[bool], leaves: Sequence[bool], joins: Sequence[bool]) -> list[bool]:
    """Someone who joins before they have done anything else was away until then."""
    acts = list(zip(speaks, leaves, joins, strict=True))
    away, states = next((joining for *others, joining in acts if joining or any(others)), False), []
    for speaking, leaving, joining in acts:
        away = leaving or (away and not (speaking or joining))
        states.append(away)
    return states


def _nearness(flags: Iterable[bool]) -> list[float]:
    """Of the latest true flag: one at it, and falling slowly from there. Zero before the first."""
    distances = accumulate(flags, lambda distance, flag: 0 if flag else distance + 1, initial=math.inf)
    return [(1 + distance) ** -0.4 for distance in distances][1:]


def _is_alike(word: str, own: str) -> bool:
    """As "hvoss" is to Voss, and Liz to Lizzie."""
    short, long = sorted((word, own), key=len)
    shortened = len(short) > 2 and short not in FUNCTION_WORDS and long.startswith(short)
    return word == own or shortened or (len(own) > 3 and word.endswith(own))


def _is_within_word(text: str, at: int) -> bool:
    return bool(re.fullmatch(r"[\w-]{2}", text[at - 1 : at + 1]))


def _plain(text: str) -> str:
    """Of the same length. The vocabulary has few words in capitals."""
    return re.sub(r"\b[A-Z]{3,}\b", lambda word: word[0].title(), text).replace("_", " ")
