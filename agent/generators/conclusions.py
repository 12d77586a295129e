"""What a reply concludes, where it marks no answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from doxa.agent.generators.mentions import DOUBT, Offer
from doxa.simulator.text.answers import plain_words
from doxa.simulator.text.restatements import sentences

LONGEST_UNMARKED = 8_000
"""Characters. Beyond that, no conclusion is looked for."""

_SUBORDINATE = r"because|since|(?:al|even )?though|if|unless|while|whereas|unaware|after|before|when|where|which|as"
_CLAUSE = re.compile(
    rf"(?i)^(?:{_SUBORDINATE})\b[^,]*,|,? \b(?:because|since|(?:al|even )?though|unaware|rather than|instead of)\b[^,]*"
    rf"|, (?:{_SUBORDINATE}|not|no longer)\b[^,]*|(?:^|[,;] )(?:and|but|so|however|therefore|thus|hence)\b,?"
    r"| and (?=will|would)|[;:—]|\((?![A-Z]\))[^()]*\)"
)
"""What parts the main clauses of a sentence, including all of any other clause."""
_MENTAL = re.compile(r"(?i)(?<!\bI )\b(?:look|search|check|think|believ|expect|assum|feel|know)\w*|\bwill go\b")
_NO_CLAIM = re.compile(r"(?:\?|\b(?:incorrect|wrong)\W*|^(?:Sure|Of course|Okay|Oh no|Let's|Let me)\b.*)\Z")


@dataclass(frozen=True, slots=True)
class Conclusions:
    offer: Offer
    question: str
    story: Sequence[str]

    def of(self, text: str) -> str | None:
        """A bare answer, or else the last clause that answers the question."""
        if len(text) > LONGEST_UNMARKED:
            return None
        told = set(map(plain_words, self.story))
        said = [each for each in sentences(text) if plain_words(each) not in told and not _NO_CLAIM.search(each)]
        clauses = [clause for sentence in said for clause in _clauses(sentence)]
        return self._option_among(text, said, clauses) if self.offer.options else self._words_among(text, said, clauses)

    def _words_among(self, text: str, said: Sequence[str], clauses: Sequence[str]) -> str | None:
        lines = text.splitlines()
        if responsive := [clause for clause in clauses if self._responds(clause) and not DOUBT.search(clause)]:
            return text if text.startswith(responsive[-1]) and len(lines) == 1 else responsive[-1]
        short = [line for line in takewhile(bool, lines) if len(line.split()) < 5]
        return lines[0] if len(said) == 1 else ", ".join(short) if said and short[:1] == lines[:1] else None

    def _option_among(self, text: str, said: Sequence[str], clauses: Sequence[str]) -> str | None:
        lines = [line for line in text.splitlines() if len(line.split()) < 12 and not _NO_CLAIM.search(line)]
        named = {self.offer.named(each) for each in (*lines, *said[:1])} - {None}
        if len(named) == 1:
            return named.pop()
        if said and (closing := re.search(r"(?i)(?:,| so) (yes|no)\W*\Z", said[-1])):
            return self.offer.named(closing[1])
        affirming = [(clause, option) for clause in clauses if (option := self.offer.affirmed(clause))]
        if responsive := [option for clause, option in affirming if self._responds(clause) or self.offer.named(clause)]:
            return None if named else responsive[-1]
        # To tell where the thing went is no answer to where someone thinks it is.
        answering = [
            option for clause, option in affirming if re.match(r"(?i)(?:it|I|\w+ will)\b|\S+(?: \S+){0,3}\Z", clause)
        ]
        return answering[0] if answering and len(set().union(*map(self.offer.mentioned, clauses))) == 1 else None

    def _responds(self, clause: str) -> bool:
        """It is about a belief if the question is, and about nobody whom the question leaves out."""
        if re.search(r"(?i)\b(?:is (?:the )?(?:correct|right|answer)|(?:it(?:'s| is)|one is) [A-Z]\b)", clause):
            return True
        if not _MENTAL.search(self.question):
            return not _MENTAL.search(clause) and bool(re.search(r"\b(?:is|are|was|has)\b|'s\b", clause))
        mental = _MENTAL.search(clause)
        subjects = re.findall(
            r"\b(?!(?:She|He|They|The|It|Now|Then)\b)[A-Z][a-z]+", clause[: mental.start()] if mental else ""
        )
        return bool(mental) and all(name in self.question for name in subjects[-1:])


def _clauses(sentence: str) -> Iterator[str]:
    return (clause.strip() for clause in _CLAUSE.split(sentence) if clause.strip(" ,"))
