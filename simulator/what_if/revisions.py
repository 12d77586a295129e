"""The edits that make a supposition true of a story.

The grammar can read any sentence that it writes, so its stories are retold, and their answers stay exact. Another
reader might misread a new sentence, so its events are edited instead.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from doxa.simulator.belief.view import reaches
from doxa.simulator.reader import Reading
from doxa.simulator.story import Access, Audience, Event, Fact, Span
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.answers import answer_key
from doxa.simulator.what_if.edit import Add, Drop, Edit, Revision, SetAudience, SetValue
from doxa.simulator.what_if.retelling import retellings
from doxa.simulator.what_if.supposition import Supposition, Verb

_NOTICING: frozenset[Verb] = frozenset(["spy", "watch", "look", "wake", "stay"])
_LEARNING: frozenset[Verb] = frozenset(["learn", "read"])
_MISSING: frozenset[Verb] = frozenset(["leave", "sleep", "miss"])


def revisions(reading: Reading, supposition: Supposition) -> list[Revision]:
    """Each way to make it true. Raises `InputError` if it is about someone who is not in the story."""
    if not reading.is_estimate:
        return retellings(reading.story, replace(supposition, person=_person(reading, supposition.person)))
    edits = _event_edits(reading, supposition)
    return [] if edits is None else [Revision("Change the reading", tuple(edits))]


def values_of(reading: Reading) -> tuple[str, ...]:
    """Those of the fact that is asked about, by which a later reading can be told to be of the same fact."""
    return tuple(answer_key(entity.name) for entity in reading.story.entities if entity.kind == "value")


def _event_edits(reading: Reading, supposition: Supposition) -> list[Edit] | None:
    if supposition.verb is None or reading.query is None:
        return None
    editor = _Editor(reading.story.events, reading.query.fact, supposition.step, len(reading.story.steps) - 1)
    verb, denied = supposition.verb, supposition.denied
    if supposition.scope and not any(event.span.step in supposition.scope for event in editor.events.values()):
        return []
    if verb == "tell" and not denied:
        return list(editor.learns(_person(reading, supposition.hearer))) if supposition.hearer else None
    person = _person(reading, supposition.person)
    if verb == "move":
        if supposition.among and set(supposition.among).isdisjoint(values_of(reading)):
            return []
        return (
            list(editor.moves(person, None if denied else supposition.value)) if denied or supposition.value else None
        )
    if verb == "tell":
        return list(editor.keeps_quiet(person))
    if verb in (_NOTICING | _LEARNING | {"believe"} if denied else _MISSING):
        return list(editor.misses(person))
    if verb in _LEARNING:
        return list(editor.learns(person))
    if verb in _NOTICING | _MISSING or (verb == "return" and supposition.secretly):
        return list(editor.sees(person, supposition.secretly))
    return None


class _Editor:
    """Edits of the events about one fact: at the given step, or else where they are likeliest to be meant."""

    def __init__(self, events: Sequence[Event], fact: Fact, step: int | None, last_step: int) -> None:
        self.events = {at: event for at, event in enumerate(events) if fact in event.facts}
        self.changes = [at for at, event in self.events.items() if event.kind == "change"]
        self.fact, self.step, self.last_step = fact, step, last_step

    def sees(self, person: str, secretly: bool) -> Iterator[Edit]:
        if self.step is not None:
            yield from self.learns(person, secretly)
            return
        for at in self.changes:
            if not any(reaches(self.events[each], [person]) for each in (at, *self._reports(at))):
                yield SetAudience(at, _with(self.events[at].audience, person, secretly))

    def learns(self, person: str, secretly: bool = False) -> Iterator[Edit]:
        """Of the values that the step gives, or else of the latest real one."""
        step = self.last_step if self.step is None else self.step
        so_far = [at for at in self.changes if self.events[at].span.step <= step]
        if given := self._given():
            yield from (SetAudience(at, _with(self.events[at].audience, person, secretly)) for at in given)
        elif so_far:
            change = max(so_far, key=lambda at: self.events[at].time)
            passed_on = (self.events[at] for at in (change, *self._reports(change)))
            *_, latest = (event for event in passed_on if event.kind != "claim" and event.span.step <= step)
            audience = _with(latest.audience._replace(already_knew=latest.audience.people), person, secretly)
            yield Add(Event(Span(step), self._time(step), "report", latest.facts, audience))
        else:
            # The story gives only claims, so to learn the truth is to see through them.
            fooled = (at for at, event in self.events.items() if event.audience.stance(person) == "accepts")
            yield from (SetAudience(at, _doubting(self.events[at].audience, person)) for at in fooled)

    def misses(self, person: str) -> Iterator[Edit]:
        learnt = self._learnt(person)
        missed = learnt[-1:] if self.step is None else [at for at in learnt if self.events[at].span.step == self.step]
        for first in missed:
            recalled = (at for at in self._reports(first) if person in self.events[at].audience.already_knew)
            yield from (SetAudience(at, _without(self.events[at].audience, person)) for at in (first, *recalled))

    def keeps_quiet(self, person: str) -> Iterator[Edit]:
        """Without their last claim, or else without others learning late what they knew."""
        if claims := [at for at in self._learnt(person) if self.events[at].kind == "claim"]:
            time = self.events[claims[-1]].time
            yield from (Drop(at) for at, event in self.events.items() if (event.kind, event.time) == ("claim", time))
        else:
            yield from (Drop(at) for at, event in self.events.items() if person in event.audience.already_knew)

    def moves(self, person: str, value: str | None) -> Iterator[Edit]:
        """Gives a value in place of another, or with None undoes it. Later reports of it go with it."""
        targets = [at for at in self._learnt(person) if at in self.changes] if self.step is None else self._given()
        if targets:
            for at in (targets[-1], *self._reports(targets[-1])):
                yield SetValue(at, self.fact, value) if value else Drop(at)
        elif value and self.step is not None:
            yield Add(Event(Span(self.step), self._time(self.step), "change", {self.fact: value}, Audience()))

    def _given(self) -> list[int]:
        return [at for at, e in self.events.items() if e.span.step == self.step and e.kind in ("change", "claim")]

    def _learnt(self, person: str) -> list[int]:
        audiences = ((at, event.audience) for at, event in self.events.items())
        return [at for at, each in audiences if each.stance(person) != "unaware" and person not in each.already_knew]

    def _reports(self, first: int) -> list[int]:
        """The later events that pass its value on, until the value comes about anew."""
        same = [at for at, event in self.events.items() if at > first and event.facts == self.events[first].facts]
        anew = next((at for at in same if at in self.changes), None)
        return [at for at in same if anew is None or at < anew]

    def _time(self, step: int) -> int:
        return max((event.time for event in self.events.values() if event.span.step <= step), default=-1)


def _with(audience: Audience, person: str, secretly: bool) -> Audience:
    witnesses, access, already_knew = _without(audience, person)
    if secretly:
        return Audience(witnesses, (*access, Access((person,), "accepts")), already_knew)
    return Audience(witnesses | {person}, access, already_knew)


def _doubting(audience: Audience, person: str) -> Audience:
    return audience._replace(access=(*_without(audience, person).access, Access((person,), "rejects")))


def _without(audience: Audience, person: str) -> Audience:
    access = tuple(each for each in audience.access if person not in each.chain)
    return Audience(audience.witnesses - {person}, access, audience.already_knew - {person})


def people_called(reading: Reading, words: str) -> set[str]:
    """By any of the story's names for them. A pronoun is the question's believer."""
    key = answer_key(words)
    if key in ("she", "he", "they", "her", "him", "them") and reading.query and reading.query.chain:
        return {reading.query.chain[-1]}
    people = (entity for entity in reading.story.entities if entity.kind == "person")
    names = [(answer_key(name), person.name) for person in people for name in (person.name, *person.aliases)]
    same = {person for name, person in names if name == key}
    return same or {person for name, person in names if f" {key} " in f" {name} " and key not in ("the", "a")}


def _person(reading: Reading, words: str | None) -> str:
    if words is None:
        return ""
    if len(found := people_called(reading, words)) != 1:
        raise InputError(f"I cannot tell who {quoted(words)} is. Use one of: {', '.join(reading.story.people)}.")
    return found.pop()
