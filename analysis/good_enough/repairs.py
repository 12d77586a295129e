"""Rebuilds GELP's damaged hypotheses ("selled", "engin") from the questions that people saw."""

import re
from collections import Counter

from doxa.analysis.good_enough.pairs import words

_JOINS = re.compile(r" (?:and|but|when|because|after) ")
_AUXILIARIES = ("was", "were")


def repaired(premise: str, question: str, hypothesis: str, entailed: bool) -> str | None:
    """None where the hypothesis is sound, or where premise, question and label disagree in some other way."""
    auxiliary, *asked = question.removesuffix("?").split()
    for clause in map(words, _JOINS.split(premise)):
        statement = _active(clause, asked) if auxiliary == "Did" else _passive(clause, asked, auxiliary.lower())
        if statement and (words(" ".join(statement)) == clause) == entailed:
            mended = " ".join([statement[0].capitalize(), *statement[1:]]) + "."
            return None if words(mended) == words(hypothesis) else mended
    return None


def _active(clause: list[str], asked: list[str]) -> list[str] | None:
    """The verb is the one word in which the two differ, if they do, and takes the clause's form."""
    lowered = [word.lower() for word in asked]
    base, past = Counter(lowered) - Counter(clause), Counter(clause) - Counter(lowered)
    if (base.total(), past.total()) != (1, 1):
        return None if base or past else asked
    verbs = (at for at, word in enumerate(lowered) if at and word in base and lowered[at - 1] != "the")
    return next(([*asked[:at], *past, *asked[at + 1 :]] for at in verbs), None)


def _passive(clause: list[str], asked: list[str], auxiliary: str) -> list[str] | None:
    if "by" not in asked or Counter(map(str.lower, asked)) != Counter(w for w in clause if w not in _AUXILIARIES):
        return None
    participle = asked.index("by") - 1
    return [*asked[:participle], auxiliary, *asked[participle:]]
