"""New names that may not be new people or things: a typo, a nickname, a synonym, or part of an idiom."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import permutations

from doxa.simulator.grammar.parser import Clause
from doxa.simulator.grammar.patterns import split_people
from doxa.simulator.grammar.references import split_noun_phrase
from doxa.simulator.query import Query, Who
from doxa.simulator.text import lexicon
from doxa.simulator.text.mentions import noun_key
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import Step, people_in

Clauses = Sequence[Sequence[Clause]]
"""Those of each step."""
Doubt = tuple[int, str]
"""A step, and what is unclear about it."""

_IMITATION = re.compile(r"(?:toy|model|fake|plastic|rubber|stuffed|wooden|paper|chocolate) ")
_DESCRIBES = re.compile(r"(?:\w{3}(?:ed|ing|less|ful)|^un\w{4,}|^a(?:sleep|lone|wake))$")


def doubtful_things(clauses: Clauses, query: Query, from_nowhere: Collection[str]) -> Iterator[Doubt]:
    """Nouns that come unannounced: "Bob moves the loot to the jar", "Ann leaves early in the day"."""
    phrases = (clause.slots[slot] for step in clauses for clause in step for slot in "THSC" if slot in clause.slots)
    mentions = Counter(map(lexicon.head, phrases))
    for index, step in enumerate(clauses):
        for clause in (clause for clause in step if "T" in clause.slots):
            determiner, words = split_noun_phrase(clause.slots["T"])
            key, noun = noun_key(words), lexicon.head(words)
            asked = f" {noun_key(query.fact.subject)}".endswith(f" {key}")
            # A toy car is no car.
            if asked and _IMITATION.match(query.fact.subject.removesuffix(key)):
                yield index, f'it is not clear whether "{clause.slots["T"]}" is the {query.fact.subject}'
            if asked or key in ("it", "them") or determiner.casefold() in ("a", "an", "some"):
                continue
            moved = clause.rule in ("put", "carry") and words in from_nowhere
            if noun in lexicon.OBJECTS:
                doubtful = (
                    moved and query.fact.attribute == "place" and _may_rename(noun, lexicon.head(query.fact.subject))
                )
            else:
                doubtful = moved or (mentions[noun] == 1 and _may_be_figurative(clause))
            if doubtful:
                yield index, f'it is not clear what "{clause.slots["T"]}" stands for'


def doubtful_containers(steps: Sequence[Step], query: Query) -> Iterator[Doubt]:
    """A container that first comes up when it is opened may be one that holds the thing, in other words."""
    known: set[str] = set()
    for index, action in ((index, action) for index, step in enumerate(steps) for action in step.actions):
        if isinstance(action, act.Look) and action.container not in known and query.fact.subject in known:
            yield index, f"it is not clear whether the {action.container} has come up under another name"
        if isinstance(action, act.Place | act.Tell):
            known.update([action.thing, action.spot.holder])


def _may_rename(noun: str, asked: str) -> bool:
    """A pen is no key, but the candy may be the chocolate, and the sandwich may be the lunch."""
    return noun == asked or asked not in lexicon.OBJECTS or any({noun, asked} <= kind for kind in lexicon.NEAR_SYNONYMS)


def _may_be_figurative(clause: Clause) -> bool:
    if clause.rule == "narrate":
        return lexicon.head(clause.slots["H"]) not in lexicon.NOUNS
    return clause.rule in ("put", "tell") and "H" in clause.slots


def doubtful_list_heads(clauses: Clauses, steps: Sequence[Step], query: Query) -> Iterator[Doubt]:
    """Words that only look like the first of a list of people: "Unseen, Bob and Cy move the key"."""
    mentions = Counter(re.findall(r"[\w-]+", " ".join([*(step.text for step in steps), *query.chain]).casefold()))
    met: set[str] = set()
    for index, step in enumerate(clauses):
        for clause in step:
            first, *others = split_people((clause.subject or "").casefold())
            only_here = len(others) > 1 and first not in lexicon.NAMES and mentions[first] == 1
            if only_here and (met.issuperset(others) or _DESCRIBES.search(first)):
                yield index, f'"{first}" may not be a name'
            met.update([first, *others])


def doubtful_people(steps: Sequence[Step], query: Query) -> Iterator[Doubt]:
    """Newcomers who are not introduced, and who may be someone whom the question is about."""
    met: list[str] = []
    gone: set[str] = set()
    for index, step in enumerate(steps):
        for action in step.actions:
            named = people_in(action)
            introduced = isinstance(action, act.Stay) or (isinstance(action, act.Enter) and not action.returning)
            # Nobody is brought into a story only to miss it.
            absent = isinstance(action, act.Leave | act.Away | act.Attention | act.Aside)
            for person in (person for person in named if person not in met):
                for other in () if introduced else met:
                    matters = isinstance(query, Who) or (person in query.chain) != (other in query.chain)
                    suspect = absent and other in query.chain and not (other in gone and isinstance(action, act.Leave))
                    if matters and other not in named and _may_be(person, other, suspect):
                        yield index, f"it is not clear whether {person} is {other}"
                met.append(person)
            gone = gone | set(named) if isinstance(action, act.Leave) else gone - set(named)


def _may_be(newcomer: str, other: str, suspect: bool) -> bool:
    new, old = _surname(newcomer), _surname(other)
    if new.startswith(old) or old.startswith(new):
        return True
    if suspect and not any(new in one and old in other for one, other in permutations((lexicon.FEMALE, lexicon.MALE))):
        # Kate may be Katherine, Bill William, and Mum anyone.
        return True
    return not {new, old} <= lexicon.NAMES and SequenceMatcher(None, new, old).ratio() > (0.65 if suspect else 0.74)


def _surname(name: str) -> str:
    """Its last word, without case or accents."""
    return "".join(sign for sign in unicodedata.normalize("NFD", lexicon.head(name)) if not unicodedata.combining(sign))
