"""Cuts a sentence into the grammar's clauses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from doxa.simulator.grammar.patterns import LONGEST, PEOPLE, PERSON, PREDICATES, STATEMENTS, are_people, slots_of
from doxa.simulator.text import lexicon

_SUBJECT = re.compile(rf"({PEOPLE})(?: |(?='s ))", re.IGNORECASE)
_MANNER = re.compile(r"^(?:(?:then|also|quickly|carefully|later|both|all|finally) )+", re.IGNORECASE)
_AFTERTHOUGHT = re.compile(r" (?:too|again|as well)$(?<!attention again)", re.IGNORECASE)
_OPENER = re.compile(
    r"(?:(?:and |but )?(?:then|later(?: on)?|next|soon|now|first|finally|meanwhile|suddenly|afterwards?|after that|"
    rf"(?:a moment|a while|a few minutes|moments) later|"
    rf"(?:unknown|unbeknownst) to (?P<unaware>the others|{PERSON})(?=,)),? |but |and )",
    re.IGNORECASE,
)
SUBORDINATING = ("while", "after", "when", "before")
_SUBORDINATE = re.compile(rf"({'|'.join(SUBORDINATING)}) ", re.IGNORECASE)
_JOINT = re.compile(r"(,? (?:and then|and|but|then|while|after|before) |[,;] )", re.IGNORECASE)
_MOST_JOINTS = 40


@dataclass(frozen=True, slots=True)
class Clause:
    rule: str
    subject: str | None
    """None for a statement, and empty where the subject is that of the clause before."""
    predicate: str
    """Its words, less the subject."""
    slots: dict[str, str]
    joint: str
    """The conjunction before it."""


@dataclass(frozen=True, slots=True)
class Parse:
    clauses: tuple[Clause, ...]
    unaware: str | None
    openers: tuple[str, ...] = ()
    """The words before the first clause, such as "later"."""


def parse(sentence: str) -> Parse | None:
    if len(sentence) > LONGEST:
        return None
    text = re.sub(r'[.!]+("?)$', r"\1", sentence)
    unaware = None
    openers: list[str] = []
    while opener := _OPENER.match(text):
        text, unaware = text[opener.end() :], opener["unaware"] or unaware
        openers += opener[0].casefold().replace(",", "").split()
    lead = _SUBORDINATE.match(text)
    pieces = _JOINT.split(text[lead.end() :] if lead else text)
    if len(pieces) > 2 * _MOST_JOINTS:
        return None

    @cache
    def clauses_from(start: int) -> tuple[Clause, ...] | None:
        joint = pieces[start - 1].strip(",; ").casefold() if start else lead[1].casefold() if lead else ""
        for end in range(len(pieces), start, -2):
            if clause := next(_clauses("".join(pieces[start:end]), joint, may_elide=start > 0), None):
                rest = () if end == len(pieces) else clauses_from(end + 1)
                if rest is not None:
                    return (clause, *rest)
        return None

    clauses = clauses_from(0)
    return Parse(clauses, unaware, tuple(openers)) if clauses else None


def _clauses(text: str, joint: str, may_elide: bool) -> Iterator[Clause]:
    if may_elide:
        yield from _predicates("", text, joint)
    if (subject := _SUBJECT.match(text)) and are_people(subject[1]):
        rest = text[subject.end() :]
        if not _is_modal(subject[1], rest):
            yield from _predicates(subject[1], f"is{rest[2:]}" if rest.startswith("'s ") else rest, joint)
    for rule, pattern in STATEMENTS:
        if (slots := slots_of(pattern, text)) is not None:
            yield Clause(rule, None, text, slots, joint)


def _is_modal(subject: str, rest: str) -> bool:
    """Will moves a thing, but "Will move it" is a plan."""
    verb = next((word for word in _MANNER.sub("", rest).split() if not lexicon.is_adverb(word)), "")
    finite = verb.endswith(("s", "n't")) or lexicon.is_past(verb) or verb in lexicon.IRREGULAR.values()
    return subject.casefold() in lexicon.MODALS and not finite


def _predicates(subject: str, text: str, joint: str) -> Iterator[Clause]:
    text = _AFTERTHOUGHT.sub("", _MANNER.sub("", text))
    for rule, pattern in PREDICATES:
        if (slots := slots_of(pattern, text)) is not None:
            yield Clause(rule, subject, text, slots, joint)
