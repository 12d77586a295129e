"""Which option some words name or affirm."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from doxa.simulator.text.answers import meaning, plain_words, polarity, read_alike
from doxa.simulator.text.choices import is_told_otherwise, matching_choice
from doxa.simulator.text.restatements import gist

DOUBT = re.compile(
    r"(?i)\b(?:not?|never|cannot|neither|n?or|either|whether|if|except|but|than|instead|unable|unclear|unsure"
    r"|wrong|incorrect)\b|n't\b|\?"
)
_LETTERED = re.compile(r"(?is)(?:(?:option|choice) )?[(\[]?([a-z])(?:[)\].:,]+|\Z| [-–]| (?=\()) ?(.*)")
_LETTER = re.compile(r"(?:\b[Oo]ption |\()([A-Z])\b|(?:^| )([A-Z])(?=[).:,]| (?:or|and|is)\b|\Z)")


@dataclass(frozen=True, slots=True)
class Offer:
    """An option that is a sentence may hold any cue or denial, so it is read as one made-up word."""

    options: Mapping[str, str]
    """By the word that each is read as, which is what the methods return."""
    letters: Mapping[str, str]

    @classmethod
    def of(cls, options: Sequence[str], letters: Mapping[str, str]) -> Self:
        patterns = [_pattern(option) for option in options]
        words = {
            option: f"Option{at}x" if len(option.split()) > 3 and pattern and patterns.count(pattern) == 1 else option
            for at, (option, pattern) in enumerate(zip(options, patterns, strict=True))
        }
        return cls({word: option for option, word in words.items()}, {at: words[each] for at, each in letters.items()})

    def quoted(self, text: str) -> str:
        for word, option in sorted(self.options.items(), key=lambda pair: -len(pair[1])):
            text = re.sub(rf"(?i)(?<!\w){_pattern(option)}(?!\w)", word, text) if word != option else text
        return text

    def unquoted(self, text: str) -> str:
        return re.sub(r"Option\d+x", lambda word: self.options.get(word[0], word[0]), text)

    def named(self, said: str) -> str | None:
        """The option that is all of what was said: its text, or its letter with nothing that names another."""
        if (said := said.strip()) in self.options or not plain_words(said):
            return said if said in self.options else None
        lettered = _LETTERED.fullmatch(said)
        if not lettered or not (option := self.letters.get(lettered[1].upper())):
            return self._matching(said) or self._by_polarity(said)
        rest = gist(lettered[2], "")
        other = self.letters.get(rest) or (plain_words(rest) and self._matching(rest))
        return None if (other and other != option) or re.match(r"or\b|(?:and )?[A-Z](?:,| or\b|\Z)", rest) else option

    def affirmed(self, clause: str) -> str | None:
        """The only option that the clause names, unless it doubts or denies that."""
        if option := self.named(clause):
            return option
        if len(mentioned := self.mentioned(clause)) != 1:
            return None
        (option,) = mentioned
        return None if len(DOUBT.findall(clause)) > len(DOUBT.findall(option)) else option

    def mentioned(self, clause: str) -> set[str]:
        """A mention of "the red box" is none of "box", nor is one of "under the bed" a mention of "on the bed"."""
        words = f" {plain_words(clause)} "
        names = {each: " ".join(meaning(each).names) for each in self.options if not read_alike(each, polarity(each))}
        found = {self.letters[letter] for pair in _LETTER.findall(clause) for letter in pair if letter in self.letters}
        for name in sorted(set(names.values()), key=len, reverse=True):
            if f" {name} " in words:
                words = words.replace(f" {name} ", " \0 ")
                found |= {each for each in names if names[each] == name and not is_told_otherwise(each, [clause])}
        return found

    def _matching(self, said: str) -> str | None:
        option = matching_choice(self.unquoted(said), list(self.options.values()))
        return next((word for word, each in self.options.items() if each == option), None)

    def _by_polarity(self, said: str) -> str | None:
        fitting = [word for word, option in self.options.items() if polarity(option) == polarity(said) is not None]
        return fitting[0] if len(fitting) == 1 else None


def _pattern(option: str) -> str:
    """Its words, in any punctuation, and with "not" contracted or not."""
    return r"\W{1,4}".join(re.findall(r"\w+", option.lower())).replace(r"\W{1,4}not", r"(?: not|n't)")
