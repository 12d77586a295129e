"""Which option some words name or affirm."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
    options: Sequence[str]
    letters: Mapping[str, str]

    def named(self, said: str) -> str | None:
        """The option that is all of what was said: its text, or its letter with nothing that names another."""
        if (said := said.strip()) in self.options or not plain_words(said):
            return said if said in self.options else None
        lettered = _LETTERED.fullmatch(said)
        if not lettered or not (option := self.letters.get(lettered[1].upper())):
            return matching_choice(said, self.options) or self._by_polarity(said)
        rest = gist(lettered[2], "")
        other = self.letters.get(rest) or (plain_words(rest) and matching_choice(rest, self.options))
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

    def _by_polarity(self, said: str) -> str | None:
        fitting = [option for option in self.options if polarity(option) == polarity(said) is not None]
        return fitting[0] if len(fitting) == 1 else None
