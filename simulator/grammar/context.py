"""What a clause's words leave open until the rest of the story is taken into account: its time, and its setting."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise

from doxa.simulator.grammar.clauses import Interpreter
from doxa.simulator.grammar.parser import Clause, Parse
from doxa.simulator.support.errors import Unclear
from doxa.simulator.text import lexicon
from doxa.simulator.world import actions as act
from doxa.simulator.world.actions import Action

ONLOOKING = frozenset(["watched", "spied", "missed", "not looking"])
_NEGATED = frozenset(["refrain", "missed", "not looking", "doubted"])
_STATES = frozenset(["away", "asleep", "distracted", "be in"])
_TRIFLES = frozenset(["idle", "close", "lose"])
_SEQUELS = frozenset("then later next soon now finally suddenly afterward afterwards after".split())
_SETTING = frozenset(["enter", "enter known", "be in", "stay", "narrate", "fill", "label", "own", "idle", "scenery"])
_SPELL = re.compile(r"(?i)\b(?:nap|moment|minutes?|while)$")
_HEARS = re.compile(r"\b(?:(?:over)?hear|eavesdrop)")


def check_scopes(clauses: tuple[Clause, ...]) -> None:
    """A negation or a claim may or may not cover the clause after it."""
    if any(clause.rule == "not looking" and clause.joint != "while" for clause in clauses):
        raise Unclear("it is not clear which events go unseen")
    for before, clause in pairwise(clauses):
        if before.rule == "tell" and clause.subject != "" and "T" in before.slots:
            raise Unclear("it is not clear where the claim ends")
        if before.rule in _NEGATED and clause.subject == "" and clause.joint != "but" and clause.rule not in _NEGATED:
            raise Unclear("it is not clear how much is denied")
        # As in "Ann believes Bob and Cy moved the key".
        ends_with_person = "P" in before.slots or before.predicate.casefold().endswith((" him", " her"))
        if (
            before.rule in ("believed", "doubted", "missed")
            and ends_with_person
            and clause.subject
            and clause.joint == "and"
        ):
            raise Unclear("it is not clear where the first clause ends")


def check_context(parsed: Parse, clause: Clause, earlier: list[Clause], story: Interpreter) -> None:
    """`earlier` is every clause of the story before this one."""
    words = clause.predicate.casefold().split()
    rooms = {lexicon.head(room) for room in story.things.rooms}
    if "first" in parsed.openers and clause is parsed.clauses[0] and any(c.rule not in _SETTING for c in earlier):
        raise Unclear("it may tell of an earlier time")
    if clause.joint == "after" and _SPELL.search(clause.predicate):
        raise Unclear("it is not clear whether that is over by then")
    if clause.rule == "tell" and _tense(clause) == "present" and {"was", "were", "contained", "held"} & set(words):
        raise Unclear("the claim is about an earlier time")
    if clause.rule in ("return", "enter") and "home" in words and not all(map(_is_domestic, story.things.rooms)):
        raise Unclear("it is not clear whether home is where the story takes place")
    crosses = (clause.rule, words[-1]) in (("enter", "inside"), ("return", "inside"), ("away", "outside"))
    if crosses and rooms and rooms <= lexicon.OUTDOORS:
        raise Unclear("the story takes place outside")
    if clause.slots.get("T", "").casefold() == "it" and _may_mean_the_container(clause, earlier, story):
        raise Unclear('it is not clear whether "it" is the thing or its container')
    if clause.rule in ONLOOKING and clause.joint != "while":
        about = next((other for other in reversed(earlier) if other.rule not in ONLOOKING | {"scenery"}), None)
        if about and (about.rule in _TRIFLES or (about.rule != "tell" and _HEARS.search(clause.predicate))):
            raise Unclear("it is not clear which event this is about")


def _may_mean_the_container(clause: Clause, earlier: list[Clause], story: Interpreter) -> bool:
    """As in "Ann puts the ring in the box and hides it under the bed". A bare move is of the thing."""
    last = story.last_placing
    if not last or last.spot.relation != "in" or last.spot.holder in story.things.rooms or "S" in clause.slots:
        return False
    if clause.rule == "carry":
        return True
    by_the_same = clause.subject == "" or (clause.subject or "").casefold() in (
        "he",
        "she",
        (last.person or "").casefold(),
    )
    goes_on = by_the_same and earlier[-1].rule in ("put", "close")
    is_move = re.match(r"(?i)(?:secretly )?(?:move|transfer|shift)", clause.predicate) or "out" in clause.slots
    return goes_on and clause.rule in ("put", "take", "give") and not is_move


def is_undated(parsed: Parse, clause: Clause, earlier: list[Clause]) -> bool:
    """Whether it may have come before the event told last, as in "Bob moved the key. Ann was away"."""
    if clause.joint not in ("", "and", "but") or not _SEQUELS.isdisjoint(parsed.openers):
        return False
    state = clause.rule in _STATES and re.match(r"(?i)(?:is|are|was|were)(?:n't)? ", clause.predicate)
    waiting = clause.rule == "stay" and "R" in clause.slots
    # Tastes and whereabouts are told in the present even in a story of the past.
    resolved = (
        other for other in reversed(earlier) if other.subject is not None and other.rule not in ("idle", "be in")
    )
    flashback = _tense(clause) == "past" and (each := next(resolved, None)) and _tense(each) == "present"
    return bool(((state or waiting) and clause.subject) or flashback)


def _tense(clause: Clause) -> str | None:
    words = (word.removesuffix("n't") for word in clause.predicate.casefold().split() if not lexicon.is_adverb(word))
    verb = next(words, "") if clause.subject is not None else ""
    return "past" if lexicon.is_past(verb) else "present" if verb.endswith("s") or verb == "are" else None


def _is_domestic(room: str) -> bool:
    return lexicon.head(room) in lexicon.DOMESTIC or room.casefold() in ("living room", "dining room", "sitting room")


class Chronicle:
    """What has been told so far. Actions are played in the order of telling, so a look back must be refused."""

    def __init__(self) -> None:
        self.told: set[Hashable] = set()
        self.latest: set[Hashable] = set()
        self.back: set[tuple[str, str]] = set()
        """The absences and lapses that have ended."""

    def check(self, joint: str, actions: Sequence[Action]) -> None:
        """`actions` are those of a clause that opens with "while", "when", "after" or "before"."""
        retold = self.told.intersection(_gists(actions))
        lasting = joint in ("while", "when") and all(
            isinstance(action, act.Away | act.Attention | act.Stay) for action in actions
        )
        if retold & self.back if lasting else retold and (joint == "before" or retold.isdisjoint(self.latest)):
            raise Unclear("it may tell of an earlier time")

    def add(self, actions: Iterable[Action]) -> None:
        for action in actions:
            self.latest = set(_gists([action]))
            self.told |= self.latest
            self.back -= self.latest
            if isinstance(action, act.Enter):
                self.back.update(("out", person) for person in action.people)
            elif isinstance(action, act.Attention) and action.state == "alert":
                self.back.update((state, action.person) for state in ("asleep", "distracted"))


def _gists(actions: Iterable[Action]) -> Iterator[Hashable]:
    """What two tellings of one action have in common."""
    for action in actions:
        match action:
            case act.Leave(people) | act.Away(people):
                yield from (("out", person) for person in people)
            case act.Enter(people, _, returning):
                yield from (("back" if returning else "in", person) for person in people)
            case act.Attention(person, state):
                yield state, person
            case act.Place(thing, spot, person):
                yield thing, spot, person
            case act.Stay() | act.Aside():
                pass
            case _:
                yield action
